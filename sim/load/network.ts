import assert from "node:assert";
import { Broker } from "../broker/broker.ts";
import { cached } from "../intern.ts";
import type { Command, DatabaseCommand, Push, Reply, StoreName } from "../messages.ts";
import { createDatabase, type Database } from "../database.ts";
import { type Connection, type Delay, EPOCH_MS, type Port, processOf, type Store } from "../store.ts";
import type { Program } from "../process/types.ts";
import type { RowChange } from "../strategy.ts";
import { type Cache, createCache } from "../topology/topology.ts";
import type { Action, Agenda } from "./agenda.ts";
import { Evictions } from "./evictions.ts";
import { Freshness } from "./freshness.ts";
import { Gate } from "./gate.ts";
import type { Load } from "./load.ts";
import { type Cause, Meter } from "./meter.ts";
import { lagSampler, pick, type Random, randomStream, sampler } from "./random.ts";
import { Tasks } from "./tasks.ts";

/** The process at the near end of a connection. */
export interface Peer {
  onReply(op: number, reply: Reply, cause: Cause): ReturnType<Action>;
  onPush(push: Push): ReturnType<Action>;
}

/** Commands take effect in the order sent, one at a time, and replies and pushes arrive in the order made. */
export interface Link {
  readonly name: Connection;
  readonly store: StoreName;
  readonly peer: Peer;
  readonly waiting: Trip[];
  executing: Trip | undefined;
  lastArrivalMs: number;
  closing: boolean;
  /** That of its last command. */
  route: number;
}

/** One command's round trip. */
interface Trip {
  readonly link: Link;
  readonly op: number;
  readonly command: Command;
  readonly cause: Cause;
  readonly route: number;
  /** It has reached the store. */
  due: boolean;
  replyMs: number;
  /** It has waited for a lock, so its reply sets out afresh. */
  blocked: boolean;
  /** The reply that the client gets whatever the store says, and whether the store never sees the command. */
  failure: Reply | undefined;
  lost: boolean;
  gate: Gate | undefined;
  /** The last key that it stored, so that a second copy does not count as another write. */
  stored: string | undefined;
}

/** Not zero, so that time passes for a loop that polls a cache inside its process. */
export const IN_PROCESS_MS = 0.001;
const CONNECTION_LOST: Reply = { failure: "Connection is closed." };
const TIMED_OUT: Reply = {
  sqlError: {
    code: "ER_QUERY_TIMEOUT",
    errno: 3024,
    sqlState: "HY000",
    message: "Query execution was interrupted, maximum statement execution time exceeded",
  },
};

/** The stores, and the time that it takes to reach them. */
export class Network {
  readonly cache: Cache;
  readonly database: Database;
  readonly meter: Meter;
  readonly evictions: Evictions;
  readonly #agenda: Agenda;
  readonly #load: Load;
  readonly #random: Random;
  readonly #stores: Record<StoreName, Store>;
  readonly #latency: Record<StoreName | "queue", () => number>;
  /** By the lane of a replica's commits. */
  readonly #lags = new Map<string | undefined, (nowMs: number) => number>();
  readonly freshness: Freshness;
  readonly #links = new Map<Connection, Link>();
  /** By server; the primary is 0. */
  readonly #gates: Gate[] = [];
  /** The command on whose behalf a store is working. */
  #current: Trip | undefined;
  #commits: RowChange[] = [];

