import { setTimeout as sleep } from "node:timers/promises";
import { key, leasedRead, select, update } from "../../cases/lease.mjs";
// Waits for the lease's holder, and after a deadline loads and stores the row itself.
export default { params: { waitMs: 2000, by: "clock" }, create: ({ redis, primary, params: { waitMs, by } }) => ({
  async read(id) {
    const began = by === "clock" ? Date.now() : 0;
    for (let lap = 0; (await redis.get(key(id)))?.startsWith("lease:"); lap++) {
      if ((by === "clock" ? Date.now() - began : lap * 20) > waitMs) {
        const value = await select(primary, id);
        await redis.set(key(id), value);
        return value;
      }
      await sleep(20);
    }
    return leasedRead(redis, primary, id);
  },
  async write(id, v) { await update(primary, id, v); await redis.del(key(id)); },
}) };
