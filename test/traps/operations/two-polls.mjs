// Pass. rename bumps a version 1 s after its commit; each process polls it every 200 ms and clears its copy.
import { load, save } from "./db.mjs";
export default {
  async create({ redis, primary }) {
    let copy, seen = await redis.get("version");
    setInterval(async () => {
      const version = await redis.get("version");
      if (version !== seen) [copy, seen] = [undefined, version];
    }, 200);
    return {
      reads: { item: async () => (copy ??= { value: await load(primary) }) },
      writes: { async rename(n) { await save(primary, `v${n}`); setTimeout(() => redis.incr("version"), 1000); } },
    };
  },
};
