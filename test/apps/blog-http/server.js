// Express with a response cache. The cache's key leaves out the query string, and two routes forget an entry.
import express from "express";
import { createPool } from "mysql2/promise";
import { createClient } from "redis";

const redis = await createClient({ url: process.env.REDIS_URL }).connect();
const db = createPool(process.env.DATABASE_URL);
const rows = async (sql, ...values) => (await db.query(sql, values))[0];

const cached = (load) => async (request, response) => {
  const key = `page:${request.path}`;
  let body = await redis.get(key);
  if (body === null) await redis.set(key, (body = JSON.stringify(await load(request))), { EX: 60 });
  response.type("json").send(body);
};

const changing =
  (change, ...paths) =>
  async (request, response) => {
    await change(request);
    await redis.del(paths.map((path) => `page:${path}`));
    response.sendStatus(204);
  };

export const app = express().use(express.json());

app.get(
  "/posts",
  cached(() => rows("SELECT id, title FROM posts WHERE NOT draft ORDER BY id")),
);
app.get(
  "/posts/:id",
  cached(({ params }) =>
    rows("SELECT title, name FROM posts JOIN authors ON authors.id = author_id WHERE posts.id = ?", params.id),
  ),
);
app.get(
  "/authors/:id",
  cached(({ params }) => rows("SELECT name FROM authors WHERE id = ?", params.id)),
);
app.get(
  "/search",
  cached(({ query }) => rows("SELECT id FROM authors WHERE name LIKE ?", `%${query.q}%`)),
);

app.put(
  "/posts/1",
  changing(({ body }) => rows("UPDATE posts SET title = ? WHERE id = 1", body.title), "/posts/1", "/posts"),
);
app.post(
  "/posts/2/publish",
  changing(() => rows("UPDATE posts SET draft = FALSE WHERE id = 2"), "/posts/2"),
);
app.put(
  "/authors/1",
  changing(({ body }) => rows("UPDATE authors SET name = ? WHERE id = 1", body.name), "/authors/1", "/search"),
);
