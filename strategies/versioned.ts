import { defineStrategy } from "cache-race-lab";
import { bestEffort, decode, encode, key, query, writes } from "cache-race-lab/parts";
import type { Pool } from "mysql2/promise";

/** An entry is `version:value`. */
const SET_IF_NEWER = `-- set if newer
  local held = redis.call('GET', KEYS[1])
  if held and tonumber(string.match(held, '^[^:]+')) >= tonumber(ARGV[1]) then return 0 end
  redis.call('SET', KEYS[1], ARGV[1] .. ':' .. ARGV[2])
  if tonumber(ARGV[3]) > 0 then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
  return 1`;

/** A missing row has no version. A read ranks it below all, and a write above all: ids must not be reused. */
const NOT_YET_INSERTED = -1;
const REMOVED = 2 ** 31;

export default defineStrategy({
  description: "UPDATE raises a version; every SET is set-if-newer",
  params: { ttl: 0 },
  create(context) {
    const { redis, primary, replica, params } = context;

    async function refresh(db: Pool, id: number, versionIfMissing: number): Promise<string | null> {
      const rows = await query(db, "SELECT value, version FROM items WHERE id = ?", [id]);
      const { value, version } = rows[0] ?? { value: null, version: versionIfMissing };
      await bestEffort(redis.eval(SET_IF_NEWER, 1, key(id), version, encode(value), params.ttl));
      return value;
    }

    return {
      async read(id) {
        const hit = await bestEffort(redis.get(key(id)));
        return hit === null ? refresh(replica, id, NOT_YET_INSERTED) : decode(hit.slice(hit.indexOf(":") + 1));
      },
      ...writes(context, async (id, commit) => {
        await commit();
        await refresh(primary, id, REMOVED);
      }),
    };
  },
});
