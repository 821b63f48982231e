// One hit in a thousand stores the row again, and reads the version for its key only after the query.
import { key, select, update } from "../../cases/lease.mjs";

export default {
  create({ redis, primary }) {
    async function load(id, version) {
      const value = await select(primary, id);
      await redis.set(`${key(id)}:${await version}`, value);
      return value;
    }
    const versionOf = async (id) => (await redis.get(`version:${id}`)) ?? 0;
    return {
      async read(id) {
        const version = await versionOf(id);
        const hit = await redis.get(`${key(id)}:${version}`);
        if (hit === null) return load(id, version);
        if (Math.random() >= 0.001) return hit;
        const value = await select(primary, id);
        await redis.set(`${key(id)}:${await versionOf(id)}`, value);
        return value;
      },
      async write(id, value) {
        await update(primary, id, value);
        await redis.incr(`version:${id}`);
      },
    };
  },
};
