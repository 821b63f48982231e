/** A recorded run of the model as plain data: what to do to the real servers, and what should come of it. */
import { LabError } from "../errors.ts";
import { commandText } from "../explain/phrases.ts";
import type { History, Identity } from "../memo/history.ts";
import type { Effect, StoreInput } from "../memo/store-graph.ts";
import type { Bytes, Input, Output, StoreName } from "../messages.ts";
import { isNamed, rowIds } from "../scenario.ts";
import { type CacheEntry, EPOCH_MS, processOf } from "../store.ts";
import { CACHE, DATABASE, type State } from "../world/layout.ts";
import { deadlineOf } from "../world/process-state.ts";
import type { MoveRecord } from "../world/step.ts";
import type { World } from "../world/world.ts";

/** What the servers hold. */
export interface Holdings {
  /** Sorted by key. */
  cache: { key: Bytes; value: string; expires: boolean }[];
  /** The `truth` of each judged row: on the primary, and then on each replica. */
  rows: (string | null)[][];
}

/** One input to one process, and what the process does with it. */
export interface Turn {
  identity: Identity;
  input: Input;
  /** The op whose reply, or the connection whose push, the input is. Absent if no server sent it. */
  source?: string;
  nowMs: number;
  outputs: Output[];
}

/** One event. */
export interface Instruction {
  /** Where it stands in the run, for a person. */
  name: string;
  inputs: { store: StoreName; input: StoreInput }[];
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
}

export function cannotReplay(what: string, why: string): never {
  throw new LabError(`${what} cannot be replayed on real servers: ${why}.`);
}

export function instructionOf(world: World, event: MoveRecord, name: string): Instruction {
  const { move, stores, reactions, readings, after } = event;
  // The real binlog feeds the broker, and has its own order.
  const inputs = stores.flatMap(({ place, input }) =>
    input.kind === "commit" || input.kind === "follow" ? [] : [{ store: world.graphs[place].name, input }],
  );
  const nowMs = inputs.length > 0 ? readings.find(({ deadline }) => deadline === undefined)?.ms : undefined;
  if (nowMs !== undefined && move.kind === "execute" && move.store === CACHE) {
    cannotReplay(commandText(move.op.command), "it needs Redis's time of day, which cannot be set");
  }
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
    holdings: holdingsOf(world, after),
  };
}

/** The end of a process that only warmed the cache, for which the world records no event. */
export function dismissal(world: World, process: string, after: State): Instruction {
  const input: StoreInput = { kind: "drop", process, except: [] };
  return {
    name: "the end of the process that warmed the cache",
    inputs: world.graphs.map(({ name }) => ({ store: name, input })),
    ttlsBefore: [],
    ttlsAfter: [],
    effects: [],
    turns: [],
    holdings: holdingsOf(world, after),
  };
}

function turnOf({ identity, parent, stimulus, nowMs, reaction }: History, { move }: MoveRecord): Turn {
  const turn = { identity, input: parent!.toInput(stimulus!), nowMs, outputs: reaction!.outputs };
  if (stimulus!.kind === "push" && stimulus!.push.kind !== "disconnected")
    return { ...turn, source: stimulus!.connection };
  const answered = move.kind === "deliver" && stimulus!.kind === "reply" && !("failure" in stimulus!.reply);
  return answered ? { ...turn, source: move.deliveries[0].deadline } : turn;
}

function entriesOf({ stores: { cache } }: World, state: State): CacheEntry[] {
  return cache.view(cache.states[state[CACHE]], "entries", (store) => store.entries());
}

function ttls(world: World, state: State, msOf: (deadline: string) => number | undefined): [Bytes, number][] {
  return entriesOf(world, state).flatMap(({ key, expiry }): [Bytes, number][] => {
    const ms = expiry === undefined ? undefined : msOf(world.stores.cache.deadlineKey(expiry));
    return ms === undefined ? [] : [[key, ms]];
  });
}

function holdingsOf(world: World, state: State): Holdings {
  const database = world.stores.database.states[state[DATABASE]];
  return {
    cache: entriesOf(world, state).map(({ key, value, expiry }) => ({ key, value, expires: expiry !== undefined })),
    rows: Array.from({ length: world.scenario.replicas + 1 }, (_, server) =>
      (isNamed(world.scenario) ? [] : rowIds(world.scenario)).map((id) =>
        world.stores.database.inspect(database, (store) => store.truth(server, id)),
      ),
    ),
  };
}
