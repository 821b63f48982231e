// A delete that is not awaited waits 30 s for its connection, which is longer than the settle time.
import { Redis } from "ioredis";
import { key, leasedRead, update } from "../../cases/lease.mjs";
export default {
  create({ primary }) {
    const redis = new Redis("redis://cache", { retryStrategy: () => 30000, maxRetriesPerRequest: null });
    const read = (id) => leasedRead(redis, primary, id);
    const drop = (id) => redis.del(key(id)).catch(() => drop(id));
    return { read, async write(id, value) { await update(primary, id, value); void drop(id); } };
  },
};
