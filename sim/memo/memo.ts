import { Broker } from "../broker/broker.ts";
import { createDatabase, type Database } from "../database.ts";
import { cached } from "../intern.ts";
import { startProcess } from "../process/live.ts";
import type { Program, Site } from "../process/types.ts";
import type { Scenario } from "../scenario.ts";
import type { Settings } from "../settings.ts";
import type { CacheStore } from "../store.ts";
import { createCache } from "../topology/topology.ts";
import type { History } from "./history.ts";
import { Divergence, Learner } from "./learner.ts";
import { Recordings } from "./recordings.ts";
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
  private cache?: StoreGraph<CacheStore>;
  private readonly graphs = new Map<string, Graphs>();

  constructor(
    readonly program: Program,
    readonly settings: Settings,
    { runsEachProcess = false } = {},
  ) {
    this.learner = new Learner(program, settings.params, "guarded", runsEachProcess ? undefined : new Recordings());
    this.tracer = new Learner(program, settings.params, "traced", new Recordings());
  }

  storesFor(scenario: Scenario): Graphs {
    const { keys, replicas } = scenario;
    return cached(this.graphs, `${keys} ${replicas}`, () => ({
      cache: (this.cache ??= new StoreGraph("cache", { create: (port) => createCache(port, this.settings.topology) })),
      database: new StoreGraph("database", {
        create: (port) => createDatabase(port, this.program, scenario),
        rows: (database) => database.committed(0),
        followed: (database) => database.follow(),
      }),
      broker: new StoreGraph("broker", {
        create: (port) => new Broker(port, replicas),
        committed: (broker, server, changes) => broker.committed(server, changes),
      }),
    }));
  }

  /** Lets go of all that has been learned, once no world that still holds some of it is in use. */
  forget(): void {
    this.learner.forget();
    this.graphs.clear();
    this.cache = undefined;
  }

  /** A history from any memo, with the user's lines behind what it did. Needs `synchronously`, and no other live process. */
  traced(history: History): History {
    let traced = this.tracer.root(history.identity);
    for (const { edge, nowMs } of history.path()) traced = this.tracer.next(traced, edge.stimulus, nowMs);
    return traced;
  }

  /** Adds the user's line, by running the history that diverged once more with tracing on. */
  async locate({ at, detail }: Divergence): Promise<Divergence> {
    await this.learner.close();
    const process = startProcess(this.program, { ...at.identity, params: this.settings.params, watch: "traced" });
    let site: Site | undefined;
    try {
      for (const { edge, nowMs } of at.path()) {
        site = (await process.deliver(edge.parent.toInput(edge.stimulus), nowMs)).sites?.find(Boolean) ?? site;
      }
    } finally {
      await process.dispose();
    }
    return new Divergence(at, detail, site && `, at or after ${site.file}:${site.line}`);
  }
}
