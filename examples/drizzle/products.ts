// The application's code. It knows nothing of the lab.
import { eq, sql } from "drizzle-orm";
import { int, mysqlTable, varchar } from "drizzle-orm/mysql-core";
import type { MySql2Database } from "drizzle-orm/mysql2";
import type { Redis } from "ioredis";

const brands = mysqlTable("brands", {
  id: int().autoincrement().primaryKey(),
  name: varchar({ length: 100 }).notNull(),
});

const products = mysqlTable("products", {
  id: int().autoincrement().primaryKey(),
  brandId: int("brand_id").notNull(),
  title: varchar({ length: 200 }).notNull(),
  revision: int().notNull().default(0),
});

export interface Product {
  title: string;
  brand: string;
  revision: number;
}

const TTL_SECONDS = 300;

/** Racy: a reader that selected before the update may cache its row after the delete. */
export class Products {
  constructor(
    protected readonly db: MySql2Database,
    protected readonly redis: Redis,
  ) {}

  async find(id: number): Promise<Product | undefined> {
    const cached = await this.redis.get(`product:${id}`);
    if (cached !== null) return JSON.parse(cached);
    const product = await this.load(id);
    if (product) await this.redis.setex(`product:${id}`, TTL_SECONDS, JSON.stringify(product));
    return product;
  }

  async retitle(id: number, title: string): Promise<void> {
    await this.update(id, title);
    await this.redis.del(`product:${id}`);
  }

  protected async load(id: number): Promise<Product | undefined> {
    const [product] = await this.db
      .select({ title: products.title, brand: brands.name, revision: products.revision })
      .from(products)
      .innerJoin(brands, eq(brands.id, products.brandId))
      .where(eq(products.id, id));
    return product;
  }

  protected async update(id: number, title: string): Promise<void> {
    await this.db
      .update(products)
      .set({ title, revision: sql`${products.revision} + 1` })
      .where(eq(products.id, id));
  }
}

/** Corrected: the key names the row's revision, so no entry needs deleting. A hit saves the join, not the round trip. */
export class RevisionedProducts extends Products {
  override async find(id: number): Promise<Product | undefined> {
    const [row] = await this.db.select({ revision: products.revision }).from(products).where(eq(products.id, id));
    if (!row) return undefined;
    const cached = await this.redis.get(`product:${id}:${row.revision}`);
    if (cached !== null) return JSON.parse(cached);
    const product = await this.load(id);
    if (product) await this.redis.setex(`product:${id}:${product.revision}`, TTL_SECONDS, JSON.stringify(product));
    return product;
  }

  override retitle(id: number, title: string): Promise<void> {
    return this.update(id, title);
  }
}
