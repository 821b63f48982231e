// The application's code. It knows nothing of the lab.
import type { Redis } from "ioredis";
import type { Kysely } from "kysely";
import { randomUUID } from "node:crypto";

export interface User {
  id: number;
  email: string;
  display_name: string;
}

export interface Tables {
  users: User;
}

export const userKey = (id: unknown) => `user:${String(id)}`;
const TTL_SECONDS = 300;

/** Racy: until the commit, a reader that misses still selects the old row, and nothing deletes its copy. */
export class Users {
  constructor(
    protected readonly db: Kysely<Tables>,
    protected readonly redis: Redis,
  ) {}

  async find(id: number): Promise<User | null> {
    const cached = await this.redis.get(userKey(id));
    if (cached !== null) return JSON.parse(cached);
    const user = await this.load(id);
    await this.redis.set(userKey(id), JSON.stringify(user), "EX", TTL_SECONDS);
    return user;
  }

  async rename(id: number, name: string): Promise<void> {
    await this.db.transaction().execute(async (trx) => {
      await trx.updateTable("users").set({ display_name: name }).where("id", "=", id).execute();
      await this.redis.del(userKey(id));
    });
  }

  protected async load(id: number): Promise<User | null> {
    return (await this.db.selectFrom("users").selectAll().where("id", "=", id).executeTakeFirst()) ?? null;
  }
}

const FILL_IF_LEASED = `
  if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3]) end`;

/** Corrected: the delete follows the commit, and revokes the lease of any reader that selected before it. */
export class LeasedUsers extends Users {
  override async find(id: number): Promise<User | null> {
    const cached = await this.redis.get(userKey(id));
    if (cached !== null && !cached.startsWith("lease:")) return JSON.parse(cached);
    const lease = `lease:${randomUUID()}`;
    const leased = await this.redis.set(userKey(id), lease, "EX", 30, "NX");
    const user = await this.load(id);
    if (leased) await this.redis.eval(FILL_IF_LEASED, 1, userKey(id), lease, JSON.stringify(user), TTL_SECONDS);
    return user;
  }

  override async rename(id: number, name: string): Promise<void> {
    await this.db.updateTable("users").set({ display_name: name }).where("id", "=", id).execute();
    await this.redis.del(userKey(id));
  }
}
