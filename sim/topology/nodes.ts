import { refuse } from "../errors.ts";
import type { Bytes } from "../messages.ts";
import { readable } from "../redis/answer.ts";
import type { Port } from "../store.ts";
import { Codes } from "./codes.ts";
import type { ClusterOptions } from "./options.ts";
import type { Part } from "./protocol.ts";
import { type Member, tagOf } from "./ring.ts";
import { type Outcome, Shard } from "./shard.ts";

export interface Node extends Member {
  pin: Bytes | null;
  readonly shard: Shard;
  /** A node that is down answers nobody. Its keys still expire. */
  up: boolean;
  /** It was not removed on purpose, so the manager keeps it in the ring while it is up. */
  wanted: boolean;
}

export type SavedNode = [number: number, up: number, wanted: number, pin: Bytes | null, shard: number];

const REFUSALS = {
  wrong: "WRONGPASS invalid username-password pair or user is disabled.",
  missing: "NOAUTH Authentication required.",
};

export const nodeName = (number: number): string => `node ${number}`;

export function failed({ calls }: Part, error: string): Outcome {
  return { values: calls.map(() => ({ error })), touches: [], retimed: false };
}

/** Every node that the cluster has had, in the ring or not. No connection of an app process leads to one. */
export class Nodes {
  /** Ascending. */
  all: Node[] = [];
  readonly #port: Port;
  readonly #options: ClusterOptions;
  readonly #onLoss: (key: Bytes) => void;
  /** By number. Kept across restores, as most of them leave a node as it is. */
  readonly #made: Node[] = [];
  readonly #shards = new Codes<string>();

  constructor(port: Port, options: ClusterOptions, onLoss: (key: Bytes) => void) {
    this.#port = port;
    this.#options = options;
    this.#onLoss = onLoss;
    for (let number = 1; number <= options.nodes; number++) this.add(number);
  }

  get(number: number): Node {
    return (this.#made[number] ??= this.#make(number));
  }

  has(number: number): boolean {
    return this.all.some((node) => node.number === number);
  }

  add(number: number, pin: Bytes | null = null): void {
    this.#made[number] = { ...this.#make(number), pin };
    this.all = [...this.all, this.#made[number]].sort((a, b) => a.number - b.number);
  }

  /** A copy other than the first lives half as long. */
  execute(number: number, part: Part, isFirstCopy: boolean): Outcome {
    const { password } = this.#options;
    if (password !== "right") return failed(part, REFUSALS[password]);
    const outcome = this.get(number).shard.execute("proxy/0", part.calls, isFirstCopy ? 1 : 0.5);
    const [routed] = part.keys;
    const stray = outcome.touches.find(([key]) => key !== routed && tagOf(key) !== tagOf(routed));
    if (stray) refuse(`A script that uses the undeclared key ${readable(stray[0])} in a cluster`, "pass it in KEYS.");
    return outcome;
  }

  save(): SavedNode[] {
    return this.all.map(({ number, up, wanted, pin, shard }) => [
      number,
      Number(up),
      Number(wanted),
      pin,
      this.#shards.encode(shard.snapshot()),
    ]);
  }

  load(saved: SavedNode[]): void {
    this.all = saved.map(([number, up, wanted, pin, shard]) => {
      const node = this.get(number);
      node.up = up === 1;
      node.wanted = wanted === 1;
      node.pin = pin;
      node.shard.restore(this.#shards.decode(shard));
      return node;
    });
  }

  /** As `CacheStore.withKeys`. The result has the donor's set of nodes, since those are where its keys can be found. */
  withKeys(base: SavedNode[], donor: SavedNode[], patterns: Bytes[]): SavedNode[] {
    return donor.map(([number, up, wanted, pin, donated]) => {
      const own = base.find(([other]) => other === number);
      const { shard } = this.get(number);
      const mixed = shard.withKeys(own && this.#shards.decode(own[4]), this.#shards.decode(donated), patterns);
      return [number, up, wanted, pin, this.#shards.encode(mixed)];
    });
  }

  /** Proxies turn EVALSHA into EVAL, so a node need not remember scripts. */
  #make(number: number): Node {
    const options = {
      owner: number,
      copy: nodeName(number),
      size: this.#options.nodeSize,
      forgetScripts: true,
      onLoss: this.#onLoss,
    };
    return { number, shard: new Shard(this.#port, options), up: true, wanted: true, pin: null };
  }
}
