// The application's code. It knows nothing of the lab.
import { eq } from "drizzle-orm";
import { pgEnum, pgTable, serial, text } from "drizzle-orm/pg-core";
import { drizzle } from "drizzle-orm/postgres-js";
import { Redis } from "ioredis";

const status = pgEnum("status", ["draft", "published"]);
const articles = pgTable("articles", {
  id: serial().primaryKey(),
  title: text().notNull(),
  status: status().notNull().default("draft"),
  tags: text().array().notNull().default([]),
});

type Article = typeof articles.$inferSelect;

const db = drizzle(String(process.env.DATABASE_URL));
const redis = new Redis(String(process.env.REDIS_URL));
const TTL_SECONDS = 300;

async function cached(id: number): Promise<Article | undefined> {
  const hit = await redis.get(`article:${id}`);
  return hit === null ? undefined : JSON.parse(hit);
}

async function fill(article: Article | undefined): Promise<Article | undefined> {
  if (article) await redis.setex(`article:${article.id}`, TTL_SECONDS, JSON.stringify(article));
  return article;
}

/** The entry is deleted before the commit, so a read between the two still sees the old row. */
export function retitle(id: number, title: string): Promise<void> {
  return db.transaction(async (tx) => {
    await tx.update(articles).set({ title }).where(eq(articles.id, id));
    await redis.del(`article:${id}`);
  });
}

/** Racy: it caches that old row. */
export async function find(id: number): Promise<Article | undefined> {
  return (await cached(id)) ?? fill((await db.select().from(articles).where(eq(articles.id, id)))[0]);
}

/** Corrected: a miss holds a shared lock on the row until it has filled the cache, so it and a write take turns. */
export async function findLocking(id: number): Promise<Article | undefined> {
  return (
    (await cached(id)) ??
    db.transaction(async (tx) => fill((await tx.select().from(articles).where(eq(articles.id, id)).for("share"))[0]))
  );
}
