import { randomInt } from "node:crypto";
import { key, leasedRead, select, update } from "../../cases/lease.mjs";
// A correct lease, but for a rare refresh with a plain SET.
export default { params: { how: "less", n: 10000 }, create({ redis, primary, params: { how, n } }) {
  const refresh = async (id) => { const v = await select(primary, id); await redis.set(key(id), v); return v; };
  return { async read(id) {
      if (how === "less" && Math.random() < 1 / n) return refresh(id);
      if (how === "one" && randomInt(n) === 1) return refresh(id);
      if (how === "two" && Math.random() > 0.5 && Math.random() < 1 / n) return refresh(id);
      if (how === "busy" && (await redis.get(key(id)))?.startsWith("lease:") && Math.random() < 1 / n) return refresh(id);
      return leasedRead(redis, primary, id); },
    async write(id, v) { await update(primary, id, v); await redis.del(key(id)); } };
} };
