/** A recorded run of the model as plain data: what to do to the real servers, and what should come of it. */
import { present } from "../assert.ts";
import { Oracle } from "../checks/oracle.ts";
import { LabError } from "../errors.ts";
import type { History, Identity } from "../memo/history.ts";
import type { Effect, StoreInput } from "../memo/store-graph.ts";
import type { Bytes, Input, Output, Reply, StoreName } from "../messages.ts";
import { Database as MysqlDatabase } from "../mysql/database.ts";
import type { Type } from "../mysql/values/types.ts";
import { isNamed, rowIds } from "../scenario.ts";
import { type CacheEntry, type Connection, EPOCH_MS, processOf } from "../store.ts";
import { CACHE, DATABASE, type State } from "../world/layout.ts";
import { deadlineOf } from "../world/process-state.ts";
import type { MoveRecord } from "../world/step.ts";
import type { World } from "../world/world.ts";

/** What the servers hold. */
export interface Holdings {
  /** Sorted by key. */
  cache: { key: Bytes; value: string; expires: boolean }[];
  /** The `truth` of each judged row: on the primary, and then on each replica. Empty where `truth` gives none. */
  rows: (string | null)[][];
}

/** The columns of each of MySQL's tables. */
export type Columns = Record<string, { name: string; type: Type }[]>;

/** One input to one process, and what the process does with it. */
export interface Turn {
  identity: Identity;
  input: Input;
  /** For each reply and push in the input: the op, or the connection, under which it is held. */
  sources: string[];
  nowMs: number;
  outputs: Output[];
}

/** One event. */
export interface Instruction {
  /** Where it stands in the run, for a person. */
  name: string;
  inputs: { store: StoreName; input: StoreInput; effects: Effect[] }[];
  /** The op that a store is given, if any. */
  op?: string;
  /** The time that a statement reads. */
  nowMs?: number;
  /** The TTLs that a cache command reads, and those that it leaves running. */
  ttlsBefore: [Bytes, number][];
  ttlsAfter: [Bytes, number][];
  effects: Effect[];
  turns: Turn[];
  holdings: Holdings;
  columns?: Columns;
}

/** The model's reply to a connection, if these effects have one. */
export function expectedReply(effects: Effect[], connection: Connection): Reply | undefined {
  return effects.filter((it) => it.kind === "reply").find((it) => it.connection === connection)?.reply;
}

export function cannotReplay(what: string, why: string): never {
  throw new LabError(`${what} cannot be replayed on real servers: ${why}.`);
}

/** `withoutRows` is for where `truth` cannot be asked, as before `setup` has made its table. */
export function instructionOf(world: World, event: MoveRecord, name: string, withoutRows = false): Instruction {
  const { move, stores, reactions, readings, after } = event;
  // The real binlog feeds the broker, and has its own order.
  const inputs = stores.flatMap(({ place, input, step }) =>
    input.kind === "commit" || input.kind === "follow"
      ? []
      : [{ store: world.graphs[place].name, input, effects: step.effects }],
  );
  const nowMs = inputs.length > 0 ? readings.find(({ deadline }) => deadline === undefined)?.ms : undefined;
  const effects = stores.flatMap(({ step }) => step.effects);
  const remaining = (key: string): number | undefined => readings.find(({ deadline }) => deadline === key)?.ms;
  const scheduled = (key: string): number | undefined => {
    const effect = effects.findLast((it) => it.kind === "schedule" && it.key === key);
    return effect?.kind === "schedule" && "expiresInMs" in effect.delay ? effect.delay.expiresInMs : remaining(key);
  };
  return {
    name,
    inputs,
    op: move.kind === "execute" ? deadlineOf(processOf(move.op.connection), move.op) : undefined,
    nowMs: nowMs === undefined ? undefined : EPOCH_MS + nowMs,
    ttlsBefore: ttls(world, event.before, remaining),
    ttlsAfter: ttls(world, after, scheduled),
    effects,
    turns: reactions.map((history) => turnOf(history, event)),
    holdings: holdingsOf(world, after, withoutRows),
    columns: columnsOf(world, after),
  };
}

/** The end of a process that ran `setup` or warmed the cache, for which the world records no event. */
export function endOfProcess(world: World, process: string, after: State): Instruction {
  const input: StoreInput = { kind: "drop", process, except: [] };
  return {
    name: `the end of the process ${process}`,
    inputs: world.graphs.map(({ name }) => ({ store: name, input, effects: [] })),
    ttlsBefore: [],
    ttlsAfter: [],
    effects: [],
    turns: [],
    holdings: holdingsOf(world, after, false),
    columns: columnsOf(world, after),
  };
}

function turnOf(history: History, { move }: MoveRecord): Turn {
  const { identity, nowMs, reaction, edge } = history;
  const { outputs } = present(reaction, "a reaction to each input");
  const sources = (move.kind === "deliver" ? move.deliveries : []).map(({ stimulus, deadline }) =>
    stimulus.kind === "push" ? stimulus.connection : deadline,
  );
  return { identity, input: edge.parent.toInput(edge.stimulus), sources, nowMs, outputs };
}

function columnsOf(world: World, state: State): Columns | undefined {
  return world.stores.database.view(world.store(state, DATABASE), "columns", (store) => {
    if (!(store instanceof MysqlDatabase)) return undefined;
    return Object.fromEntries(
      store.tables.map((it) => [it.name, it.columns.map(({ name, type }) => ({ name, type }))]),
    );
  });
}

/** Whether a query gives the right answers, and not the strategy's own code. */
export const hasTruth = ({ scenario, memo }: World): boolean =>
  !isNamed(scenario) && !Oracle.runsCode(memo.program, { op: "read", id: 1 });

function entriesOf({ stores: { cache } }: World, state: State): CacheEntry[] {
  return cache.view(cache.states[state[CACHE]], "entries", (store) => store.entries());
}

function ttls(world: World, state: State, msOf: (deadline: string) => number | undefined): [Bytes, number][] {
  return entriesOf(world, state).flatMap(({ key, expiry }): [Bytes, number][] => {
    const ms = expiry === undefined ? undefined : msOf(world.stores.cache.deadlineKey(expiry));
    return ms === undefined ? [] : [[key, ms]];
  });
}

function holdingsOf(world: World, state: State, withoutRows: boolean): Holdings {
  const database = world.stores.database.states[state[DATABASE]];
  return {
    cache: entriesOf(world, state).map(({ key, value, expiry }) => ({ key, value, expires: expiry !== undefined })),
    rows: Array.from({ length: hasTruth(world) && !withoutRows ? world.scenario.replicas + 1 : 0 }, (_, server) =>
      rowIds(world.scenario).map((id) => world.stores.database.inspect(database, (store) => store.truth(server, id))),
    ),
  };
}
