// A cache in memory whose race needs two stalls, in requests of several commands each.
import { update } from "../../cases/lease.mjs";
export default {
  schema: "CREATE TABLE items (id INT PRIMARY KEY, value VARCHAR(50)); INSERT INTO items VALUES (1,'v0'); CREATE TABLE notes (id INT PRIMARY KEY, body VARCHAR(50)); INSERT INTO notes VALUES (1,'a');",
  create({ redis, primary }) {
    const local = new Map(); let epoch = 0;
    const item = async () => {
      if (local.has(1)) return local.get(1);
      await redis.get("session"); await redis.get("limits");
      const began = epoch;
      const [rows] = await primary.query("SELECT value FROM items WHERE id = 1");
      await redis.get("flags");
      if (began === epoch) local.set(1, rows[0].value);
      return rows[0].value;
    };
    // Bug: the epoch is raised before the UPDATE and not after it.
    const rename = async (n) => { await redis.get("session"); await redis.get("limits"); await primary.query("SELECT 1"); epoch++; await redis.get("quota"); await update(primary, 1, `v${n}`); local.clear(); };
    const reads = { item }, writes = { rename };
    return { reads, writes };
  },
};
