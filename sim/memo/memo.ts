import { Broker } from "../broker/broker.ts";
import { createDatabase, type Database } from "../database.ts";
import { cached } from "../intern.ts";
import { startProcess } from "../process/live.ts";
import type { Program, Site } from "../process/types.ts";
import { rowIds, type Scenario } from "../scenario.ts";
import type { Settings } from "../settings.ts";
import type { CacheStore } from "../store.ts";
import { createCache } from "../topology/topology.ts";
import type { History } from "./history.ts";
import { Divergence, Learner } from "./learner.ts";
import { StoreGraph } from "./store-graph.ts";

export interface Graphs {
  cache: StoreGraph<CacheStore>;
  database: StoreGraph<Database>;
  broker: StoreGraph<Broker>;
}

/** All that has been learned of one strategy and its stores. A new memo knows nothing, and so runs everything for real. */
export class Memo {
  readonly learner: Learner;
  /** Reading stacks is slow, so it is done apart, and only for the steps that are shown. */
  readonly tracer: Learner;
  private readonly cache: StoreGraph<CacheStore>;
  private readonly graphs = new Map<string, Graphs>();

  constructor(
    readonly program: Program,
    readonly settings: Settings,
  ) {
    this.learner = new Learner(program, settings.params, "guarded");
    this.tracer = new Learner(program, settings.params, "traced");
    this.cache = new StoreGraph("cache", { create: (port) => createCache(port, settings.topology) });
  }

  storesFor(scenario: Scenario): Graphs {
    const { keys, replicas } = scenario;
    const ids = rowIds(scenario);
    return cached(this.graphs, JSON.stringify([keys, replicas, ids]), () => ({
      cache: this.cache,
      database: new StoreGraph("database", {
        create: (port) => createDatabase(port, this.program, scenario),
        values: (database, server) => ids.map((id) => database.truth(server, id)),
        followed: (database) => database.follow(),
      }),
      broker: new StoreGraph("broker", {
        create: (port) => new Broker(port, replicas),
        committed: (broker, server, changes) => broker.committed(server, changes),
      }),
    }));
  }

  /** The user's lines behind what a history, from any memo, did last. Needs `synchronously`, and no other live process. */
  sitesOf(history: History): History["sites"] {
    let traced = this.tracer.root(history.identity);
    for (const { stimulus, nowMs } of history.path()) traced = this.tracer.next(traced, stimulus!, nowMs);
    return traced.sites;
  }

  /** Adds the user's line, by running the history that diverged once more with tracing on. */
  async locate({ at, detail }: Divergence): Promise<Divergence> {
    await this.learner.close();
    const process = startProcess(this.program, { ...at.identity, params: this.settings.params, watch: "traced" });
    let site: Site | undefined;
    try {
      for (const { parent, stimulus, nowMs } of at.path()) {
        site = (await process.deliver(parent!.toInput(stimulus!), nowMs)).sites?.find(Boolean) ?? site;
      }
    } finally {
      await process.dispose();
    }
    return new Divergence(at, detail, site && `, at or after ${site.file}:${site.line}`);
  }

  async close(): Promise<void> {
    await this.learner.close();
    for (const { database } of this.graphs.values()) database.store.close();
  }
}
