// Strategies for property tests. A plan is plain data, so a counterexample prints as something that can be read.
import { randomUUID } from "node:crypto";
import fc from "fast-check";

const ACQUIRE =
  "local held = redis.call('GET', KEYS[1]) if held then return held end redis.call('SET', KEYS[1], ARGV[1]) return ARGV[1]";
const FILL = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2]) end";

const simple = fc.constantFrom(
  "del",
  "del",
  "set",
  "sleep",
  "nap",
  "publish",
  "send",
  "forget",
  "delIfFirst",
  "unhandled",
);
const step = fc.oneof(
  { weight: 4, arbitrary: simple },
  fc.record({ together: fc.tuple(simple, simple) }),
  fc.record({ first: fc.tuple(simple, simple) }),
  fc.record({ background: fc.array(simple, { minLength: 1, maxLength: 2 }) }),
);
const steps = (maxLength) => fc.array(step, { maxLength });

/** Most plans are close to a safe strategy, since one that breaks every check tells little. */
export const plans = fc.record({
  read: fc.constantFrom("lease", "lease", "lease", "constant-lease", "plain", "nx", "background", "ttl", "uncached"),
  from: fc.constantFrom("primary", "primary", "replica"),
  memory: fc.constantFrom("none", "none", "none", "copy", "brief-copy", "join"),
  start: fc.constantFrom("plain", "plain", "plain", "unawaited", "preload"),
  before: steps(1),
  commit: fc.oneof(
    { weight: 3, arbitrary: fc.constant("plain") },
    fc.record({ inside: steps(1), end: fc.constantFrom("commit", "commit", "rollback") }),
    fc.record({ beside: simple }),
  ),
  after: fc.oneof(fc.constant(["del"]), steps(2)),
  binlog: fc.constantFrom(false, false, false, true),
});

export function strategyOf(plan) {
  const uses = (name) => JSON.stringify(plan).includes(`"${name}"`);
  const quietly = (command) => command.catch(() => null);
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  async function create(context) {
    const { redis, primary, queue } = context;
    const memory = new Map();
    if (uses("publish") && plan.memory !== "none") {
      const subscriber = redis.duplicate();
      subscriber.on("error", () => {}).on("message", (_, id) => memory.delete(Number(id)));
      const subscribed = subscriber.subscribe("changed");
      if (plan.start !== "unawaited") await subscribed;
    }
    if (plan.start === "preload") await load(1);

    async function load(id) {
      const select = async () =>
        (await context[plan.from].query("SELECT value FROM items WHERE id = ?", [id]))[0][0].value;
      if (plan.read === "uncached") return select();
      const token = plan.read === "lease" ? `lease:${randomUUID()}` : "lease:";
      const leased = plan.read.endsWith("lease");
      const held = await quietly(leased ? redis.eval(ACQUIRE, 1, id, token) : redis.get(id));
      if (held !== null && !held.startsWith("lease:")) return held;
      const value = await select();
      if (leased && held !== token) return value;
      const options = { nx: ["NX"], ttl: ["PX", 150] }[plan.read] ?? [];
      const fill = quietly(leased ? redis.eval(FILL, 1, id, token, value) : redis.set(id, value, ...options));
      if (plan.read !== "background") await fill;
      return value;
    }

    async function read(id) {
      if (memory.has(id)) return memory.get(id);
      const loading = load(id);
      if (plan.memory === "join")
        memory.set(
          id,
          loading.finally(() => memory.delete(id)),
        );
      const value = await loading;
      if (plan.memory.endsWith("copy")) memory.set(id, value);
      if (plan.memory === "brief-copy") setTimeout(() => memory.delete(id), 60);
      return value;
    }

    async function write(id, value) {
      const actions = {
        del: () => quietly(redis.del(id)),
        delIfFirst: () => value === "v1" && actions.del(),
        set: () => quietly(redis.set(id, value)),
        publish: () => quietly(redis.publish("changed", id)),
        unhandled: () => void redis.del("other"),
        send: () => queue.send(id),
        forget: () => memory.delete(id),
        sleep: () => sleep(100),
        nap: () => sleep(40),
      };
      const run = async (list) => {
        for (const it of list) {
          if (it.together) await Promise.all(it.together.map((name) => actions[name]()));
          else if (it.first) await Promise.race(it.first.map((name) => actions[name]()));
          else if (it.background) void run(it.background);
          else await actions[it]();
        }
      };
      const update = (db) => db.query("UPDATE items SET value = ? WHERE id = ?", [value, id]);
      await run(plan.before);
      if (plan.commit.inside) {
        const connection = await primary.getConnection();
        await connection.beginTransaction();
        await update(connection);
        await run(plan.commit.inside);
        await connection[plan.commit.end]();
        connection.release();
      } else await Promise.all([update(primary), plan.commit.beside && actions[plan.commit.beside]()]);
      await run(plan.after);
    }
    return { read, write };
  }

  async function worker({ redis, queue, binlog }) {
    if (uses("send")) await queue.consume((id) => redis.del(id));
    if (plan.binlog) await binlog.subscribe(({ after }) => redis.del(after.id));
  }
  return { create, ...((uses("send") || plan.binlog) && { worker }) };
}

/** More runs, and other seeds, for a longer hunt: RUNS=2000 SEED=7 node test/sim/search/agreement.test.js */
export const runs = (numRuns) => ({
  seed: Number(process.env.SEED ?? 1),
  numRuns: Number(process.env.RUNS ?? numRuns),
});
