// The first read starts an interval that stores the row again, with no guard against a write in between.
import { key, select, update } from "../../cases/lease.mjs";

export default {
  create({ redis, primary }) {
    let warming;
    const refresh = async (id) => redis.set(key(id), await select(primary, id), "EX", 20);
    return {
      async read(id) {
        warming ??= setInterval(() => refresh(id), 30_000);
        return (await redis.get(key(id))) ?? select(primary, id);
      },
      async write(id, value) {
        await update(primary, id, value);
        await redis.del(key(id));
      },
    };
  },
};
