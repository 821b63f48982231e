import type { Command, Redis, RedisOptions } from "ioredis";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Host } from "./host.ts";
import { RedisLink } from "./redis-link.ts";

type Module = typeof import("ioredis");
type Factory = (host: Host, options: RedisOptions) => Redis;

const factories = new Map<string, Factory>();

/** The user's own copy comes first: several libraries dial a real server when `instanceof` fails. */
function ioredisFor(directory: string): Module {
  const require = createRequire(join(directory, "strategy.js"));
  return require(require.resolve("ioredis", { paths: [directory, import.meta.dirname] })) as Module;
}

const DEFAULTS: RedisOptions = {
  lazyConnect: false,
  // The default of ioredis 5. That of ioredis 6 adds jitter, which would count as the strategy's randomness.
  retryStrategy: (attempt) => Math.min(attempt * 50, 2000),
};
/** Batching changes nothing that a strategy can observe, and the stores answer in RESP2. */
const FIXED = { lazyConnect: true, enableAutoPipelining: false, protocol: 2 };

function subclass({ default: Base, ReplyError }: Module): Factory {
  class LabRedis extends (Base as unknown as typeof Redis) {
    readonly #host: Host;
    readonly #link: RedisLink;

    constructor(host: Host, options: RedisOptions) {
      super({ ...options, ...FIXED } as RedisOptions);
      this.options.lazyConnect = options.lazyConnect;
      this.#host = host;
      this.#link = new RedisLink(host, this, ReplyError);
      if (!options.lazyConnect) this.#link.open();
    }

    override sendCommand(command: Command): unknown {
      this.#link.send(command);
      return command.promise;
    }

    /** Unlike ioredis, accepts a client that is connected already: the user's own may be a lazy one. */
    override async connect(callback?: (error: null) => void): Promise<void> {
      this.#link.open();
      await new Promise((resolve) => process.nextTick(resolve));
      callback?.(null);
    }

    override disconnect(reconnect = false): void {
      this.#link.disconnect(reconnect);
    }

    override duplicate(override?: Partial<RedisOptions>): Redis {
      return new LabRedis(this.#host, { ...this.options, ...override });
    }

    override monitor(): never {
      throw this.#host.refuse("MONITOR is not modelled", "subscribe to a channel instead.");
    }
  }
  // Libraries also tell a client from a cluster by this name.
  Object.defineProperty(LabRedis, "name", { value: Base.name });
  return (host, options) => new LabRedis(host, options);
}

/** An ioredis client whose commands go to the simulated cache. It never dials. */
export function createRedis(host: Host, directory: string): Redis {
  if (!factories.has(directory)) factories.set(directory, subclass(ioredisFor(directory)));
  return factories.get(directory)!(host, DEFAULTS);
}
