import { cached, interned, textOf } from "../intern.ts";
import type { Command, Push, Reply, StoreName } from "../messages.ts";
import { type Connection, type Delay, EPOCH_MS, type Fault, type Port, processOf, type Store } from "../store.ts";
import type { RowChange } from "../strategy.ts";

export type StoreInput =
  | { kind: "execute"; connection: Connection; command: Command; route: number }
  | { kind: "run"; task: string }
  | { kind: "disconnect"; connection: Connection }
  /** Disconnects all of a process's connections but those named. */
  | { kind: "drop"; process: string; except: Connection[] }
  | { kind: "commit"; server: number; changes: RowChange[] }
  /** Tells the database that something follows the primary's binlog. */
  | { kind: "follow" };

export function droppedBy({ process, except }: StoreInput & { kind: "drop" }, all: Iterable<Connection>): Connection[] {
  return [...all].filter((connection) => processOf(connection) === process && !except.includes(connection)).toSorted();
}

export type Arrival = { process: string; connection: Connection; store: StoreName } & (
  | { kind: "reply"; reply: Reply }
  | { kind: "push"; push: Push }
  | { kind: "block" }
);

export type Effect =
  | Arrival
  | { kind: "schedule"; key: string; delay: Delay; process?: string }
  | { kind: "cancel"; key: string }
  | { kind: "binlog"; server: number; changes: RowChange[] }
  | { kind: "follow" }
  /** Every connection to the store drops. */
  | { kind: "reset" }
  | Commit;

export interface Commit {
  kind: "commit";
  server: number;
  changes: RowChange[];
  connection: Connection | undefined;
  /** On the primary: the snapshot of its committed rows, just after this commit. */
  rows: string | undefined;
}

export interface Touch {
  key: string;
  access: Parameters<Port["touch"]>[1];
  copy?: string;
}

export interface Task {
  task: string;
  delay: Delay;
  lane?: string;
}

export interface StoreState {
  id: number;
  snapshot: string;
  tasks: Task[];
  faults: Fault[];
  /** Whether one of the tasks is the timeout of a blocked command. */
  isBlocking: boolean;
  edges: Map<StoreInput, StoreStep | Question>;
}

export interface StoreStep {
  state: StoreState;
  effects: Effect[];
  touches: Touch[];
  /** Whether the command that was executed, if any, still waits for its reply. */
  waiting: boolean;
  /** Whether the store now keeps something for that command's connection. */
  keepsSession: boolean;
}

/** The store read the clock (or the time left until `deadline`), so what follows depends on the answer. */
export interface Question {
  deadline: string | undefined;
  answers: Map<number, StoreStep | Question>;
}

export interface Clock {
  /** The time of day, or the time left until a deadline. */
  readClock(deadline: string | undefined): number;
}

/** For a step whose time makes no difference to the caller. */
export const STOPPED_CLOCK: Clock = { readClock: () => 0 };

export interface StoreFactory<S> {
  create(port: Port): S;
  /** For the database. */
  rows?(store: S): string;
  followed?(store: S): void;
  /** For the broker. */
  committed?(store: S, server: number, changes: RowChange[]): void;
}

/** The states of one store, interned, with each transition worked out once: SQL and Lua run only on a new edge. */
export class StoreGraph<S extends Store<never> = Store<never>> {
  readonly states: StoreState[] = [];
  readonly store: S;
  /** For each input, the keys or tables that it has touched in any state, and whether it has tried to change each. */
  readonly touched = new Map<StoreInput, Map<string, boolean>>();
  private readonly byText = new Map<string, StoreState>();
  private readonly inputs = new Map<string, StoreInput>();
  private readonly executions = new Map<string, Map<string, StoreInput>>();
  private readonly effects = new Map<string, Effect>();
  private readonly connections = new Set<Connection>();
  private readonly views = new Map<string, unknown>();
  /** The state that the real store is in. */
  private at?: StoreState;
  private run = {
    tasks: [] as Task[],
    effects: [] as Effect[],
    touches: [] as Touch[],
    process: undefined as string | undefined,
    clock: STOPPED_CLOCK,
  };

  constructor(
    readonly name: StoreName,
    private readonly factory: StoreFactory<S>,
  ) {
    this.store = factory.create(this.port());
    this.capture(this.run.tasks);
  }

  /** Edges are found by the identity of their input. */
  input<I extends StoreInput>(input: I): I {
    if (input.kind !== "execute") return interned(this.inputs, input) as I;
    const { command, connection, route } = input;
    const inputs = cached(this.executions, textOf(command), () => new Map<string, StoreInput>());
    this.connections.add(connection);
    return cached(inputs, `${connection} ${route}`, () => input) as I;
  }

  deadlineKey(task: string): string {
    return `${this.name} ${task}`;
  }

  step(state: StoreState, input: StoreInput, clock: Clock): StoreStep {
    let edge = state.edges.get(input);
    while (edge && "answers" in edge) edge = edge.answers.get(clock.readClock(edge.deadline));
    return edge ?? this.learn(state, input, clock);
  }

  /** Looks at the real store in some state. `look` must not change it. */
  inspect<T>(state: StoreState, look: (store: S) => T): T {
    if (this.at !== state) this.store.restore(state.snapshot);
    this.at = state;
    return look(this.store);
  }

