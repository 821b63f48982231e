import type { Bytes } from "../messages.ts";
import { readable } from "../redis/answer.ts";
import type { Fault, Port } from "../store.ts";
import type { Node, Nodes } from "./nodes.ts";
import { type ClusterFault, type ClusterOptions, hardenedBy } from "./options.ts";
import { type Ring, Rings, tagOf } from "./ring.ts";
import { taskName } from "./task.ts";
import { proxyName } from "./tiers.ts";

export type SavedManager = [running: number, ring: number, views: number[]];

/** The manager's messages take as long as a queue's. */
const NOTICE = { within: "queue" } as const;

const fault = (budget: ClusterFault, node?: number, kind: string = budget): Fault => ({
  budget,
  task: taskName(kind, node),
});

/**
 * Nodes that join, leave, fail and return; the manager that makes rings of them; and the ring that each proxy last
 * learned.
 */
export class Manager {
  ring: Ring;
  /** By proxy. */
  views: Ring[];
  #running = true;
  readonly #port: Port;
  readonly #options: ClusterOptions;
  readonly #nodes: Nodes;
  readonly #rings: Rings;
  readonly #onChange: (before: Ring) => void;

  constructor(port: Port, options: ClusterOptions, nodes: Nodes, onChange: (before: Ring) => void) {
    this.#port = port;
    this.#options = options;
    this.#nodes = nodes;
    this.#onChange = onChange;
    this.#rings = new Rings(options);
    this.ring = this.#rings.of(nodes.all);
    this.views = Array.from({ length: options.proxies }, () => this.ring);
  }

  /** A proxy takes the current ring. */
  learn(proxy: number): void {
    this.views[proxy] = this.ring;
    this.#port.cancel(taskName("learn", proxy));
  }

  run(kind: string, subject: number, pin: Bytes): void {
    if (kind === "learn") this.views[subject] = this.ring;
    else if (kind === "monitor") this.#reconcile(this.#nodes.get(subject));
    else if (kind === "manager-stop" || kind === "manager-start") {
      this.#running = kind === "manager-start";
      for (const node of this.#nodes.all) this.#watch(node);
      this.#announce();
    } else if (kind === "node-add" || kind === "node-remove") {
      if (!this.#nodes.has(subject)) this.#nodes.add(subject, pin || null);
      const node = this.#nodes.get(subject);
      node.wanted = kind === "node-add";
      this.#reconcile(node);
      this.#watch(node);
    } else {
      const node = this.#nodes.get(subject);
      node.up = kind !== "node-down";
      if (kind === "node-restart" || (node.up && hardenedBy(this.#options, "flush-on-rejoin"))) node.shard.clear();
      this.#watch(node);
    }
  }

  describe(kind: string, subject: number, pin: Bytes): string {
    const node = `node ${subject}`;
    const flushes = hardenedBy(this.#options, "flush-on-rejoin");
    const texts: Record<string, () => string> = {
      learn: () => `${proxyName(subject)} learns the ring of nodes ${this.ring.members.join(", ") || "(none)"}`,
      monitor: () =>
        `the manager ${this.#nodes.get(subject).up ? `puts ${node} back in` : `takes ${node} out of`} the ring`,
      "manager-stop": () => "the manager stops",
      "manager-start": () => "the manager starts",
      "node-add": () =>
        `${node} is added${this.#nodes.has(subject) ? " again" : ""}${pin && ` and takes over ${readable(pin)}`}`,
      "node-remove": () => `${node} is removed`,
      "node-down": () => `${node} goes down`,
      "node-return": () => `${node} returns ${flushes ? "and flushes" : "with"} its data`,
      "node-restart": () => `${node} returns empty`,
    };
    return texts[kind]();
  }

  /** `keys` are those in use. */
  faults(keys: Iterable<Bytes>): Fault[] {
    const { all } = this.#nodes;
    const outages = all.flatMap(({ number, up }) =>
      up ? [fault("node-down", number)] : [fault("node-return", number), fault("node-return", number, "node-restart")],
    );
    if (!this.#running) return [...outages, fault("manager-start")];
    const { members } = this.ring;
    const removed = all.filter(({ wanted, up }) => up && !wanted).map(({ number }) => number);
    return [
      ...outages,
      ...this.#additions(keys),
      ...removed.map((number) => fault("node-add", number)),
      ...(members.length > 1 ? members : []).map((number) => fault("node-remove", number)),
      fault("manager-stop"),
    ];
  }

  save(): SavedManager {
    return [Number(this.#running), this.ring.id, this.views.map(({ id }) => id)];
  }

  load([running, ring, views]: SavedManager): void {
    this.#running = running === 1;
    this.ring = this.#rings.all[ring];
    this.views = views.map((view) => this.#rings.all[view]);
  }

  /** Whether the ring has yet to gain or lose this node. */
  #misplaced({ number, up, wanted }: Node): boolean {
    return (up && wanted) !== this.ring.members.includes(number);
  }

  #watch(node: Node): void {
    const task = taskName("monitor", node.number);
    if (this.#running && this.#misplaced(node)) this.#port.schedule(task, NOTICE);
    else this.#port.cancel(task);
  }

  #announce(): void {
    this.views.forEach((view, proxy) => {
      if (this.#running && view !== this.ring) this.#port.schedule(taskName("learn", proxy), NOTICE);
      else this.#port.cancel(taskName("learn", proxy));
    });
  }

  #reconcile({ number, up, wanted, shard }: Node): void {
    if (up && wanted && hardenedBy(this.#options, "flush-on-rejoin")) shard.clear();
    const before = this.ring;
    const others = before.members.filter((member) => member !== number);
    this.ring = this.#ringOf(up && wanted ? [...others, number] : others);
    this.#announce();
    if (hardenedBy(this.#options, "drop-moved-keys")) {
      for (const node of this.#nodes.all.filter((it) => it.up)) {
        const stays = (key: Bytes): boolean => [before, this.ring].every((it) => it.owners(key).includes(node.number));
        for (const key of node.shard.keys()) if (!stays(key)) node.shard.drop(key);
      }
    }
    this.#onChange(before);
  }

  #ringOf(members: readonly number[]): Ring {
    return this.#rings.of(members.map((number) => this.#nodes.get(number)));
  }

  /**
   * The ways to add a new node. It could own any key, so besides taking its own points it may be pinned to each key in
   * use.
   */
  #additions(inUse: Iterable<Bytes>): Fault[] {
    const number = this.#nodes.all.length + 1;
    const members = this.ring.members.map((member) => this.#nodes.get(member));
    const natural = this.#rings.of([...members, { number, pin: null }]);
    const missed =
      this.#options.placement === "ring" ? [...inUse].filter((key) => natural.owners(key)[0] !== number) : [];
    const pins = [...new Set(missed.map(tagOf))].sort();
    return ["", ...pins].map((pin) => ({ budget: "node-add", task: taskName("node-add", number, pin) }));
  }
}
