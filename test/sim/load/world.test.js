// Every event of a measured run must be a move that the search has at that point, and both must find the same stale reads.
import { isDeepStrictEqual } from "node:util";
import { loadOf } from "#lab/api/load";
import { simulate } from "#lab/sim/load/simulate";
import { Model } from "#lab/sim/model/model";
import { synchronously } from "#lab/sim/process/turn";
import { enabledMoves } from "#lab/sim/world/enabled";
import { applyMove } from "#lab/sim/world/next";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { inLab, programFor, range } from "../../support/lab.js";

const FLAGS = {
  keys: 1,
  reads: 200,
  writes: 80,
  duration: "50ms",
  processes: 2,
  cacheLatency: "1..3ms",
  dbLatency: "2..8ms",
  queueLatency: "1..4ms",
  lag: "2..12ms",
};
const BOUNDS = { cache: range(3, 1), database: range(8, 2), queue: range(4, 1), lag: range(12, 2) };

/** The two number a process's connections differently. */
const unnumbered = (task) => task.replaceAll(/\/[a-z]+\d+/g, "");
/** They also number its requests differently, and a request's number seeds its tokens. */
const withoutTokens = (input) => JSON.stringify(input)?.replaceAll(/[\da-f-]{36}/g, "");

function isEvent(move, event) {
  if (event.kind === "task")
    return move.input?.kind === "run" && unnumbered(move.input.task) === unnumbered(event.task);
  const history = move.process?.fields.history;
  if (history?.identity.name !== event.process) return false;
  if (event.kind === "input") {
    const input = move.stimulus && history.toInput(move.stimulus);
    if (input?.kind === "request") return isDeepStrictEqual(input.call, event.input.call);
    return withoutTokens(input) === withoutTokens(event.input);
  }
  if (move.kind !== event.kind) return false;
  if (event.kind === "close") return move.op.store === event.store;
  if (!move.op || history.toInput({ kind: "reply", op: move.op.id }).op !== event.op) return false;
  return move.how === event.how && move.doom === event.doom && move.input?.route === event.route;
}

/** Gives the run's events, and the stale reads that it and the search count. */
async function followed(strategy, flags, bounds) {
  const [program, events] = [await programFor(strategy), []];
  const load = loadOf({ ...FLAGS, ...flags });
  const row = await simulate(program, { ...program.strategy.params }, load, { observe: (event) => events.push(event) });
  const first = events.findIndex(({ input }) => input?.kind === "request");
  const clients = events.flatMap(({ input }) => (input?.kind === "request" ? [[input.call]] : []));
  const faults = load.failRate > 0 ? { fail: 15 } : {};
  const scenario = { name: "measured", clients, keys: 1, processes: 2, replicas: load.replicas, faults };
  const follow = ({ system }) => {
    const model = new Model(system, scenario, { fuse: false, variation: { entropy: load.seed, loopBound: 100 } });
    const [state, stale] = [model.start("cold"), new Set()];
    for (const [at, event] of events.entries()) {
      const { moves, held = [] } = enabledMoves(model.world, state);
      const move = [...moves, ...held].find((it) => isEvent(it, event));
      // The search has booted each process, and subscribed a worker that only takes from the queue or the binlog.
      if (!move && at < first) continue;
      assert.ok(move, `${JSON.stringify(event)} is none of:\n${moves.map(({ label }) => label).join("\n")}`);
      for (const { call } of applyMove(model.world, state, move)) stale.add(call.index);
    }
    return stale.size;
  };
  const searched = await inLab(strategy, { checks: ["fresh-reads"], bounds, database: flags.database }, (lab) =>
    lab.attempt((it) => synchronously(() => follow(it))),
  );
  assert.is(row.staleReads, searched);
  return { events, stale: searched };
}

async function overSeeds(count, strategy, flags, bounds = {}) {
  const runs = [];
  for (let seed = 1; seed <= count; seed++) runs.push(await followed(strategy, { ...flags, seed }, bounds));
  return { events: runs.flatMap(({ events }) => events), stale: runs.reduce((sum, { stale }) => sum + stale, 0) };
}

test("with a replica, within the same bounds on time", async () => {
  assert.ok((await overSeeds(4, "delete-after", {}, BOUNDS)).stale > 0);
});

test("with a worker that follows the binlog and waits for locks", async () => {
  const { events } = await overSeeds(3, "lease-binlog", { replicas: 0 });
  assert.ok(events.some(({ task }) => task?.startsWith("commit/")));
});

test("with writes that are acknowledged before they commit", async () => {
  assert.ok((await overSeeds(3, "write-behind", { writes: 40 })).events.some(({ store }) => store === "broker"));
});

test("with every way in which a cache command fails", async () => {
  const { events } = await overSeeds(7, "delete-after", { failRate: 0.25, outageRate: 15 });
  const faults = events.map(({ kind, how, doom }) => (kind === "reject" ? kind : (how ?? (doom && `then ${doom}`))));
  assert.equal([...new Set(faults.filter(Boolean).map(String))].toSorted(), [
    "drop",
    "outage",
    "reject",
    "then drop",
    "then outage",
  ]);
});

test.run();
