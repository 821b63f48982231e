// A blog on Express, with cache-aside and a TTL. Each write forgets one of the keys that depend on it.
import express from "express";
import { Redis } from "ioredis";
import { createPool } from "mysql2/promise";

const redis = new Redis(process.env.REDIS_URL);
const db = createPool(process.env.DATABASE_URL);
const app = express();

async function cached(key, sql, values = []) {
  const hit = await redis.get(key);
  if (hit !== null) return JSON.parse(hit);
  const [rows] = await db.execute(sql, values);
  await redis.set(key, JSON.stringify(rows), "EX", 60);
  return rows;
}

app.get("/posts", async (req, res) => {
  res.json(await cached("posts", "SELECT id, title FROM posts ORDER BY id"));
});

app.get("/posts/:id", async ({ params: { id } }, res) => {
  res.json(await cached(`post:${id}`, "SELECT * FROM posts WHERE id = ?", [id]));
});

app.get("/count", async (req, res) => {
  res.json(await cached("count", "SELECT COUNT(*) AS posts FROM posts"));
});

app.post("/posts", async ({ query: { title } }, res) => {
  await db.execute("INSERT INTO posts (title) VALUES (?)", [title]);
  await redis.del("posts");
  res.sendStatus(201);
});

app.put("/posts/:id", async ({ params: { id }, query: { title } }, res) => {
  await db.execute("UPDATE posts SET title = ? WHERE id = ?", [title, id]);
  await redis.del(`post:${id}`);
  res.sendStatus(204);
});

app.listen(3000);
