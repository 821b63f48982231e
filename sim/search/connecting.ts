/**
 * Finds out whether it matters that a request goes ahead of a connection which nothing waits for. Most code cannot tell,
 * as its driver holds the commands back, and then those connections need not be events.
 */
import { readFileSync } from "node:fs";
import { textOf } from "../intern.ts";
import { isFromStartUp, type Op, withoutNumbers } from "../memo/op.ts";
import type { Command, Request } from "../messages.ts";
import { Model, type System } from "../model/model.ts";
import { FIRST_STAGED_REQUEST } from "../process/types.ts";
import { isRead } from "../scenario.ts";
import { mayBeRejected } from "../world/faults.ts";
import type { State } from "../world/layout.ts";
import { opOf, type TimerMove } from "../world/move.ts";
import { stagedStart } from "../world/process-moves.ts";
import { initialState } from "../world/staging.ts";
import { dueMoves, nextUndisturbed, type Plain, UndisturbedRun } from "../world/undisturbed.ts";
import type { World } from "../world/world.ts";
import { testsReadiness } from "./readiness.ts";

const NO_REQUESTS = { name: "connecting", clients: [], reads: [], keys: 1, replicas: 0, faults: {} };
const REQUEST = FIRST_STAGED_REQUEST;

/** Early timers fire before anything is answered. In a failing run, Redis also rejects every command. */
const CONDITIONS = ["undisturbed", "early-timers", "failing"] as const;

/** A first request, and what it meets. */
interface Experiment {
  call: Request;
  start: Start;
  conditions: (typeof CONDITIONS)[number];
}

/** A world with no process in it. */
interface Start {
  world: World;
  state: State;
}

/** The start that is left once another process has made those reads. */
function startAfter(system: System, reads: Request[]): Start {
  const { world } = new Model({ ...system, invariants: {} }, NO_REQUESTS, { fuse: false });
  const run = new UndisturbedRun(world, initialState(world));
  run.stepper.editTime({ op: "enter", phase: "probing" });
  if (reads.length === 0) return run;
  run.boot(world.visitor, "outside");
  reads.forEach((read, at) => run.request(world.visitor, REQUEST + at, read, () => false));
  run.stepper.dismiss(world.visitor);
  return run;
}

/** The connections that are made only once nothing else can happen: all, none, or the one that is begun in that place. */
type Held = "all" | "none" | number;

const isConnecting = (op: Op | undefined): boolean => op?.kind === "timer" && op.connecting === true;

/** Whether a request may have led to the timer. A command that a driver has held back may not say whose it is. */
function isForRequest({ op, process }: TimerMove): boolean {
  return !op.immediate && !op.repeats && !op.upkeep && !(process.slot.role === "worker" && isFromStartUp(op));
}

/** The wire answers this itself if it is a connection's first command, so it may show in one order and not in another. */
const isInfo = (command: Command): boolean => command.store === "cache" && command.calls[0][0] === "info";

const textsOf = (ops: Op[]): string[] =>
  ops.flatMap((op) => (op.kind === "command" && !isInfo(op.command) ? textOf(op.command) : [])).toSorted();

/** A new process, and a new worker if the strategy has one, serve one request. */
class FirstRequest {
  private readonly run: UndisturbedRun;

  constructor(
    private readonly experiment: Experiment,
    private readonly held: Held,
  ) {
    const { world, state } = experiment.start;
    const { visitor } = world;
    const run = (this.run = new UndisturbedRun(world, state.slice()));
    const process = () => world.process(run.state, visitor.index);
    run.start(visitor, "connecting");
    for (const slot of world.slots) if (slot.role === "worker") run.start(slot, slot.name);
    this.advance("undisturbed", () => !process().history.ready, true);
    if (!process().history.ready) return;
    for (let move; (move = this.immediate());) run.stepper.make(move);
    run.stepper.make(stagedStart(process(), { kind: "request", request: REQUEST, call: experiment.call }));
    this.advance(experiment.conditions, () => process().history.open.length > 0, false);
  }

  /** How many connections were events. */
  get connections(): number {
    return this.opsOf().filter(isConnecting).length;
  }

  /** Whether a worker takes messages while it connects. Searches start such a worker early, unless it can tell. */
  get takesEarly(): boolean {
    const ops = this.opsOf("worker").filter(isFromStartUp);
    return ops.some(isConnecting) && ops.some((op) => op.kind === "command" && op.store === "broker");
  }

  /** Whether it sends the same commands as `usual`, ends in the same way, and waits for all that that one waits for. */
  follows(usual: FirstRequest): boolean {
    if (this.path !== usual.path) return false;
    const done = new Set(textsOf(this.done));
    const awaited = textsOf(usual.done.filter(({ owner }) => owner === REQUEST));
    return this.experiment.conditions !== "undisturbed" || awaited.every((text) => done.has(text));
  }

