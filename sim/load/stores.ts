import { assert } from "../assert.ts";
import { Broker } from "../broker/broker.ts";
import { createDatabase, type Database } from "../database.ts";
import type { StoreName } from "../messages.ts";
import { type Delay, EPOCH_MS, type Port, type Store } from "../store.ts";
import { type Cache, createCache } from "../topology/topology.ts";
import { PLACE_OF } from "../world/layout.ts";
import { initialState } from "../world/staging.ts";
import type { World } from "../world/world.ts";
import type { Agenda } from "./agenda.ts";
import { Tasks } from "./tasks.ts";

/** What one store's work leads to, apart from the tasks and the clock that are kept here. */
export interface Listener extends Pick<Port, "reply" | "block" | "push" | "commit" | "touch"> {
  /** How long a task takes, and what to do when it is due. */
  plan: (task: string, delay: Delay, lane: string | undefined) => [delayMs: number, run: () => void];
}

/** The search's stores, live: a load has too many states to keep. */
export class Stores implements Record<StoreName, Store> {
  readonly cache: Cache;
  readonly database: Database;
  readonly broker: Broker;
  readonly #world: World;
  readonly #ports: Record<StoreName, Port>;

  constructor(world: World, agenda: Agenda, listenerOf: (store: StoreName) => Listener) {
    const { program, settings } = world.memo;
    const portOf = (store: StoreName): Port => {
      const { plan, ...listener } = listenerOf(store);
      const tasks = new Tasks(agenda);
      return {
        ...listener,
        reset: () => assert(false, "a load has no failover"),
        schedule: (task, delay, lane) => tasks.schedule(task, lane, ...plan(task, delay, lane)),
        cancel: (task) => tasks.cancel(task),
        binlog: (server, changes) => this.broker.committed(server, changes),
        follow: () => this.database.follow(),
        nowMs: () => EPOCH_MS + Math.floor(agenda.nowMs),
        remainingMs: (task) => tasks.remainingMs(task),
      };
    };
    this.#world = world;
    this.#ports = { cache: portOf("cache"), database: portOf("database"), broker: portOf("broker") };
    this.cache = createCache(this.#ports.cache, settings.topology);
    this.database = createDatabase(this.#ports.database, program, world.scenario);
    this.broker = new Broker(this.#ports.broker, world.scenario.replicas);
  }

  /** Gives the stores what the strategy's `setup` leaves in the search. Needs `synchronously`. */
  setUp(): void {
    const world = this.#world;
    if (!world.memo.program.strategy.setup) return;
    const state = initialState(world);
    for (const [name, place] of Object.entries(PLACE_OF) as [StoreName, number][]) {
      const { snapshot, tasks } = world.store(state, place);
      this[name].restore(snapshot);
      for (const { task, delay, lane } of tasks) this.#ports[name].schedule(task, delay, lane);
    }
  }
}
