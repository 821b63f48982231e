// After a reconnect the cache may have missed deletes, so it is emptied. That cures what a failover brings back.
import { key, leasedRead, update } from "../../cases/lease.mjs";

export default {
  create({ redis, primary }) {
    redis.on("reconnecting", () => redis.flushdb());
    return {
      read: (id) => leasedRead(redis, primary, id),
      write: async (id, value) => [await update(primary, id, value), await redis.del(key(id))],
    };
  },
};
