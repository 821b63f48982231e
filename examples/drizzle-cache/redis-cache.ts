import { getTableName, type Table } from "drizzle-orm";
import { Cache, type MutationOption } from "drizzle-orm/cache/core";
import type { Redis } from "ioredis";

const TTL_SECONDS = 300;

/** Drizzle's cache interface over Redis. A set for each table lists the entries that depend on it. */
export class RedisCache extends Cache {
  constructor(private readonly redis: Redis) {
    super();
  }

  strategy(): "explicit" {
    return "explicit";
  }

  async get(key: string): Promise<unknown[] | undefined> {
    const cached = await this.redis.get(`query:${key}`);
    return cached === null ? undefined : JSON.parse(cached);
  }

  async put(key: string, rows: unknown, tables: string[]): Promise<void> {
    const transaction = this.redis.multi().set(`query:${key}`, JSON.stringify(rows), "EX", TTL_SECONDS);
    for (const table of tables) transaction.sadd(`table:${table}`, `query:${key}`);
    await transaction.exec();
  }

  async onMutate({ tables = [] }: MutationOption): Promise<void> {
    for (const table of [tables].flat() as (string | Table)[]) {
      const keys = await this.redis.smembers(`table:${typeof table === "string" ? table : getTableName(table)}`);
      if (keys.length > 0) await this.redis.del(keys);
    }
  }
}
