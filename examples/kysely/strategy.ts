import { defineStrategy } from "cache-race-lab";
import { Kysely, MysqlDialect, type MysqlPool } from "kysely";
import { readFileSync } from "node:fs";
import { LeasedUsers, userKey, Users, type Tables, type User } from "./users.ts";

export default defineStrategy({
  params: { corrected: false },
  schema: readFileSync(new URL("schema.sql", import.meta.url), "utf8"),
  truth: "SELECT display_name FROM users WHERE id = ?",
  create({ redis, primary, params }) {
    const db = new Kysely<Tables>({ dialect: new MysqlDialect({ pool: primary.pool as unknown as MysqlPool }) });
    const users = new (params.corrected ? LeasedUsers : Users)(db, redis);
    return { read: async (id) => (await users.find(id))?.display_name, write: (id, name) => users.rename(id, name) };
  },
  // The rest of the correction: a follower of the binlog repeats any delete that a failure or a crash lost.
  async worker({ redis, binlog, params }) {
    if (params.corrected)
      await binlog.subscribe<User>(({ before, after }) => redis.del(userKey((before ?? after)!.id)));
  },
});
