// Race. After the stale fill, the 5 min interval renews the 10 min TTL for ever.
import { load, save } from "./db.mjs";
export default {
  params: { ticks: true },
  create({ redis, primary, params }) {
    let uptime = 0;
    if (params.ticks) setInterval(() => uptime++, 1000);
    setInterval(() => redis.expire("item:1", 600), 300_000);
    return {
      async read(id) {
        let value = await redis.get(`item:${id}`);
        if (value === null) await redis.set(`item:${id}`, (value = await load(primary, id)), "EX", 600);
        return value;
      },
      async write(id, value) { await save(primary, value, id); await redis.del(`item:${id}`); },
    };
  },
};
