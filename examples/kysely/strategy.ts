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
  async worker({ redis, primary, binlog, params }) {
    if (!params.corrected) return;
    await binlog.subscribe<User>(async ({ before, after }) => {
      const { id } = (before ?? after)!;
      // MySQL sends an event before its commit is visible. A locking read waits until it is.
      await primary.query("SELECT id FROM users WHERE id = ? LOCK IN SHARE MODE", [id]);
      await redis.del(userKey(id));
    });
  },
});
