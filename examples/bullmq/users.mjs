// A user service whose writes leave the invalidation to a BullMQ job.
import { randomUUID } from "node:crypto";
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import mysql from "mysql2/promise";

const db = mysql.createPool(process.env.DATABASE_URL);
const redis = new Redis(process.env.REDIS_URL, { maxRetriesPerRequest: null });
const invalidations = new Queue("invalidations", { connection: redis, defaultJobOptions: { removeOnComplete: true } });

const keyOf = (id) => `user:${id}`;

const load = async (id) => (await db.query("SELECT name FROM users WHERE id = ?", [id]))[0][0].name;

export async function nameOf(id) {
  const cached = await redis.get(keyOf(id));
  if (cached !== null) return JSON.parse(cached);
  const name = await load(id);
  await redis.set(keyOf(id), JSON.stringify(name));
  return name;
}

const FILL_IF_LEASED = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2]) end";

/** A miss leaves a lease in the entry's key. The job's delete revokes it, so a slow load cannot store an old name. */
export async function leasedNameOf(id) {
  const lease = `lease:${randomUUID()}`;
  const held = await redis.set(keyOf(id), lease, "NX", "GET", "PX", 5000);
  if (held !== null && !held.startsWith("lease:")) return JSON.parse(held);
  const name = await load(id);
  if (held === null) await redis.eval(FILL_IF_LEASED, 1, keyOf(id), lease, JSON.stringify(name));
  return name;
}

/** With `oneJobPerUser`, BullMQ ignores a job while another with the same id exists, even one that is nearly done. */
export async function rename(id, name, { oneJobPerUser }) {
  await db.query("UPDATE users SET name = ? WHERE id = ?", [name, id]);
  await invalidations.add("user", { id }, oneJobPerUser ? { jobId: `user-${id}` } : {});
}

export function startWorker() {
  return new Worker("invalidations", (job) => redis.del(keyOf(job.data.id)), { connection: redis });
}
