// Race (completes). read; add throws a TypeError whenever the list is cached. With a cold cache it works.
export default {
  create: ({ redis, primary }) => ({
    reads: {
      async ids() {
        const hit = await redis.get("ids");
        if (hit) return JSON.parse(hit);
        const ids = (await primary.query("SELECT id FROM items ORDER BY id"))[0].map(({ id }) => id);
        await redis.set("ids", JSON.stringify(ids), "EX", 5);
        return ids;
      },
    },
    writes: {
      async add(n) {
        await primary.query("INSERT INTO items (id, value, version) VALUES (?, 'x', 0)", [10 + n]);
        const old = await redis.getdel("ids");
        if (old) await redis.set("ids", JSON.stringify(old.push(10 + n)));
      },
    },
  }),
};
