import type { Bytes, RedisValue } from "../messages.ts";
import { sortedByKey } from "../sorted.ts";
import type { Port } from "../store.ts";
import { Shard } from "./shard.ts";

/**
 * The commands that a proxy answers itself. It keeps the scripts given to SCRIPT LOAD and sends their bodies, so that
 * a node that is new or has restarted can run them. Any other digest gets NOSCRIPT.
 */
export class ProxyCommands {
  /** It never holds a key. */
  readonly #redis: Shard;
  #scripts = new Map<string, Bytes>();

  constructor(port: Port) {
    this.#redis = new Shard(port, { owner: 0, copy: "a proxy", size: 0 });
  }

  answer(calls: Bytes[][]): RedisValue[] {
    const [name, action = "", ...args] = calls[0];
    const { values } = this.#redis.execute("proxy/0", calls);
    const [value] = values;
    const subcommand = name === "script" && action.toLowerCase();
    if (subcommand === "exists" && Array.isArray(value))
      return [args.map((sha) => Number(this.#scripts.has(sha.toLowerCase())))];
    if (subcommand === "load" && typeof value === "string") this.#scripts.set(value, args[0]);
    if (subcommand === "flush" && value === "OK") this.#scripts.clear();
    return values;
  }

  /** The calls with each EVALSHA as an EVAL, or undefined if a digest is unknown. */
  withBodies(calls: Bytes[][]): Bytes[][] | undefined {
    const resolved: Bytes[][] = [];
    for (const call of calls) {
      if (call[0].startsWith("evalsha") && call.length > 1) {
        const body = this.#scripts.get(call[1].toLowerCase());
        if (body === undefined) return undefined;
        resolved.push([call[0].replace("sha", ""), body, ...call.slice(2)]);
      } else resolved.push(call);
    }
    return resolved;
  }

  save(): [string, Bytes][] {
    return sortedByKey(this.#scripts);
  }

  load(saved: [string, Bytes][]): void {
    this.#scripts = new Map(saved);
  }
}
