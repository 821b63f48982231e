import { setImmediate } from "node:timers/promises";
import { LabError } from "../errors.ts";
import { loadDatabase } from "../database.ts";
import { withRuntime } from "../process/runtime.ts";
import type { Program } from "../process/types.ts";
import { loadRedis } from "../redis/server.ts";
import type { Params } from "../strategy.ts";
import { type Action, Agenda } from "./agenda.ts";
import { clusterFigures, scheduleEvents } from "./events.ts";
import { Fleet } from "./fleet.ts";
import type { Load } from "./load.ts";
import type { Figures } from "./meter.ts";
import { Network } from "./network.ts";
import { gapMs, pick, popularity, type Random, randomStream } from "./random.ts";
import type { MeasureRow } from "./result.ts";

/** Is called now and then with the share of the run that is done. It may throw to end the run. */
export type Progress = (share: number) => void;

/** How long processes get to start, and requests to end once the traffic has stopped. */
const GRACE_MS = 60_000;
const EVENTS_BETWEEN_BREAKS = 20_000;

/** Runs what is due by `limitMs`, or until `done`. It takes breaks, in which the process can hear a signal. */
async function advance(agenda: Agenda, limitMs: number, onBreak: () => void, done?: () => boolean): Promise<void> {
  for (let events = 1; !done?.(); events++) {
    const action = agenda.next(limitMs);
    if (!action) return;
    const turn = action();
    if (turn) await turn;
    if (events % EVENTS_BETWEEN_BREAKS === 0) await setImmediate().then(onBreak);
  }
}

/** Starts the arrivals and the random faults, each a Poisson process that ends with the duration. */
function startTraffic(load: Load, agenda: Agenda, fleet: Fleet, { meter, evictions }: Network): void {
  const endMs = agenda.nowMs + load.durationMs;
  function repeat(purpose: string, perSecond: number, prepare: (random: Random) => Action): void {
    if (perSecond === 0) return;
    const random = randomStream(load.seed, purpose);
    const action = prepare(randomStream(load.seed, `${purpose} target`));
    const scheduleNext = (): void => {
      const atMs = agenda.nowMs + gapMs(random, perSecond);
      if (atMs < endMs) agenda.at(atMs, strike);
    };
    const strike: Action = () => {
      scheduleNext();
      return action();
    };
    scheduleNext();
  }
  const requests = (op: "read" | "write") => (random: Random) => {
    const nextId = popularity(random, load.keys, load.zipf);
    return () => fleet.request(meter.start(op, nextId()));
  };
  repeat("reads", load.readsPerSecond, requests("read"));
  repeat("writes", load.writesPerSecond, requests("write"));
  repeat("crashes", load.crashesPerSecond, (random) => () => fleet.restart(pick(random, fleet.hosts.length)));
  repeat("evictions", load.evictionsPerSecond, (random) => () => evictions.evictOne(random));
}

/** A write to a row that is absent changes nothing, and every later read of it would count as stale. */
function checkRows({ name, strategy }: Program, { keys }: Load, { database }: Network): void {
  if (strategy.schema === undefined) return;
  for (let id = 1; id <= keys; id++) {
    if (database.truth(0, id) !== null) continue;
    const advice = id > 1 ? `Give --keys ${id - 1}, or add rows` : "Add rows";
    throw new LabError(`The schema of ${name} has no row ${id}, and the load uses rows 1 to ${keys}. ${advice}.`);
  }
}

/** Figures from a strategy that never works would mean nothing. */
function checkWorks({ name }: Program, figures: Figures, { thrown }: Fleet, { freshness }: Network): void {
  for (const op of ["read", "write"] as const) {
    if (figures[`${op}s`] === 0 || figures[`${op}Latency`].count > 0) continue;
    throw new LabError(`${name}: no ${op} succeeded. ${thrown ?? "None of them ended."}`);
  }
  if (!freshness.stranger) return;
  const { id, value } = freshness.stranger;
  throw new LabError(`${name}: no read returned a value that its row has held. read(${id}) returned ${value}.`);
}

async function run(program: Program, params: Params, load: Load, progress?: Progress): Promise<MeasureRow> {
  const beganMs = performance.now();
  const agenda = new Agenda();
  const network = new Network(agenda, load, program);
  const { meter, cache, database } = network;
  const fleet = new Fleet(program, params, load, agenda, network);
  const onBreak = (): void => progress?.(Math.min(1, (agenda.nowMs - meter.originMs) / load.durationMs));
  let events: MeasureRow["events"];
  try {
    checkRows(program, load, network);
    // A worker may be a loop that never resolves, so it only has to have had its chance to subscribe.
    const apps = (): boolean => fleet.hosts.slice(0, load.processes).every(({ ready }) => ready);
    await advance(agenda, GRACE_MS, onBreak, () => fleet.hosts.every(({ ready }) => ready));
    if (!apps()) throw new LabError(`${program.name}: create() has not resolved after ${GRACE_MS / 1000} s.`);
    meter.originMs = agenda.nowMs;
    events = scheduleEvents(load.events, agenda, fleet, cache);
    startTraffic(load, agenda, fleet, network);
    await advance(agenda, agenda.nowMs + load.durationMs, onBreak);
    await advance(agenda, agenda.nowMs + GRACE_MS, onBreak, () => !fleet.hosts.some(({ busy }) => busy));
  } finally {
    await fleet.stop();
    database.close();
  }
  const figures = meter.figures();
  checkWorks(program, figures, fleet, network);
  const ms = Math.round(performance.now() - beganMs);
  return { strategy: program.name, params, ...figures, ...clusterFigures(cache), events, ms };
}

/** One strategy under one load, from a cold cache. The same arguments give the same row, apart from `ms`. */
export async function simulate(program: Program, params: Params, load: Load, progress?: Progress): Promise<MeasureRow> {
  await Promise.all([loadRedis(), loadDatabase(program)]);
  return withRuntime(() => run(program, params, load, progress));
}
