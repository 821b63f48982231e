/** What the built-in strategies share. It is published as `cache-race-lab/parts`, so a copied strategy runs anywhere. */
import { randomUUID } from "node:crypto";
import type { Context, Repository, WorkerContext } from "cache-race-lab";
import type { Pool, RowDataPacket } from "mysql2/promise";

export const key = (id: number): string => `item:${id}`;

/** A missing row is cached too, as this marker. */
const NOT_FOUND = "(not found)";
export const encode = (value: string | null): string => value ?? NOT_FOUND;
export const decode = (cached: string): string | null => (cached === NOT_FOUND ? null : cached);

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** The cache is best effort: a failed command counts as a miss, and never fails a request. */
export const bestEffort = <T>(command: Promise<T>): Promise<T | null> => command.catch(() => null);

/** Under `--database postgres` the pools are those of pg, which numbers its placeholders. */
const isPostgres = (db: Pool): boolean => "totalCount" in db;

/** Runs a statement with `?` for its values on either database. For a SELECT, it gives the rows. */
export async function query(db: Pool, sql: string, values: unknown[]): Promise<RowDataPacket[]> {
  if (!isPostgres(db)) return (await db.query<RowDataPacket[]>(sql, values))[0];
  let count = 0;
  const result: unknown = await db.query(
    sql.replaceAll("?", () => `$${++count}`),
    values,
  );
  return (result as { rows: RowDataPacket[] }).rows;
}

export async function select(db: Pool, id: number): Promise<string | null> {
  const rows = await query(db, "SELECT value FROM items WHERE id = ?", [id]);
  return rows[0]?.value ?? null;
}

export function store({ redis, params }: Context, id: number, value: string | null): Promise<unknown> {
  const ttl = Number(params.ttl);
  return ttl > 0 ? redis.set(key(id), encode(value), "PX", ttl) : redis.set(key(id), encode(value));
}

export const invalidate = ({ redis }: Context, id: number): Promise<unknown> => bestEffort(redis.del(key(id)));

/** Deletes the entry, and leaves that to the queue's consumer if it fails. */
export async function invalidateOrQueue({ redis, queue }: Context, id: number): Promise<void> {
  await redis.del(key(id)).catch(() => queue.send(id));
}

/** A failed delete throws, so the queue delivers the id again. */
export function retryQueuedDeletes({ redis, queue }: Context): Promise<void> {
  return queue.consume((id: number) => redis.del(key(id)));
}

/** MySQL sends an event before its commit is visible. A locking read of the row waits until it is. */
export function awaitCommit({ primary }: Context, id: number): Promise<unknown> {
  const lock = isPostgres(primary) ? "FOR SHARE" : "LOCK IN SHARE MODE";
  return query(primary, `SELECT id FROM items WHERE id = ? ${lock}`, [id]);
}

export async function invalidateFromBinlog(context: WorkerContext): Promise<void> {
  await retryQueuedDeletes(context);
  await context.binlog.subscribe<{ id: number }>(async ({ before, after }) => {
    const { id } = (after ?? before)!;
    await awaitCommit(context, id);
    await invalidateOrQueue(context, id);
  });
}

/** GET; on a miss, SELECT on the replica and SET. */
export async function cacheAside(context: Context, id: number): Promise<string | null> {
  const hit = await bestEffort(context.redis.get(key(id)));
  if (hit !== null) return decode(hit);
  const value = await select(context.replica, id);
  await bestEffort(store(context, id, value));
  return value;
}

const ACQUIRE = `-- acquire lease
  local held = redis.call('GET', KEYS[1])
  if held then return held end
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
  return ARGV[1]`;
const FILL = `-- fill if leased
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[2])
  if tonumber(ARGV[3]) > 0 then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
  return 1`;

/** The lease sits in the entry's own key, so whatever deletes the entry revokes the lease. */
export async function leasedRead(
  { redis, params }: Context<{ ttl: number; lease: number }>,
  db: Pool,
  id: number,
): Promise<string | null> {
  const token = `lease:${randomUUID()}`;
  const held = (await bestEffort(redis.eval(ACQUIRE, 1, key(id), token, params.lease))) as string | null;
  if (held !== null && !held.startsWith("lease:")) return decode(held);
  const value = await select(db, id);
  if (held === token) await bestEffort(redis.eval(FILL, 1, key(id), token, encode(value), params.ttl));
  return value;
}

/** Builds `write`, `insert` and `remove` from one function, which calls `commit` to change the row. */
export function writes(
  { primary }: Context,
  around: (id: number, commit: () => Promise<unknown>, value: string | null) => Promise<unknown>,
): Required<Omit<Repository, "read">> {
  const change = (id: number, value: string | null, sql: string, values: unknown[]): Promise<unknown> =>
    around(id, () => query(primary, sql, values), value);
  return {
    write: (id, value) =>
      change(id, value, "UPDATE items SET value = ?, version = version + 1 WHERE id = ?", [value, id]),
    insert: (id, value) => change(id, value, "INSERT INTO items (id, value, version) VALUES (?, ?, 0)", [id, value]),
    remove: (id) => change(id, null, "DELETE FROM items WHERE id = ?", [id]),
  };
}