  constructor(agenda: Agenda, load: Load, program: Program) {
    const { keys, replicas, latency } = load;
    this.#agenda = agenda;
    this.#load = load;
    const random = (this.#random = randomStream(load.seed, "network"));
    const [cache, database, queue] = [latency.cache, latency.database, latency.queue].map((it) => sampler(random, it));
    this.#latency = { cache, database, broker: queue, queue };
    this.cache = createCache(this.#port("cache"), load.topology);
    this.evictions = new Evictions(this.cache);
    this.database = createDatabase(this.#port("database"), program, { keys, replicas });
    this.#stores = { cache: this.cache, database: this.database, broker: new Broker(this.#port("broker"), replicas) };
    this.freshness = new Freshness((id) => this.database.truth(0, id));
    this.meter = new Meter(agenda, load, this.freshness);
  }

  open(name: Connection, store: StoreName, peer: Peer): Link {
    const link: Link = {
      name,
      store,
      peer,
      waiting: [],
      executing: undefined,
      lastArrivalMs: 0,
      closing: false,
      route: 0,
    };
    this.#links.set(name, link);
    return link;
  }

  send(link: Link, op: number, command: Command, cause: Cause): void {
    const stays = command.store === "database" && command.held === "later";
    const route = stays ? link.route : (link.route = pick(this.#random, this.#stores[link.store].routes(command)));
    const trip: Trip = {
      link,
      op,
      command,
      cause,
      route,
      due: false,
      replyMs: 0,
      blocked: false,
      failure: undefined,
      lost: false,
      gate: undefined,
      stored: undefined,
    };
    link.waiting.push(trip);
    if (command.store === "database") return this.#query(trip, command);
    if (command.store === "cache") {
      this.meter.cacheCommands++;
      if (this.#load.failRate > 0 && this.#random() < this.#load.failRate) {
        trip.failure = CONNECTION_LOST;
        trip.lost = this.#random() < 0.5;
      }
      if (this.cache.answersInProcess?.(link.name, command)) return this.#travel(trip, IN_PROCESS_MS);
    }
    this.#travel(trip, this.#latency[link.store]());
  }

  /** After a crash, some first part of what was sent still takes effect. */
  close(link: Link, crashed = false): void {
    const survivors = crashed ? pick(this.#random, link.waiting.length + 1) : Infinity;
    for (const trip of link.waiting.slice(survivors)) trip.lost = true;
    link.closing = true;
    this.#pump(link);
  }

  #query(trip: Trip, { server, sql }: DatabaseCommand): void {
    const { replicas, dbConcurrency, dbTimeoutMs } = this.#load;
    const number = server === "replica" && replicas > 0 ? 1 + trip.route : 0;
    this.meter.query(number === 0 ? "primary" : "replica");
    const travel = (): void => this.#travel(trip, this.#latency.database());
    // The end of a transaction frees locks, for which the queries that fill the server may be waiting.
    if (dbConcurrency === undefined || /^\s*(commit|rollback)/i.test(sql)) return travel();
    const gate = (this.#gates[number] ??= new Gate(this.#agenda, dbConcurrency, dbTimeoutMs));
    const admit = (): void => {
      trip.gate = gate;
      travel();
    };
    gate.enter(admit, () => {
      this.meter.timedOut++;
      trip.failure = TIMED_OUT;
      trip.lost = true;
      this.#travel(trip, 0);
    });
    this.meter.waiting(gate.waiting);
  }

  #travel(trip: Trip, latencyMs: number): void {
    trip.replyMs = this.#agenda.nowMs + latencyMs;
    this.#agenda.after(this.#random() * latencyMs, () => {
      trip.due = true;
      this.#pump(trip.link);
    });
  }

  #pump(link: Link): void {
    const store = this.#stores[link.store];
    while (!link.executing && link.waiting[0]?.due) {
      const trip = (link.executing = link.waiting.shift()!);
      if (trip.lost) this.#answer(link, CONNECTION_LOST);
      else this.#work(trip, () => store.execute(link.name, trip.command, trip.route));
    }
    if (link.closing && !link.executing && link.waiting.length === 0 && this.#links.delete(link.name)) {
      this.#work(undefined, () => store.disconnect(link.name));
    }
  }

  /** A store cannot be asked for a row while it is at work, so its commits are looked at afterwards. */
  #work(trip: Trip | undefined, step: () => void): void {
    this.#current = trip;
    step();
    if (this.#commits.length > 0)
      this.freshness.committed(this.#commits.splice(0), trip?.cause.write, this.#agenda.nowMs);
  }

  #answer(link: Link, reply: Reply): void {
    const { op, cause, failure, replyMs, blocked, gate } = link.executing!;
    link.executing = undefined;
    const atMs = blocked ? this.#agenda.nowMs + this.#random() * this.#latency[link.store]() : replyMs;
    this.#arrive(link, Math.max(atMs, this.#agenda.nowMs), () => {
      gate?.leave();
      if (link.store === "database") {
        cause.sawDatabase = true;
        cause.lookingUp = false;
      }
      return link.peer.onReply(op, failure ?? reply, cause);
    });
    if (link.closing || link.waiting[0]?.due) this.#agenda.after(0, () => this.#pump(link));
  }

  #arrive(link: Link, atMs: number, action: Action): void {
    link.lastArrivalMs = this.#agenda.at(Math.max(atMs, link.lastArrivalMs), action).atMs;
  }

  #delayMs(delay: Delay, lane: string | undefined): number {
    if ("expiresInMs" in delay) return delay.expiresInMs;
    if (delay.within === "lag")
      return cached(this.#lags, lane, () => lagSampler(this.#random, this.#load.latency.lag))(this.#agenda.nowMs);
    assert(delay.within !== "failover", "A load has no failovers");
    if (delay.within !== "round-trip") return this.#latency[delay.within]();
    return this.#random() * Math.max(0, (this.#current?.replyMs ?? 0) - this.#agenda.nowMs);
  }

  #port(name: StoreName): Port {
    const agenda = this.#agenda;
    const tasks = new Tasks(agenda);
    return {
      reply: (connection, reply) => this.#answer(this.#links.get(connection)!, reply),
      block: (connection) => void (this.#links.get(connection)!.executing!.blocked = true),
      push: (connection, push) => {
        const link = this.#links.get(connection)!;
        // A delivery from the broker has already taken its time as a task.
        const delayMs = name === "cache" ? this.#random() * this.#latency.cache() : 0;
        this.#arrive(link, agenda.nowMs + delayMs, () => link.peer.onPush(push));
      },
      reset: () => assert.fail("A load has no failovers"),
      schedule: (task, delay, lane) => {
        const trip = "within" in delay && delay.within === "round-trip" ? this.#current : undefined;
        tasks.schedule(task, this.#delayMs(delay, lane), lane, () =>
          this.#work(trip, () => this.#stores[name].run(task)),
        );
      },
      cancel: (task) => tasks.cancel(task),
      commit: (server, changes) => {
        if (server === 0) this.#commits.push(...changes);
      },
      binlog: (server, changes) => (this.#stores.broker as Broker).committed(server, changes),
      follow: () => this.database.follow(),
      touch: (key, access, copy) => {
        if (name !== "cache") return;
        if (access === "store" && this.#load.evictionsPerSecond > 0) this.evictions.stored(key, copy);
        const trip = this.#current;
        if (!trip || trip.stored === key) return;
        if (access === "store") trip.stored = key;
        const scope = this.#load.topology.kind === "local" ? processOf(trip.link.name) : "";
        this.meter.touch(scope + key, access, trip.cause);
      },
      nowMs: () => EPOCH_MS + Math.floor(agenda.nowMs),
      remainingMs: (task) => tasks.remainingMs(task),
    };
  }
}
