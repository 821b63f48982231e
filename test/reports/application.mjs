// Two cached reads of one row. The write deletes one of their keys, and again after `delay`, and forgets the other.
export default {
  params: { delay: 0 },
  create({ redis, primary, params }) {
    const cached = (key, sql) => async () => {
      const hit = await redis.get(key);
      if (hit !== null) return JSON.parse(hit);
      const [[row]] = await primary.query(sql);
      await redis.set(key, JSON.stringify(row), "EX", 60);
      return row;
    };
    return {
      reads: {
        value: cached("value", "SELECT value FROM items WHERE id = 1"),
        upper: cached("upper", "SELECT UPPER(value) AS text FROM items WHERE id = 1"),
        version: async () => (await primary.query("SELECT 1 AS version"))[0],
      },
      writes: {
        async change(n) {
          await primary.query("UPDATE items SET value = ? WHERE id = 1", [`v${n}`]);
          await redis.del("value");
          if (params.delay === 0) return;
          await new Promise((resolve) => setTimeout(resolve, params.delay));
          await redis.del("value");
        },
        ping: () => primary.query("SELECT 1"),
      },
    };
  },
};
