import { randomUUID } from "node:crypto";
import { key, select, update } from "../../cases/lease.mjs";
const FILL = `if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2], 'EX', 3600) end`;
// A correct lease, with refresh-ahead by a plain SET.
export default { params: { how: "ttl" }, create({ redis, primary, params: { how } }) {
  return { async read(id) {
      const hit = await redis.get(key(id));
      if (hit !== null && !hit.startsWith("lease:")) {
        const left = await redis.pttl(key(id));
        const due = left > 0 && (how === "ttl" ? left < 5000 : how === "chance" ? left < 60000 && Math.random() < 0.01 : left < -100 * Math.log(Math.random()));
        if (!due) return hit;
        const v = await select(primary, id); await redis.set(key(id), v, "EX", 3600); return v;
      }
      const token = `lease:${randomUUID()}`;
      const won = await redis.set(key(id), token, "EX", 5, "NX");
      const v = await select(primary, id);
      if (won) await redis.eval(FILL, 1, key(id), token, v);
      return v; },
    async write(id, v) { await update(primary, id, v); await redis.del(key(id)); } };
} };
