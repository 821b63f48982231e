import { present } from "../assert.ts";
import type { Bytes, RedisValue } from "../messages.ts";
import { readable } from "../redis/answer.ts";
import { sortedByKey } from "../sorted.ts";
import type { Connection, Fault, Port } from "../store.ts";
import { Codes } from "./codes.ts";
import type { Manager } from "./manager.ts";
import { failed, type Nodes } from "./nodes.ts";
import { type ClusterOptions, hardenedBy, type Hardening } from "./options.ts";
import { isGet, merged, type Part, type Plan } from "./protocol.ts";
import { tagOf } from "./ring.ts";
import type { Outcome } from "./shard.ts";
import { taskName } from "./task.ts";
import { placeOf, proxyName, type Tiers } from "./tiers.ts";
import type { Usage } from "./usage.ts";

/**
 * A command in flight inside the cluster. Its one pending hop goes to a copy, or back through the tiers, or to its next
 * part.
 */
interface Flight {
  /** Null once the client has gone. The proxy still finishes what it began. */
  connection: Connection | null;
  /** Set to 0 once nothing that is left depends on it, so that the search does not tell such flights apart. */
  proxy: number;
  split?: string;
  /** The parts that are left, of which the first is under way. */
  parts: Part[];
  values: RedisValue[];
  next: "start" | "copy" | "fill";
  /** The nodes that the write has yet to reach. */
  copies: number[];
  /** A hardening has found it out of date: a fill after a write, or a copy after a later write or a new ring. */
  fenced: boolean;
}

export type SavedFlight = [
  id: string,
  connection: Connection | null,
  proxy: number,
  split: string | null,
  parts: number[],
  values: RedisValue[],
  next: Flight["next"],
  copies: number[],
  fenced: number,
];

export interface Components {
  port: Port;
  options: ClusterOptions;
  nodes: Nodes;
  manager: Manager;
  tiers: Tiers;
  usage: Usage;
}

const wrote = ({ touches }: Outcome): Bytes[] =>
  touches.filter(([, access]) => access === "store" || access === "delete").map(([key]) => key);

/** Carries commands. Looking in the tiers and the work of the first node are one step; each later hop is another. */
export class Proxies {
  readonly #cluster: Components;
  #flights = new Map<string, Flight>();
  readonly #parts = new Codes<Part>();

  constructor(cluster: Components) {
    this.#cluster = cluster;
  }