  private get path(): string {
    const endings = this.run.log.flatMap(({ reactions }) => reactions.flatMap((it) => it.endings));
    const sent = textsOf(this.opsOf("app"));
    // How often a retry is made depends on where its loop is cut, and how often a worker polls on when its work comes.
    const ofWorker = new Set(textsOf(this.opsOf("worker")).map(withoutNumbers).toSorted());
    return JSON.stringify([
      this.experiment.conditions === "undisturbed" ? sent : [...new Set(sent)],
      [...ofWorker],
      endings,
    ]);
  }

  /** The commands that took effect before the request ended. */
  private get done(): Op[] {
    const { log } = this.run;
    const end = log.findIndex(({ reactions }) => reactions.some(({ endings }) => endings.length > 0));
    return log.slice(0, end + 1).flatMap(({ move }) => (move.kind === "execute" ? move.op : []));
  }

  /** All that the processes have started, or those with that role. */
  private opsOf(role?: "app" | "worker"): Op[] {
    const reactions = this.run.log.flatMap((record) => record.reactions);
    return reactions.flatMap(({ identity, added }) => (!role || identity.role === role ? added : []));
  }

  /** Goes on for as long as the process waits, and unless it `stops` then, until no work is left. */
  private advance(conditions: Experiment["conditions"], isWaiting: () => boolean, stops: boolean): void {
    const { world, state, stepper } = this.run;
    while (!stops || isWaiting()) {
      const move =
        this.immediate() ??
        this.ordinary(conditions) ??
        nextUndisturbed(world, state, { isWaiting, isWork: () => false });
      if (!move) return;
      stepper.make(move);
    }
  }

  /** A connection that is not held, or a `setImmediate`. */
  private immediate(): Plain | undefined {
    const { held, run } = this;
    const heldOp = typeof held === "number" ? this.opsOf().filter(isConnecting)[held] : undefined;
    // A request that waited for a connection of its own would fall behind start-up's commands, which is another matter.
    const isOvertaken = () => this.opsOf("app").some((op) => op.kind === "command" && isFromStartUp(op));
    const isHeld = (op: Op): boolean =>
      op.owner === REQUEST ? op === heldOp && !isOvertaken() : isConnecting(op) && (held === "all" || op === heldOp);
    const { sleeps } = dueMoves(run.world, run.state);
    return sleeps.find((move) => move.kind === "timer" && !move.loop && move.op.immediate && !isHeld(move.op));
  }

  /**
   * The request goes ahead of what start-up has left. Redis answers it last, so that a command which it does not wait for
   * takes effect after its end in any run.
   */
  private ordinary(conditions: Experiment["conditions"]): Plain | undefined {
    const due = dueMoves(this.run.world, this.run.state);
    const [work, sleeps] = [due.work, due.sleeps].map((moves) => moves.filter(({ loop }) => !loop));
    const forRedis = work.filter((move) => move.kind === "execute").filter(({ op }) => op.store === "cache");
    const doomed = forRedis.find(({ op }) => mayBeRejected(op.command) && !isInfo(op.command));
    if (conditions === "failing" && doomed) return { ...doomed, kind: "reject", transition: undefined };
    const timer = sleeps.find((move) => move.kind === "timer" && isForRequest(move));
    if (conditions !== "undisturbed" && timer) return timer;
    const own = work.filter((move) => opOf(move)?.owner === REQUEST);
    const first = own.length > 0 ? own : work;
    return first.find((move) => forRedis.every((it) => it !== move)) ?? first[0];
  }
}

/**
 * Whether some request takes another path if connections are made only once nothing else can happen, or the code has a
 * test of readiness that may lie on a path which no lone request takes. Needs `synchronously`.
 */
export function seesConnecting(system: System, requests: Request[]): boolean {
  const late = { ...system, connectsLate: true };
  const [prompt, cold] = [startAfter(system, []), startAfter(late, [])];
  let warm: Start | undefined;
  let hasTest: boolean | undefined;
  return requests.some((call) => {
    const plain: Experiment = { call, start: cold, conditions: "undisturbed" };
    const { connections, takesEarly } = new FirstRequest(plain, "none");
    if (connections === 0) return false;
    if (!takesEarly && connections <= new FirstRequest({ ...plain, start: prompt }, "none").connections) return false;
    hasTest ??= (system.memo.program.sources ?? []).some((path) => testsReadiness(readFileSync(path, "utf8")));
    if (hasTest) return true;
    warm ??= startAfter(late, requests.filter(isRead));
    const experiments = [cold, warm].flatMap((start) => CONDITIONS.map((conditions) => ({ call, start, conditions })));
    const choices: Held[] = ["all", ...Array(connections).keys()];
    return experiments.some((experiment) => {
      const usual = new FirstRequest(experiment, "none");
      return choices.some((held) => !new FirstRequest(experiment, held).follows(usual));
    });
  });
}