  /** The same, remembered under a name for each state. */
  view<T>(state: StoreState, name: string, look: (store: S) => T): T {
    return cached(this.views, `${state.id} ${name}`, () => this.inspect(state, look)) as T;
  }

  /** The state, with no tasks, of a snapshot that `make` works out from this one. It may change the store. */
  derive(state: StoreState, name: string, make: (store: S) => string): StoreState {
    return this.view(state, name, (store) => this.adopt(make(store), []));
  }

  /** The interned form of a state that was written by other means than a transition. */
  adopt(snapshot: string, tasks: Task[]): StoreState {
    this.store.restore(snapshot);
    return this.capture(tasks);
  }

  private learn(state: StoreState, input: StoreInput, clock: Clock): StoreStep {
    let table: Map<StoreInput | number, StoreStep | Question> = state.edges;
    let key: StoreInput | number = input;
    const readClock: Clock["readClock"] = (deadline) => {
      table = (cached(table, key, () => ({ deadline, answers: new Map() })) as Question).answers;
      return (key = clock.readClock(deadline));
    };
    const tasks = state.tasks.filter(({ task }) => input.kind !== "run" || task !== input.task);
    const process = input.kind === "execute" ? processOf(input.connection) : undefined;
    const run = (this.run = { tasks, effects: [] as Effect[], touches: [], process, clock: { readClock } });
    this.inspect(state, (store) => {
      this.at = undefined;
      this.apply(store, input);
    });
    const waiting =
      input.kind === "execute" && !run.effects.some((it) => it.kind === "reply" && it.connection === input.connection);
    const next = this.capture(run.tasks);
    const keepsSession =
      input.kind === "execute" &&
      (waiting ||
        (this.store.keepsSession?.(input.connection, input.command as never) ??
          next.snapshot.includes(input.connection)));
    const step = { state: next, effects: run.effects, touches: run.touches, waiting, keepsSession };
    table.set(key, step);
    for (const { key: name, access } of run.touches) {
      const touched = cached(this.touched, input, () => new Map<string, boolean>());
      touched.set(name, touched.get(name) || access === "store" || access === "delete");
    }
    // Two commands that set the same TTL have met, even if neither touches the value.
    for (const effect of run.effects) {
      if (effect.kind === "schedule" && "expiresInMs" in effect.delay && !effect.delay.wakes)
        cached(this.touched, input, () => new Map<string, boolean>()).set(effect.key, true);
    }
    return step;
  }

  private apply(store: S, input: StoreInput): void {
    if (input.kind === "execute") store.execute(input.connection, input.command as never, input.route);
    else if (input.kind === "run") store.run(input.task);
    else if (input.kind === "disconnect") store.disconnect(input.connection);
    else if (input.kind === "commit") this.factory.committed?.(store, input.server, input.changes);
    else if (input.kind === "follow") this.factory.followed?.(store);
    else {
      for (const connection of droppedBy(input, this.connections)) store.disconnect(connection);
      store.forget?.(input.process);
    }
  }

  private capture(unsorted: Task[]): StoreState {
    const place = ({ lane, task }: Task): string => lane ?? task;
    const tasks = unsorted.toSorted((a, b) => (place(a) < place(b) ? -1 : place(a) > place(b) ? 1 : 0));
    const snapshot = this.store.snapshot();
    return (this.at = cached(this.byText, snapshot + JSON.stringify(tasks), () => {
      const isBlocking = tasks.some(({ delay }) => "wakes" in delay);
      const state = {
        id: this.states.length,
        snapshot,
        tasks,
        faults: this.store.faults(),
        isBlocking,
        edges: new Map(),
      };
      this.states.push(state);
      return state;
    }));
  }

  private port(): Port {
    const emit = (effect: Effect): void => void this.run.effects.push(interned(this.effects, effect));
    const to = (connection: Connection) => ({ process: processOf(connection), connection, store: this.name });
    const forget = (name: string): void => void (this.run.tasks = this.run.tasks.filter(({ task }) => task !== name));
    return {
      reply: (connection, reply) => emit({ kind: "reply", ...to(connection), reply }),
      block: (connection) => emit({ kind: "block", ...to(connection) }),
      push: (connection, push) => emit({ kind: "push", ...to(connection), push }),
      reset: () => emit({ kind: "reset" }),
      schedule: (task, delay, lane) => {
        forget(task);
        this.run.tasks.push({ task, delay, lane });
        emit({ kind: "schedule", key: this.deadlineKey(task), delay, process: this.run.process });
      },
      cancel: (task) => {
        forget(task);
        emit({ kind: "cancel", key: this.deadlineKey(task) });
      },
      commit: (server, changes, connection) =>
        emit({
          kind: "commit",
          server,
          changes,
          connection,
          rows: server === 0 ? this.factory.rows?.(this.store) : undefined,
        }),
      binlog: (server, changes) => emit({ kind: "binlog", server, changes }),
      follow: () => emit({ kind: "follow" }),
      touch: (key, access, copy) => void this.run.touches.push({ key, access, copy }),
      nowMs: () => EPOCH_MS + this.run.clock.readClock(undefined),
      remainingMs: (task) => this.run.clock.readClock(this.deadlineKey(task)),
    };
  }
}