  accept(connection: Connection, proxy: number, { parts, split }: Plan): void {
    let id = connection;
    while (this.#flights.has(id)) id += "+";
    this.#start(id, { connection, proxy, split, parts, values: [], next: "start", copies: [], fenced: false });
  }

  run(kind: string, id: string): void {
    const flight = this.#flight(id);
    if (kind === "lost-copy") {
      // A hardened proxy sends the write again, so its hop stays pending.
      if (this.#has("both-copies")) return;
      this.#cluster.port.cancel(taskName("hop", id));
      flight.copies.shift();
    } else if (flight.next === "start") return this.#start(id, flight);
    else if (flight.next === "copy") this.#copy(flight);
    else if (!flight.fenced) this.#fill(flight, flight.values.at(-1) as Bytes, true);
    this.#proceed(id, flight, flight.copies.length > 0 ? "copy" : undefined);
  }

  describe(kind: string, id: string): string {
    const { proxy, parts, next, copies, fenced } = this.#flight(id);
    const name = next === "copy" ? "the proxy" : proxyName(proxy);
    const key = readable(parts[0].keys[0]);
    const command = `${parts[0].calls[0][0].toUpperCase()} ${key}`;
    if (kind === "lost-copy") return `${command} is lost on its way from ${name} to node ${copies[0]}`;
    if (next === "start") return `${name} goes on to ${command}`;
    if (next === "fill")
      return `${name} passes ${key} back, ${fenced ? "fenced out of" : "keeping it in"} the upper tiers`;
    if (fenced) return `it is too late to repeat ${command}, so ${name} deletes the key's copies`;
    const { up } = this.#cluster.nodes.get(copies[0]);
    return `${name} ${up ? "repeats" : "cannot repeat"} ${command} on node ${copies[0]}${up ? "" : ", which is down"}`;
  }

  disconnect(connection: Connection): void {
    for (const flight of this.#flights.values()) if (flight.connection === connection) flight.connection = null;
  }

  /** Under `fenced-tiers`, takes a key out of every upper tier, and out of the answers on their way to one. */
  recall(key: Bytes): void {
    if (!this.#has("fenced-tiers")) return;
    this.#cluster.tiers.dropEverywhere(key);
    for (const flight of this.#flights.values())
      flight.fenced ||= flight.next === "fill" && flight.parts[0].keys[0] === key;
  }

  ringChanged(): void {
    if (this.#has("ring-epochs")) for (const flight of this.#flights.values()) flight.fenced ||= flight.next === "copy";
  }

  faults(): Fault[] {
    const copying = sortedByKey(this.#flights).filter(([, { next }]) => next === "copy");
    return copying.map(([id]) => ({ budget: "lost-copy", task: taskName("lost-copy", id) }));
  }

  save(): SavedFlight[] {
    return sortedByKey(this.#flights).map(([id, { connection, proxy, split, parts, values, next, copies, fenced }]) => {
      const codes = parts.map((part) => this.#parts.encode(part));
      return [id, connection, proxy, split ?? null, codes, values, next, copies, Number(fenced)];
    });
  }

  load(saved: SavedFlight[]): void {
    this.#flights = new Map();
    for (const [id, connection, proxy, split, codes, values, next, copies, fenced] of saved) {
      const parts = codes.map((code) => this.#parts.decode(code));
      this.#flights.set(id, {
        connection,
        proxy,
        split: split ?? undefined,
        parts,
        values,
        next,
        copies,
        fenced: fenced === 1,
      });
    }
  }

  #flight(id: string): Flight {
    return present(this.#flights.get(id), "a command in flight for each hop");
  }

  #has(hardening: Hardening): boolean {
    return hardenedBy(this.#cluster.options, hardening);
  }

  #start(id: string, flight: Flight): void {
    const { options, nodes, manager, tiers, usage } = this.#cluster;
    const { connection, proxy } = flight;
    const [part] = flight.parts;
    const [key] = part.keys;
    if (isGet(part) && this.#answerFromTiers(flight, key)) return this.#proceed(id, flight);
    for (const written of part.writes ? part.keys : []) {
      if (connection !== null) tiers.drop(connection, written);
      tiers.drop(proxyName(proxy), written);
    }
    // The node refuses an old epoch, and the proxy tries again with the ring that comes with the refusal.
    if (this.#has("ring-epochs") && manager.views[proxy] !== manager.ring) manager.learn(proxy);
    const owners = manager.views[proxy].owners(key);
    const first = owners.findIndex((number) => nodes.get(number).up);
    const outcome =
      first < 0 ? failed(part, "ERR no node that holds this key is up") : this.#send(owners[first], part, first === 0);
    flight.values.push(...outcome.values);
    if (part.writes && first >= 0) for (const written of part.keys) this.#overtake(written, owners[first]);
    const [, access] = outcome.touches[0] ?? [];
    if (access === "hit" || access === "miss") usage.lookedUp("node", access === "hit");
    // A write that found the key and left it alone has nothing to repeat.
    const declined = access !== "miss" && !outcome.retimed && wrote(outcome).length === 0;
    flight.copies = part.writes && !declined ? owners.slice(first + 1) : [];
    const fills = isGet(part) && access === "hit" && typeof outcome.values[0] === "string";
    if (fills && options.clientSize + options.proxySize > 0 && !this.#beingWritten(key))
      this.#proceed(id, flight, "fill");
    else this.#proceed(id, flight, flight.copies.length > 0 ? "copy" : undefined);
  }

  /**
   * When the first owner is down, a write goes straight to a node that earlier writes have yet to reach. Those are
   * fenced.
   */
  #overtake(key: Bytes, node: number): void {
    if (!this.#has("both-copies")) return;
    for (const flight of this.#flights.values()) {
      flight.fenced ||= flight.next === "copy" && flight.copies.includes(node) && flight.parts[0].keys.includes(key);
    }
  }

  #answerFromTiers(flight: Flight, key: Bytes): boolean {
    const { port, tiers, usage } = this.#cluster;
    const { connection, proxy } = flight;
    let value = connection === null ? undefined : tiers.get(connection, key);
    usage.lookedUp("client", value !== undefined);
    const holder = connection === null || value === undefined ? proxyName(proxy) : connection;
    if (value === undefined) {
      value = tiers.get(holder, key);
      usage.lookedUp("proxy", value !== undefined);
      if (value === undefined) return false;
      this.#fill(flight, value, false);
    }
    port.touch(key, "hit", placeOf(holder));
    flight.values.push(value);
    return true;
  }

  #fill({ connection, proxy, parts }: Flight, value: Bytes, fromNode: boolean): void {
    const { tiers } = this.#cluster;
    const [key] = parts[0].keys;
    if (fromNode) tiers.fill(proxyName(proxy), key, value);
    if (connection !== null) tiers.fill(connection, key, value);
  }

  /** A copy that a write has yet to reach must not refill the tiers. */
  #beingWritten(key: Bytes): boolean {
    const writing = ({ next, parts }: Flight): boolean => next === "copy" && parts[0].keys.includes(key);
    return this.#has("fenced-tiers") && [...this.#flights.values()].some(writing);
  }

  #send(node: number, part: Part, isFirstCopy: boolean): Outcome {
    const outcome = this.#cluster.nodes.execute(node, part, isFirstCopy);
    this.#cluster.usage.served(node);
    for (const key of wrote(outcome)) this.recall(key);
    return outcome;
  }

  #copy(flight: Flight): void {
    const { nodes, manager } = this.#cluster;
    const [part] = flight.parts;
    const isUp = (number: number): boolean => nodes.get(number).up;
    if (flight.fenced) {
      // Repeating the write on the new owners could undo a later one. Deleting is always safe.
      const removal = { ...part, calls: [["del", ...part.keys]] };
      for (const owner of manager.ring.owners(part.keys[0]).filter(isUp)) this.#send(owner, removal, true);
      flight.copies = [];
    } else {
      const node = present(flight.copies.shift(), "a node for each copy");
      if (isUp(node)) this.#send(node, part, false);
    }
  }

  /** Without a `next` hop, the first part is done. */
  #proceed(id: string, flight: Flight, next?: Flight["next"]): void {
    const { port } = this.#cluster;
    if (next === undefined) {
      flight.parts.shift();
      flight.fenced = false;
    }
    if (flight.parts.length === 0) {
      this.#flights.delete(id);
      if (flight.connection !== null) port.reply(flight.connection, { values: merged(flight.split, flight.values) });
      return;
    }
    flight.next = next ?? "start";
    if (next === "copy" && flight.parts.length === 1) flight.proxy = 0;
    this.#flights.set(id, flight);
    const ordered = next === "copy" && this.#has("both-copies");
    port.schedule(
      taskName("hop", id),
      { within: "round-trip" },
      ordered ? `copy ${tagOf(flight.parts[0].keys[0])}` : undefined,
    );
  }
}
