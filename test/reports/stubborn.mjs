// A strategy whose shortest race is long: it goes stale only if the writer's delete fails, and then the worker's too.
const key = (id) => `product:${id}:detail`;

async function invalidate(redis, primary, id) {
  if ((await redis.del(key(id)).catch(() => null)) !== null) return true;
  await primary.query("SELECT version FROM items WHERE id = ?", [id]);
  await new Promise((resolve) => setTimeout(resolve, 50));
  return false;
}

export default {
  create: ({ redis, primary, replica, queue }) => ({
    async read(id) {
      const hit = await redis.get(key(id)).catch(() => null);
      if (hit) return JSON.parse(hit).value;
      const [[row]] = await replica.query("SELECT id, value, version FROM items WHERE id = ?", [id]);
      await redis.set(key(id), JSON.stringify(row), "EX", 3600).catch(() => {});
      return row.value;
    },
    async write(id, value) {
      const connection = await primary.getConnection();
      await connection.beginTransaction();
      await connection.query("SELECT value FROM items WHERE id = ? FOR UPDATE", [id]);
      await connection.query("UPDATE items SET value = ?, version = version + 1 WHERE id = ?", [value, id]);
      await connection.commit();
      connection.release();
      if (!(await invalidate(redis, primary, id))) await queue.send({ id });
    },
  }),
  worker: ({ redis, primary, queue }) => queue.consume(({ id }) => invalidate(redis, primary, id)),
};
