import { setImmediate } from "node:timers/promises";
import { LabError } from "../errors.ts";
import { withLab } from "../lab.ts";
import type { OperationNames } from "../messages.ts";
import type { System } from "../model/model.ts";
import { synchronously } from "../process/turn.ts";
import type { Program } from "../process/types.ts";
import { DEFAULT_CHECKS, DEFAULT_SETTLE_MS, type Settings } from "../settings.ts";
import type { Params } from "../strategy.ts";
import { World } from "../world/world.ts";
import { Agenda } from "./agenda.ts";
import { Answers } from "./answers.ts";
import { clusterFigures, scheduleEvents } from "./events.ts";
import { Fleet } from "./fleet.ts";
import type { Load } from "./load.ts";
import { type Figures, Meter } from "./meter.ts";
import { Network, type RunEvent } from "./network.ts";
import { pick } from "./random.ts";
import type { MeasureRow } from "./result.ts";
import { ofOperations, ofRows } from "./staleness.ts";
import { repeat, startRequests } from "./traffic.ts";

/** Is called now and then with the share of the run that is done. It may throw to end the run. */
export type Progress = (share: number) => void;

export interface RunOptions {
  /** The named operations to make, of those that the strategy offers. By default, all of them. */
  select?: (offered: OperationNames | undefined) => OperationNames | undefined;
  progress?: Progress;
  observe?: (event: RunEvent) => void;
}

/** How long processes get to start, and requests to end once the traffic has stopped. */
const GRACE_MS = 60_000;
const MS_BETWEEN_BREAKS = 100;

/** Runs what is due by `limitMs`, or until `done`. It takes breaks, in which the process can hear a signal. */
async function advance(agenda: Agenda, limitMs: number, onBreak: () => void, done?: () => boolean): Promise<void> {
  const hasMoreAfterStretch = (): boolean => {
    const breakMs = performance.now() + MS_BETWEEN_BREAKS;
    for (let events = 1; events % 64 > 0 || performance.now() < breakMs; events++) {
      const action = done?.() ? undefined : agenda.next(limitMs);
      if (!action) return false;
      action();
    }
    return true;
  };
  while (await synchronously(hasMoreAfterStretch)) await setImmediate().then(onBreak);
}

/** A write to a row that is absent changes nothing, and every later read of it would count as stale. */
function checkRows({ name, schema, strategy }: Program, { keys }: Load, answers: Answers): void {
  if (schema === undefined && !strategy.setup) return;
  for (let id = 1; id <= keys; id++) {
    if (answers.to({ op: "read", id }) !== null) continue;
    const advice = id > 1 ? `Give --keys ${id - 1}, or add rows` : "Add rows";
    throw new LabError(`The schema of ${name} has no row ${id}, and the load uses rows 1 to ${keys}. ${advice}.`);
  }
}

/** Figures from a strategy that never works would mean nothing. */
function checkWorks({ name }: Program, figures: Figures, { thrown }: Fleet): void {
  for (const op of ["read", "write"] as const) {
    if (figures[`${op}s`] === 0 || figures[`${op}Latency`].count > 0) continue;
    throw new LabError(`${name}: no ${op} succeeded. ${thrown ?? "None of them ended."}`);
  }
}

async function run({ memo, writesShow }: System, load: Load, names: OperationNames | undefined, options: RunOptions) {
  const { program, settings } = memo;
  const scenario = { name: "load", clients: [], keys: load.keys, replicas: load.replicas, faults: {} };
  const world = new World(memo, scenario, { fuse: false, clocked: true, variation: { entropy: 0 } });
  const agenda = new Agenda();
  const meter = new Meter(agenda, load);
  const network = new Network(world, agenda, load, meter);
  const { stores, evictions } = network;
  network.observe = options.observe;
  const staleness = await synchronously(() => {
    stores.setUp();
    const answers = new Answers(memo, scenario, stores);
    if (names) return ofOperations(names, answers, meter);
    checkRows(program, load, answers);
    return ofRows(writesShow, answers, meter);
  });
  meter.staleness = staleness;
  network.onChange = (changes, by) => staleness.changed(changes, by, agenda.nowMs);
  const fleet = new Fleet(program, settings.params, load, { agenda, network, meter });
  const onBreak = (): void => options.progress?.(Math.min(1, (agenda.nowMs - meter.originMs) / load.durationMs));
  let events: MeasureRow["events"];
  try {
    // A worker may be a loop that never resolves, so it only has to have had its chance to subscribe.
    const apps = (): boolean => fleet.hosts.slice(0, load.processes).every(({ ready }) => ready);
    await advance(agenda, GRACE_MS, onBreak, () => fleet.hosts.every(({ ready }) => ready));
    if (!apps()) throw new LabError(`${program.name}: create() has not resolved after ${GRACE_MS / 1000} s.`);
    meter.originMs = agenda.nowMs;
    events = scheduleEvents(load.events, agenda, fleet, stores.cache);
    startRequests(load, agenda, names, (request) => fleet.request(meter.start(request)));
    const { crashesPerSecond, evictionsPerSecond, outagesPerSecond } = load;
    repeat(
      load,
      agenda,
      "crashes",
      crashesPerSecond,
      (random) => () => fleet.restart(pick(random, fleet.hosts.length)),
    );
    repeat(load, agenda, "evictions", evictionsPerSecond, (random) => () => evictions.evictOne(random));
    repeat(load, agenda, "outages", outagesPerSecond, () => () => network.outagesDue++);
    await advance(agenda, agenda.nowMs + load.durationMs, onBreak);
    await advance(agenda, agenda.nowMs + GRACE_MS, onBreak, () => !fleet.hosts.some(({ busy }) => busy));
  } finally {
    await synchronously(() => fleet.stop());
  }
  const figures = meter.figures();
  checkWorks(program, figures, fleet);
  return { ...figures, ...(names && { operations: meter.operations(names) }), ...clusterFigures(stores.cache), events };
}

/**
 * One strategy under one load, from the stores as its `setup` leaves them, once it has been seen to work when run
 * alone. The same arguments give the same row, apart from `ms`.
 */
export function simulate(program: Program, params: Params, load: Load, options: RunOptions = {}): Promise<MeasureRow> {
  const { topology, database } = load;
  const settings: Settings = {
    params,
    checks: [...DEFAULT_CHECKS],
    bounds: {},
    settleMs: DEFAULT_SETTLE_MS,
    topology,
    database,
  };
  return withLab(program, settings, {}, async (lab) => {
    const beganMs = performance.now();
    const offered = lab.alone.offers.names;
    const names = options.select ? options.select(offered) : offered;
    const figures = await lab.attempt(({ system }) => run(system, load, names, options));
    return { strategy: program.name, params, ...figures, ms: Math.round(performance.now() - beganMs) };
  });
}
