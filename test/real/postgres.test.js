/** Runs generated schedules on the model and on a real PostgreSQL, and compares every reply, wait and notification. */
import seedrandom from "seedrandom";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { PostgresClient } from "#lab/sim/real/postgres-client";
import { startPostgres } from "#lab/sim/real/postgres-server";
import { gist, Rig } from "../sim/postgres/rig.js";
import { ROWS, SCHEMA, statementsFrom, TABLES, UNORDERED } from "./postgres-schedules.js";

const RUNS = Number(process.env.RUNS ?? 150);
const SEED = Number(process.env.SEED ?? 1);
const STEPS = 22;

const shown = (reply) => JSON.stringify([gist(reply), reply.postgres.status, reply.postgres.tag]);

/** Real connections. `settle` waits until each has its answer or waits for a lock, and no deadlock is left. */
class Real {
  clients = new Map();
  running = new Set();
  seen = [];

  async open(directory, names) {
    this.admin = await PostgresClient.connect(directory);
    await this.admin.rows(SCHEMA);
    for (const name of names) {
      const client = await PostgresClient.connect(directory);
      client.onPush = ({ message }) => this.seen.push(`${name} hears ${message}`);
      this.clients.set(name, client);
    }
  }

  async reset() {
    for (const client of this.clients.values()) await client.rows("DISCARD ALL");
    await this.admin.rows(`TRUNCATE ${TABLES.join()} RESTART IDENTITY; ${ROWS}`);
  }

  async send(name, sql) {
    this.running.add(name);
    const answered = this.clients.get(name).ask(sql);
    void answered.then((reply) => {
      this.running.delete(name);
      this.seen.push(`${name}: ${shown(reply)}`);
    });
    while (this.running.size > 0 && !(await this.areStuck()));
    return this.seen.splice(0);
  }

  async areStuck() {
    const pids = [...this.running].map((name) => this.clients.get(name).pid);
    const rows = await this.admin.rows(`SELECT pid, pg_blocking_pids(pid) FROM unnest('{${pids.join()}}'::int[]) pid`);
    const blockers = new Map(rows.map(([pid, list]) => [pid, list.match(/\d+/g) ?? []]));
    const endsIdle = (pid, depth) =>
      !blockers.has(pid) ||
      (depth < 4 && blockers.get(pid).length > 0 && blockers.get(pid).every((it) => endsIdle(it, depth + 1)));
    const picture = JSON.stringify(rows);
    // The locks are not read at one instant, so the same picture must be seen twice.
    const steady = picture === this.picture && pids.length === this.running.size;
    this.picture = steady ? undefined : picture;
    return steady && rows.every(([pid]) => endsIdle(pid, 0));
  }
}

/** Every way in which the model can go on from a step. Where it offers a choice, the real server makes one. */
function outcomes(rig, seen = []) {
  const name = (connection) => connection.split("/")[0];
  const all = [
    ...seen,
    ...rig.of("reply").map(([to, reply]) => `${name(to)}: ${shown(reply)}`),
    ...rig.of("push").map(([to, { message }]) => `${name(to)} hears ${message}`),
  ];
  const [snapshot, tasks] = [rig.database.snapshot(), rig.tasks];
  const later = tasks.flatMap((task) => outcomes(at(rig, { snapshot, tasks }).run(task), all));
  // A real waiter sees a deadlock only once it waits for the very holder that closes the cycle.
  return tasks.some((task) => !task.startsWith("deadlock/")) ? later : [{ snapshot, tasks, seen: all }, ...later];
}

function at(rig, { snapshot, tasks }) {
  rig.database.restore(snapshot);
  return Object.assign(rig, { tasks: [...tasks] });
}

async function compare(real, rig, start, seed, counts) {
  const random = seedrandom(String(seed));
  const next = statementsFrom(random);
  const names = [...real.clients.keys()].slice(0, random() < 0.5 ? 2 : 3);
  const isReply = (line) => line.includes(": ");
  const [log, heard] = [[], []];
  let states = [{ ...start, heard: [] }];
  await real.reset();

  async function step(name, sql) {
    const seen = await real.send(name, sql);
    heard.push(...seen.filter((line) => !isReply(line)));
    const replies = seen.filter(isReply).toSorted().join(" ");
    log.push(`${name}> ${sql}\n     ${replies}`);
    const possible = states.flatMap((state) => {
      at(rig, state).send(name, sql);
      return outcomes(rig).map((it) => ({
        ...it,
        heard: [...state.heard, ...it.seen.filter((line) => !isReply(line))],
      }));
    });
    const repliesOf = (state) => state.seen.filter(isReply).toSorted().join(" ");
    states = [
      ...new Map(possible.filter((it) => repliesOf(it) === replies).map((it) => [it.snapshot + it.heard, it])).values(),
    ];
    assert.ok(
      states.length > 0,
      `seed ${seed}:\n${log.join("\n")}\nthe model has:\n${possible.map(repliesOf).join("\n")}`,
    );
    counts.statements++;
    if (real.running.has(name)) counts.waits++;
    for (const code of ["40P01", "40001", "23505", "23503", "55P03"])
      if (replies.includes(code)) counts[code] = (counts[code] ?? 0) + 1;
  }

  async function scansAlike(name) {
    const order = JSON.stringify(await real.admin.rows("SELECT id FROM accounts"));
    const modelled = (state) => JSON.stringify(at(rig, state).send("observer", "SELECT id FROM accounts"));
    const hasSnapshot = (state) => JSON.parse(state.snapshot).sessions[`${name}/0`]?.transaction?.snapshot;
    return states.every((state) => !hasSnapshot(state) && modelled(state) === order);
  }

  const idle = () => names.filter((name) => !real.running.has(name));
  for (let count = 0; count < STEPS; count++) {
    const name = idle()[Math.floor(random() * idle().length)];
    const sql = next(real.clients.get(name).status);
    if (!sql.includes(UNORDERED) || (await scansAlike(name))) await step(name, sql);
  }
  for (const open = new Set(names); open.size > 0;) {
    const name = idle().find((it) => open.has(it));
    open.delete(name);
    if (real.clients.get(name).status !== "I") await step(name, "COMMIT");
    await step(name, "SELECT pg_advisory_unlock_all()");
  }
  for (const name of names.slice(1)) await step(name, "SELECT 1");
  for (const table of TABLES) await step(names[0], `SELECT * FROM ${table} ORDER BY 1, 2`);
  const sorted = (lines) => lines.toSorted().join();
  assert.ok(
    states.some((state) => sorted(state.heard) === sorted(heard)),
    `seed ${seed}: heard ${heard}\n${log.join("\n")}`,
  );
}

test("schedules of two and three connections give the same rows, errors and waits", async () => {
  const server = await startPostgres(["deadlock_timeout=5ms", "enable_indexscan=off", "enable_bitmapscan=off"]);
  const real = new Real();
  try {
    await real.open(server.directory, ["a", "b", "c"]);
    const rig = new Rig(SCHEMA + ROWS);
    const start = { snapshot: rig.database.snapshot(), tasks: [] };
    const counts = { statements: 0, waits: 0 };
    for (let seed = SEED; seed < SEED + RUNS; seed++) await compare(real, rig, start, seed, counts);
    console.log(`${RUNS} schedules:`, JSON.stringify(counts));
    assert.ok(counts.waits > RUNS / 2);
  } finally {
    for (const client of real.clients.values()) client.close();
    await server.stop();
  }
});

test.run();
