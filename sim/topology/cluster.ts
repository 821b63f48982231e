import type { Bytes, CacheCommand } from "../messages.ts";
import type { CacheEntry, CacheStore, Connection, Fault, Port, Standing } from "../store.ts";
import { Manager, type SavedManager } from "./manager.ts";
import { type Node, nodeName, Nodes, type SavedNode } from "./nodes.ts";
import type { ClusterOptions } from "./options.ts";
import { checkDatabase, isGet, planOf } from "./protocol.ts";
import { Proxies, type SavedFlight } from "./proxies.ts";
import { ProxyCommands } from "./proxy-commands.ts";
import type { Ring } from "./ring.ts";
import { parseTask } from "./task.ts";
import { type SavedTiers, Tiers } from "./tiers.ts";
import { Usage } from "./usage.ts";

type Snapshot = [SavedNode[], SavedManager, SavedTiers, SavedFlight[], [string, Bytes][], keysSeen: Bytes[]];

const MAX_KEYS_SEEN = 100_000;
const NO_SCRIPT = { error: "NOSCRIPT No matching script. Please use EVAL." };
const COPIES = ["", " (second copy)", " (third copy)"];

/** Client tiers, proxies, nodes and their manager. A command's route is the proxy that it goes through. */
export class Cluster implements CacheStore {
  readonly options: ClusterOptions;
  readonly nodes: Nodes;
  readonly usage = new Usage();
  /** Is told the new members, and what share of the keys seen so far has a new first owner. */
  onRingChange: ((members: readonly number[], keysMoved: number) => void) | undefined;
  readonly #port: Port;
  readonly #manager: Manager;
  readonly #tiers: Tiers;
  readonly #proxies: Proxies;
  readonly #proxyCommands: ProxyCommands;
  #keysSeen = new Set<Bytes>();

  constructor(port: Port, options: ClusterOptions) {
    this.#port = port;
    this.options = options;
    const nodes = (this.nodes = new Nodes(port, options, (key) => this.#proxies.recall(key)));
    const manager = (this.#manager = new Manager(port, options, nodes, (before) => this.#ringChanged(before)));
    const tiers = (this.#tiers = new Tiers(port, options));
    this.#proxies = new Proxies({ port, options, nodes, manager, tiers, usage: this.usage });
    this.#proxyCommands = new ProxyCommands(port);
  }

  routes(): number {
    return this.options.proxies;
  }

  answersInProcess(connection: Connection, command: CacheCommand): boolean {
    return isGet(command) && this.#tiers.get(connection, command.calls[0][1]) !== undefined;
  }

  execute(connection: Connection, command: CacheCommand, route: number): void {
    checkDatabase(command, "cluster");
    const calls = this.#proxyCommands.withBodies(command.calls);
    const plan = planOf(calls ?? command.calls, this.options.backend);
    if (!calls) return this.#port.reply(connection, { values: command.calls.map(() => NO_SCRIPT) });
    if (plan.parts.length === 0) return this.#port.reply(connection, { values: this.#proxyCommands.answer(calls) });
    if (this.#keysSeen.size < MAX_KEYS_SEEN) for (const { keys } of plan.parts) this.#keysSeen.add(keys[0]);
    this.#proxies.accept(connection, route, plan);
  }

  run(task: string): void {
    const [kind, owner, detail] = parseTask(task);
    if (kind === "shard") this.nodes.get(Number(owner)).shard.run(detail);
    else if (kind.startsWith("tier")) this.#tiers.run(kind, owner, detail);
    else if (kind === "hop" || kind === "lost-copy") this.#proxies.run(kind, owner);
    else this.#manager.run(kind, Number(owner), detail);
  }

  describe(task: string): string {
    const [kind, owner, detail] = parseTask(task);
    if (kind === "shard") return `${this.nodes.get(Number(owner)).shard.describe(detail)} on node ${owner}`;
    if (kind.startsWith("tier")) return this.#tiers.describe(kind, owner, detail);
    if (kind === "hop" || kind === "lost-copy") return this.#proxies.describe(kind, owner);
    return this.#manager.describe(kind, Number(owner), detail);
  }

  disconnect(connection: Connection): void {
    this.#tiers.clear(connection);
    this.#proxies.disconnect(connection);
  }

  drop(key: Bytes, copy?: string): boolean {
    return this.nodes.all.some(({ number, shard }) => nodeName(number) === copy && shard.drop(key));
  }

  faults(): Fault[] {
    return [
      ...this.nodes.all.flatMap(({ shard }) => shard.faults()),
      ...this.#tiers.faults(),
      ...this.#proxies.faults(),
      ...this.#manager.faults(this.#keysSeen),
    ];
  }

  /** In the order in which a value spreads, so that the first to hold a stale one is its source. Idle copies are last. */
  entries(): CacheEntry[] {
    const [serving, idle]: CacheEntry[][] = [[], []];
    for (const node of this.nodes.all) {
      for (const entry of node.shard.entries((key) => this.#roleOf(node, key))) {
        const server = this.#manager.ring.owners(entry.key).find((number) => this.nodes.get(number).up);
        (server === node.number ? serving : idle).push(entry);
      }
    }
    return [...serving, ...this.#tiers.entries(), ...idle];
  }

  standing(key: Bytes, copy: string, route: number): Standing {
    const ownsIn = (ring: Ring): boolean => ring.owners(key).map(nodeName).includes(copy);
    return {
      up: !this.nodes.all.some(({ number, up }) => !up && nodeName(number) === copy),
      owner: ownsIn(this.#manager.ring),
      routed: ownsIn(this.#manager.views[route]),
    };
  }

  snapshot(): string {
    return JSON.stringify([
      this.nodes.save(),
      this.#manager.save(),
      this.#tiers.save(),
      this.#proxies.save(),
      this.#proxyCommands.save(),
      [...this.#keysSeen].sort(),
    ] satisfies Snapshot);
  }

  restore(snapshot: string): void {
    const [nodes, manager, tiers, flights, scripts, keysSeen] = JSON.parse(snapshot) as Snapshot;
    this.nodes.load(nodes);
    this.#manager.load(manager);
    this.#tiers.load(tiers);
    this.#proxies.load(flights);
    this.#proxyCommands.load(scripts);
    this.#keysSeen = new Set(keysSeen);
  }

  /** The upper tiers are left empty, as they hold only copies. */
  withKeys(base: string, donor: string, patterns: Bytes[]): string {
    const [own, , , , scripts] = JSON.parse(base) as Snapshot;
    const [donated, manager, , , , keysSeen] = JSON.parse(patterns.length > 0 ? donor : base) as Snapshot;
    const nodes = this.nodes.withKeys(own, donated, patterns);
    return JSON.stringify([nodes, manager, [], [], scripts, keysSeen] satisfies Snapshot);
  }

  #roleOf({ number, up }: Node, key: Bytes): string {
    const copy = this.#manager.ring.owners(key).indexOf(number);
    return !up ? " (down)" : copy < 0 ? " (not an owner)" : COPIES[copy];
  }

  #ringChanged(before: Ring): void {
    this.#proxies.ringChanged();
    if (!this.onRingChange) return;
    const moved = [...this.#keysSeen].filter((key) => before.owners(key)[0] !== this.#manager.ring.owners(key)[0]);
    this.onRingChange(this.#manager.ring.members, moved.length / Math.max(1, this.#keysSeen.size));
  }
}
