// The application's code. It knows nothing of the lab.
import { eq } from "drizzle-orm";
import { int, mysqlTable, varchar } from "drizzle-orm/mysql-core";
import { drizzle } from "drizzle-orm/mysql2";
import { Redis } from "ioredis";
import { RedisCache } from "./redis-cache.ts";

const products = mysqlTable("products", {
  id: int().autoincrement().primaryKey(),
  title: varchar({ length: 200 }).notNull(),
});

const redis = new Redis(process.env.REDIS_URL ?? "");
const db = drizzle(process.env.DATABASE_URL ?? "", { cache: new RedisCache(redis) });

/** Racy: Drizzle invalidates while the UPDATE is still on its way, and a read may then cache the old row again. */
export class Products {
  async find(id: number): Promise<unknown> {
    return db.select().from(products).where(eq(products.id, id)).$withCache();
  }

  async retitle(id: number, title: string): Promise<void> {
    await db.update(products).set({ title }).where(eq(products.id, id));
  }
}

/** Corrected: an entry's tag names the table's generation, and a write starts a new one once it has committed. */
export class GenerationProducts extends Products {
  override async find(id: number): Promise<unknown> {
    const tag = `product:${id}:${await redis.get("generation:products")}`;
    return db.select().from(products).where(eq(products.id, id)).$withCache({ tag, autoInvalidate: false });
  }

  override async retitle(id: number, title: string): Promise<void> {
    await super.retitle(id, title);
    await redis.incr("generation:products");
  }
}
