// Cache-aside with a TTL. Each use of `fixed` marks a bug that needs no overlap and no fault.
import { db, log, redis } from "./connections.js";

const fixed = process.env.FIXED === "1";
const rows = async (sql, ...values) => (await db.query(sql, values)).rows;

async function cached(key, load) {
  const hit = await redis.get(key);
  if (hit !== null) return JSON.parse(hit);
  log.info({ key }, "miss");
  const value = (await load()) ?? null;
  await redis.set(key, JSON.stringify(value), "EX", 50 + Math.floor(Math.random() * 10));
  return value;
}

export const user = (id) => cached(`user:${id}`, async () => (await rows("SELECT * FROM users WHERE id = $1", id))[0]);

export const userByEmail = (email) =>
  cached(`email:${email}`, async () => (await rows("SELECT * FROM users WHERE email = $1", email))[0]);

export const openOrders = (userId) =>
  cached(`orders:${userId}`, () =>
    rows(
      `SELECT o.id, p.title FROM orders o JOIN products p ON p.id = o.product_id
       WHERE o.user_id = $1 AND o.status = 'open' ORDER BY o.id`,
      userId,
    ),
  );

export const openCount = (userId) =>
  cached(`count:${userId}`, async () => {
    const [{ n }] = await rows("SELECT COUNT(*)::int AS n FROM orders WHERE user_id = $1 AND status = 'open'", userId);
    return n;
  });

export const theme = (tenant) =>
  cached(
    fixed ? `theme:${tenant}` : "theme",
    async () => (await rows("SELECT colour FROM themes WHERE tenant = $1", tenant))[0],
  );

export async function sale(id) {
  const found = await cached(`sale:${id}`, async () => (await rows("SELECT ends_at FROM sales WHERE id = $1", id))[0]);
  return fixed ? { ends_at: new Date(found.ends_at) } : found;
}

export async function rename(id, name) {
  await rows("UPDATE users SET name = $1 WHERE id = $2", name, id);
  const [{ email }] = await rows("SELECT email FROM users WHERE id = $1", id);
  await redis.del(`user:${id}`, ...(fixed ? [`email:${email}`] : []));
}

export async function changeEmail(id, email) {
  const [old] = await rows("SELECT email FROM users WHERE id = $1", id);
  await rows("UPDATE users SET email = $1 WHERE id = $2", email, id);
  await redis.del(`user:${id}`, `email:${email}`, ...(fixed ? [`email:${old.email}`] : []));
}

export async function placeOrder(userId, productId) {
  await rows("INSERT INTO orders (user_id, product_id) VALUES ($1, $2)", userId, productId);
  await redis.del(`orders:${userId}`, `count:${userId}`);
}

export async function cancelOrder(userId, id) {
  await rows("UPDATE orders SET status = 'cancelled' WHERE id = $1 AND user_id = $2", id, userId);
  await redis.del(`orders:${userId}`, ...(fixed ? [`count:${userId}`] : []));
}

export async function retitle(productId, title) {
  await rows("UPDATE products SET title = $1 WHERE id = $2", title, productId);
  if (!fixed) return;
  const buyers = await rows("SELECT DISTINCT user_id FROM orders WHERE product_id = $1", productId);
  await redis.del(buyers.map((it) => `orders:${it.user_id}`));
}
