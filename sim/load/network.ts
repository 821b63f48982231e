import { present } from "../assert.ts";
import type { Command, DatabaseCommand, Input, Push, Reply, StoreName } from "../messages.ts";
import { isDataKey } from "../redis/data-keys.ts";
import { type Connection, type Port, processOf } from "../store.ts";
import type { RowChange } from "../strategy.ts";
import { type Disconnection, mayBeRejected, noticeOf, REJECTION } from "../world/faults.ts";
import type { World } from "../world/world.ts";
import type { Agenda } from "./agenda.ts";
import { type Arrival, background, type Cause } from "./call.ts";
import { Delays } from "./delays.ts";
import { Evictions } from "./evictions.ts";
import { Gate } from "./gate.ts";
import type { Load } from "./load.ts";
import type { Meter } from "./meter.ts";
import { pick, type Random, randomStream } from "./random.ts";
import { type Listener, Stores } from "./stores.ts";

/** What happens in a run, in order. Each is one of the search's moves. */
export type RunEvent =
  | { kind: "input"; process: string; input: Input }
  | { kind: "execute"; process: string; op: number; route: number; doom: Disconnection | undefined }
  | { kind: "reject"; process: string; op: number }
  | { kind: "disconnect"; process: string; op: number; how: Disconnection }
  | { kind: "close"; process: string; store: StoreName }
  | { kind: "task"; store: StoreName; task: string };

/** The process at the near end of a connection. */
export interface Peer {
  onReply(op: number, reply: Reply, cause: Cause): void;
  onPush(push: Push, cause: Cause): void;
}

/** Commands take effect in the order sent, one at a time, and replies and pushes arrive in the order made. */
export interface Link {
  readonly name: Connection;
  readonly store: StoreName;
  readonly peer: Peer;
  readonly waiting: Trip[];
  executing: Trip | undefined;
  lastArrivalMs: number;
  /** Once it is `broken`, whatever was on its way, in either direction, is lost. */
  state: "open" | "closing" | "broken";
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
  /** It has waited for a lock or for data, so its reply sets out afresh. */
  blocked: boolean;
  /** The reply that the client gets in place of the store's seeing the command. */
  refusal: Reply | undefined;
  /** How its connection fails, before it takes effect or in place of its reply. */
  cut: Disconnection | undefined;
  doom: Disconnection | undefined;
  gate: Gate | undefined;
  /** The last key that it stored, so that a second copy does not count as another write. */
  stored: string | undefined;
}

/** Not zero, so that time passes for a loop that polls a cache inside its process. */
export const IN_PROCESS_MS = 0.001;
const TIMED_OUT = {
  mysql: {
    code: "ER_QUERY_TIMEOUT",
    errno: 3024,
    sqlState: "HY000",
    message: "Query execution was interrupted, maximum statement execution time exceeded",
  },
  postgres: { code: "57014", errno: 0, sqlState: "57014", message: "canceling statement due to statement timeout" },
};

/** The connections between processes and stores, and the time that it takes to cross them. */
export class Network {
  readonly stores: Stores;
  readonly evictions: Evictions;
  /** How many of the next cache commands meet an outage. */
  outagesDue = 0;
  observe: ((event: RunEvent) => void) | undefined;
  /** Is called once the data has changed, when no store is at work. */
  onChange: (changes: RowChange[], by: Arrival | undefined) => void = () => {};
  readonly #agenda: Agenda;
  readonly #load: Load;
  readonly #meter: Meter;
  readonly #random: Random;
  readonly #delays: Delays;
  readonly #timedOut: Reply;
  readonly #isData: (key: string) => boolean;
  readonly #links = new Map<Connection, Link>();
  /** By server; the primary is 0. */
  readonly #gates: Gate[] = [];
  /** The command on whose behalf a store is working, and what that work has changed and doomed. */
  #current: Trip | undefined;
  #changes: [RowChange[], Arrival | undefined][] = [];
  #doomed: Trip[] = [];

