/** What a store's effects mean for the rest of the world. These change no state. */
import type { Effect, StoreState } from "../memo/store-graph.ts";
import { type Call, callOf } from "../slots.ts";
import { type Connection, processOf } from "../store.ts";
import { type Edit, taskWindow } from "../time/deadlines.ts";
import type { State } from "./layout.ts";
import type { Exchange } from "./monitor.ts";
import type { ProcessState } from "./process-state.ts";
import type { World } from "./world.ts";

export function editFor(world: World, effect: Extract<Effect, { kind: "schedule" | "cancel" }>): Edit | null {
  if (effect.kind === "cancel") return world.timelines.edit({ op: "close", key: effect.key });
  const window = taskWindow(effect.key, effect.delay, effect.process, world.memo.settings.bounds);
  return window ? world.timelines.edit({ op: "open", window }) : null;
}

/** The request whose command the store is working on. */
export function senderOn(world: World, state: State, connection: Connection | undefined): Call | undefined {
  if (connection === undefined) return undefined;
  const process = world.processNamed(state, processOf(connection));
  const sent = process.sentOn(connection);
  return sent && callOf(process.slot, sent.op.owner);
}

export function exchangeOf(world: World, state: State, effect: Extract<Effect, { kind: "reply" }>): Exchange {
  const { process, connection, reply } = effect;
  const op = world.processNamed(state, process).sentOn(connection)?.op;
  const command = op?.kind === "command" ? op.command : undefined;
  return { connection, command, reply, by: senderOn(world, state, connection) };
}

/** Stateless code cannot tell that an idle connection was made again, but for the time that this takes. */
export function droppedAtReset(world: World, { fields }: ProcessState, cache: StoreState): Set<Connection> {
  const { history, sent, inbox } = fields;
  const isIdle = (name: Connection): boolean =>
    !cache.snapshot.includes(name) && inbox.every(({ connection }) => connection !== name);
  const open = [...(history?.connections.values() ?? [])].filter(
    ({ name, closed }) => !closed && !(world.hidesConnections && isIdle(name)),
  );
  const carrying = sent.map(({ op }) => ({ name: op.connection, store: op.store }));
  return new Set([...open, ...carrying].filter(({ store }) => store === "cache").map(({ name }) => name));
}
