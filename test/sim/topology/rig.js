import { topologyOf } from "#lab/api/topology";
import { loadRedis } from "#lab/sim/redis/server";
import { createCache } from "#lab/sim/topology/topology";

await loadRedis();

export const NO_TIERS = { clientSize: 0, proxySize: 0 };

/** A cache whose tasks run only when told to. `log` holds all that it did to its port. */
export class Rig {
  tasks = new Map();
  replies = new Map();
  log = [];

  constructor(options) {
    const actions = {
      reply: (connection, { values }) => this.replies.set(connection, values),
      schedule: (task, delay, lane) => {
        this.tasks.delete(task);
        this.tasks.set(task, { ...delay, lane });
      },
      cancel: (task) => this.tasks.delete(task),
      touch() {},
      push() {},
    };
    const logged = Object.entries(actions).map(([name, action]) => [
      name,
      (...args) => {
        this.log.push([name, ...args]);
        action(...args);
      },
    ]);
    this.cache = createCache(Object.fromEntries(logged), topologyOf({ topology: "cluster", ...options }));
  }

  run(task) {
    this.tasks.delete(task);
    this.cache.run(task);
  }

  /** Runs the tasks that wait `within` this bound, until there is none. */
  finish(within) {
    for (const [task, delay] of this.tasks) if (delay.within === within) this.run(task);
  }

  /** Sends words as one call, or lists of words as a transaction, and gives the last answer. */
  call(words, { from = "a/0", proxy = 0 } = {}) {
    const calls = typeof words === "string" ? [words.split(" ")] : words;
    this.cache.execute(from, { store: "cache", calls }, proxy);
    this.finish("round-trip");
    return this.replies.get(from).at(-1);
  }

  /** Strikes the fault that is described so. */
  strike(text) {
    const offered = this.cache.faults().map(({ task }) => task);
    const task = offered.find((it) => this.cache.describe(it) === text);
    if (!task) throw new Error(`"${text}" is not among: ${offered.map((it) => this.cache.describe(it)).join("; ")}`);
    this.run(task);
  }

  places(key) {
    return this.cache
      .entries()
      .filter((entry) => entry.key === key)
      .map(({ place }) => place);
  }

  /** "node 2", for the node that holds a key's first copy. */
  ownerOf(key) {
    return this.places(key).find((place) => /^node \d+$/.test(place));
  }
}