  constructor(world: World, agenda: Agenda, load: Load, meter: Meter) {
    const { strategy } = world.memo.program;
    this.#agenda = agenda;
    this.#load = load;
    this.#meter = meter;
    this.#random = randomStream(load.seed, "network");
    this.#delays = new Delays(this.#random, load, agenda);
    this.#timedOut = { sqlError: TIMED_OUT[strategy.database ?? "mysql"] };
    this.#isData = isDataKey(strategy);
    this.stores = new Stores(world, agenda, (store) => this.#listener(store));
    this.evictions = new Evictions(this.stores.cache);
  }

  open(name: Connection, store: StoreName, peer: Peer): Link {
    const link: Link = {
      name,
      store,
      peer,
      waiting: [],
      executing: undefined,
      lastArrivalMs: 0,
      state: "open",
      route: 0,
    };
    this.#links.set(name, link);
    return link;
  }

  send(link: Link, op: number, command: Command, cause: Cause): void {
    if (link.state === "broken") return;
    const stays = command.store === "database" && command.held === "later";
    const route = stays
      ? link.route
      : (link.route = pick(this.#random, this.stores[link.store].routes(command as never)));
    const trip: Trip = {
      link,
      op,
      command,
      cause,
      route,
      due: false,
      replyMs: 0,
      blocked: false,
      refusal: undefined,
      cut: undefined,
      doom: undefined,
      gate: undefined,
      stored: undefined,
    };
    link.waiting.push(trip);
    if (command.store === "database") return this.#query(trip, command);
    if (command.store === "cache") {
      this.#meter.cacheCommands++;
      if (this.outagesDue > 0) {
        this.outagesDue--;
        this.#fail(trip, "outage");
      } else if (this.#load.failRate > 0 && this.#random() < this.#load.failRate) this.#fail(trip, "drop");
      if (this.stores.cache.answersInProcess?.(link.name, command)) return this.#travel(trip, IN_PROCESS_MS);
    }
    this.#travel(trip, this.#delays.roundTrip(link.store));
  }

  /** After a crash, some first part of what was sent still takes effect. */
  close(link: Link, crashed = false): void {
    if (link.state === "broken") return;
    if (crashed) for (const { gate } of link.waiting.splice(pick(this.#random, link.waiting.length + 1))) gate?.leave();
    link.state = "closing";
    this.#agenda.after(0, () => this.#pump(link));
  }

  /** Half of the faults come after the command has taken effect. Of the brief ones before, half are error replies. */
  #fail(trip: Trip, how: Disconnection): void {
    const draw = this.#random();
    if (draw < 0.5) trip.doom = how;
    else if (draw < 0.75 && how === "drop" && mayBeRejected(trip.command)) trip.refusal = REJECTION;
    else trip.cut = how;
  }

  #query(trip: Trip, { server, sql }: DatabaseCommand): void {
    const { replicas, dbConcurrency, dbTimeoutMs } = this.#load;
    const number = server === "replica" && replicas > 0 ? 1 + trip.route : 0;
    this.#meter.query(number === 0 ? "primary" : "replica");
    const travel = (): void => this.#travel(trip, this.#delays.roundTrip("database"));
    // The end of a transaction frees locks, for which the queries that fill the server may be waiting.
    if (dbConcurrency === undefined || /^\s*(commit|rollback)/i.test(sql)) return travel();
    const gate = (this.#gates[number] ??= new Gate(this.#agenda, dbConcurrency, dbTimeoutMs));
    const admit = (): void => {
      if (!trip.link.waiting.includes(trip)) return void this.#agenda.after(0, () => gate.leave());
      trip.gate = gate;
      travel();
    };
    gate.enter(admit, () => {
      this.#meter.timedOut++;
      trip.refusal = this.#timedOut;
      this.#travel(trip, 0);
    });
    this.#meter.waiting(gate.waiting);
  }

  #travel(trip: Trip, latencyMs: number): void {
    trip.replyMs = this.#agenda.nowMs + latencyMs;
    this.#agenda.after(this.#random() * latencyMs, () => {
      trip.due = true;
      this.#pump(trip.link);
    });
  }

  #pump(link: Link): void {
    while (!link.executing && link.waiting[0]?.due) this.#take(present(link.waiting.shift(), "a command that is due"));
    if (link.state !== "closing") return;
    // Redis drops a blocked command as soon as its client has gone.
    if (link.executing ? link.store === "cache" && link.executing.blocked : link.waiting.length === 0) {
      if (this.#links.has(link.name))
        this.observe?.({ kind: "close", process: processOf(link.name), store: link.store });
      this.#forget(link);
    }
  }

  #take(trip: Trip): void {
    const { link, op, command, route, refusal, cut, doom } = trip;
    link.executing = trip;
    if (cut) {
      this.observe?.({ kind: "disconnect", process: processOf(link.name), op, how: cut });
      this.#break(trip, cut);
    } else if (refusal) {
      this.observe?.({ kind: "reject", process: processOf(link.name), op });
      this.#answer(link, refusal);
    } else {
      this.observe?.({ kind: "execute", process: processOf(link.name), op, route, doom });
      this.#work(trip, () => this.stores[link.store].execute(link.name, command as never, route));
    }
  }

  #forget(link: Link): void {
    link.executing = undefined;
    link.waiting.length = 0;
    if (this.#links.delete(link.name)) this.#work(undefined, () => this.stores[link.store].disconnect(link.name));
  }

  #break({ link, cause }: Trip, how: Disconnection): void {
    link.state = "broken";
    this.#forget(link);
    this.#agenda.after(this.#delays.push(link.store), () => link.peer.onPush(noticeOf(how), cause));
  }

  /** A store cannot be called while it is at work, so what needs that comes afterwards. */
  #work(trip: Trip | undefined, step: () => void): void {
    this.#current = trip;
    step();
    this.#current = undefined;
    for (let change; (change = this.#changes.shift());) this.onChange(...change);
    for (let doomed; (doomed = this.#doomed.shift());) this.#break(doomed, present(doomed.doom, "a fault"));
  }

  #answer(link: Link, reply: Reply): void {
    const trip = present(link.executing, "a command behind each reply");
    const { op, cause, replyMs, blocked, gate } = trip;
    if (trip.doom) return void this.#doomed.push(trip);
    link.executing = undefined;
    this.#arrive(link, blocked ? this.#agenda.nowMs + this.#delays.lateReply(link.store) : replyMs, () => {
      gate?.leave();
      if (link.store === "database") {
        cause.sawDatabase = true;
        cause.lookingUp = false;
      }
      if (link.state !== "broken") link.peer.onReply(op, reply, cause);
    });
    if (link.state === "closing" || link.waiting[0]?.due) this.#agenda.after(0, () => this.#pump(link));
  }

  #arrive(link: Link, atMs: number, action: () => void): void {
    link.lastArrivalMs = this.#agenda.at(Math.max(atMs, link.lastArrivalMs), action).atMs;
  }

