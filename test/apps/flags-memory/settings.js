// Each process keeps copies in memory, and hears of changes over pub/sub. One write tells no other process.
import { Redis } from "ioredis";
import { createPool } from "mysql2/promise";

const redis = new Redis(process.env.REDIS_URL);
const db = createPool(process.env.DATABASE_URL);
const copies = new Map();

const subscriber = redis.duplicate().on("message", (_channel, key) => copies.delete(key));
await subscriber.subscribe("changes");

async function remembered(key, sql, ...values) {
  if (!copies.has(key)) copies.set(key, (await db.query(sql, values))[0]);
  return copies.get(key);
}

async function forget(...keys) {
  for (const key of keys) {
    copies.delete(key);
    await redis.publish("changes", key);
  }
}

export const flag = (name) => remembered(`flag:${name}`, "SELECT * FROM flags WHERE name = ?", name);
export const flags = () => remembered("flags", "SELECT name FROM flags ORDER BY name");
export const plan = (name) => remembered(`plan:${name}`, "SELECT * FROM plans WHERE name = ?", name);

export async function roll(name, rollout) {
  await db.query("UPDATE flags SET rollout = ? WHERE name = ?", [rollout, name]);
  await forget(`flag:${name}`);
}

export async function addFlag(name) {
  await db.query("INSERT INTO flags VALUES (?, 0)", [name]);
  await forget(`flag:${name}`, "flag");
}

export async function resize(name, seats) {
  await db.query("UPDATE plans SET seats = ? WHERE name = ?", [seats, name]);
  copies.delete(`plan:${name}`);
}