  #touch(...[key, access, copy]: Parameters<Port["touch"]>): void {
    if (this.#isData(key)) {
      if ((access === "store" || access === "delete") && this.#changes.length === 0)
        this.#changes.push([[], undefined]);
      return;
    }
    if (access === "store" && this.#load.evictionsPerSecond > 0) this.evictions.stored(key, copy);
    const trip = this.#current;
    if (!trip || trip.stored === key) return;
    if (access === "store") trip.stored = key;
    const scope = this.#load.topology.kind === "local" ? processOf(trip.link.name) : "";
    this.#meter.touch(scope + key, access, trip.cause);
  }

  #listener(store: StoreName): Listener {
    const agenda = this.#agenda;
    const linkOf = (connection: Connection): Link => present(this.#links.get(connection), "a link for each connection");
    return {
      reply: (connection, reply) => this.#answer(linkOf(connection), reply),
      block: (connection) => void (present(linkOf(connection).executing, "a command that blocks").blocked = true),
      push: (connection, push) => {
        const link = linkOf(connection);
        this.#arrive(link, agenda.nowMs + this.#delays.push(store), () => {
          if (link.state !== "broken") link.peer.onPush(push, background());
        });
      },
      commit: (server, changes, connection) => {
        if (server === 0) this.#changes.push([changes, this.#links.get(connection ?? "")?.executing?.cause.write]);
      },
      touch: store === "cache" ? (key, access, copy) => this.#touch(key, access, copy) : () => {},
      plan: (task, delay, lane) => {
        const trip = "within" in delay && delay.within === "round-trip" ? this.#current : undefined;
        const run = (): void => {
          this.observe?.({ kind: "task", store, task });
          this.#work(trip, () => this.stores[store].run(task));
        };
        return [this.#delays.task(delay, lane, Math.max(0, (trip?.replyMs ?? 0) - agenda.nowMs)), run];
      },
    };
  }
}
