/** The orders in which an exhaustive search takes its states. In both, all that need n faults come before n + 1. */
import { present } from "../assert.ts";
import { cached } from "../intern.ts";
import { NOBODY } from "../memo/op.ts";
import { isOptional, type Move, NONE, opOf, waits } from "../world/move.ts";

export interface Frontier {
  readonly isEmpty: boolean;
  /** How many faults the states that are being taken need. */
  readonly faults: number;
  /** Every schedule without a fault and with up to this many stalls has been searched. It is -1 if none is known. */
  readonly stalls: number;
  /** Whether it has yet to finish the schedules with all their faults and up to that many stalls. */
  isWithin(stalls: number): boolean;
  /** Notes that a move, or with none a start, has led to a state. */
  add(id: number, isNew: boolean, move?: Move): void;
  /** Notes that a state need not be searched, as a later one has all its moves. */
  replace(id: number, wider: number): void;
  /** The next state, unless that has been replaced. */
  take(): number | undefined;
  /** Whether the state that was taken last had been taken before. */
  readonly isRepeat: boolean;
  /** Those of that state's moves that are to be made now. */
  select(moves: Move[]): Move[];
}

/** What is behind the queue's cursor is dropped once it is this long. */
const COMPACT = 1 << 20;

/** The cheapest order, and the one in which zone inclusion leaves out the most. */
export class BreadthFirst implements Frontier {
  faults = 0;
  readonly stalls = -1;
  readonly isRepeat = false;
  private queue: number[] = [];
  private cursor = 0;
  private withMoreFaults: number[] = [];
  private readonly replaced = new Set<number>();

  get isEmpty(): boolean {
    return this.cursor === this.queue.length && this.withMoreFaults.length === 0;
  }

  isWithin(): boolean {
    return true;
  }

  add(id: number, isNew: boolean, move?: Move): void {
    if (isNew) (move && move.budget !== NONE ? this.withMoreFaults : this.queue).push(id);
  }

  replace(id: number): void {
    this.replaced.add(id);
  }

  take(): number | undefined {
    if (this.cursor === this.queue.length)
      [this.queue, this.withMoreFaults, this.cursor, this.faults] = [this.withMoreFaults, [], 0, this.faults + 1];
    else if (this.cursor > COMPACT) [this.queue, this.cursor] = [this.queue.slice(this.cursor), 0];
    const id = this.queue[this.cursor++];
    return this.replaced.size > 0 && this.replaced.delete(id) ? undefined : id;
  }

  select(moves: Move[]): Move[] {
    return moves;
  }
}

/** A state, and the actor whose move led to it. */
type Visit = [id: number, actor: number];
/** In place of an actor, for the visit that makes a state's moves which need a stall. */
const STALLING = -2;

/**
 * In a stall, an actor that could go on waits for another, or for a timer. Schedules with fewer come first, as in
 * iterative context bounding (Musuvathi and Qadeer, 2007), so a search that is cut short has still covered a class that
 * can be named, and the one in which most races lie. Within a bound it goes depth first, so a live process can run on.
 */
export class FewestStalls implements Frontier {
  faults = 0;
  isRepeat = false;
  /** The visits that are left, by their number of faults and then of stalls. */
  private readonly visits: Visit[][][] = [];
  private left = 0;
  private level = 0;
  private current: Visit = [0, NONE];
  /** For each state that has been taken, the actors that it was visited for, and the moves that are left. */
  private readonly taken = new Map<number, { actors: number[]; unmade: number[] }>();
  private readonly wider = new Map<number, number>();

  get isEmpty(): boolean {
    return this.left === 0;
  }

  get stalls(): number {
    return this.faults > 0 ? Infinity : this.level - 1;
  }

  isWithin(stalls: number): boolean {
    return this.level <= stalls || this.visits.length > this.faults + 1;
  }

  add(id: number, _isNew: boolean, move?: Move): void {
    const visit: Visit = [id, move?.actor ?? NONE];
    if (!this.isDone(visit)) this.push(visit, this.faults + Number(move !== undefined && move.budget !== NONE));
  }

  replace(id: number, wider: number): void {
    this.wider.set(id, wider);
  }

  take(): number | undefined {
    while (!this.visits[this.faults]?.[this.level]?.length) {
      if (++this.level >= (this.visits[this.faults]?.length ?? 0)) [this.faults, this.level] = [this.faults + 1, 0];
    }
    let [id, actor] = present(this.visits[this.faults][this.level].pop(), "a visit on the level");
    this.left--;
    for (let wider; (wider = this.wider.get(id)) !== undefined;) id = wider;
    this.current = [id, actor];
    this.isRepeat = this.taken.has(id);
    return this.isDone(this.current) ? undefined : id;
  }

  select(moves: Move[]): Move[] {
    const [id, actor] = this.current;
    const state = cached(this.taken, id, () => ({ actors: [], unmade: [...moves.keys()] }));
    const isDue = actor === STALLING ? () => true : needingNoStall(moves, actor);
    const due = state.unmade.map((at) => moves[at]).filter(isDue);
    state.unmade = state.unmade.filter((at) => !isDue(moves[at]));
    if (state.actors.push(actor) === 1 && state.unmade.length > 0)
      this.push([id, STALLING], this.faults, this.level + 1);
    return due;
  }

  private isDone([id, actor]: Visit): boolean {
    const state = this.taken.get(id);
    return state !== undefined && (state.unmade.length === 0 || state.actors.includes(actor));
  }

  private push(visit: Visit, faults: number, level = this.level): void {
    ((this.visits[faults] ??= [])[level] ??= []).push(visit);
    this.left++;
  }
}

/** A request that has yet to start loses nothing by waiting, and one that sleeps and retries overtakes nobody anew. */
function needingNoStall(moves: Move[], actor: number): (move: Move) => boolean {
  const isPrompt = (move: Move): boolean => !waits(move) && move.kind !== "skip";
  const running = moves.filter((move) => isPrompt(move) && !isOptional(move) && move.kind !== "start" && !move.after);
  if (running.some((move) => move.actor === actor)) return (move) => move.actor === actor && isPrompt(move);
  const retries = (move: Move): boolean =>
    move.actor === actor && "process" in move && move.process.history.open.includes(opOf(move)?.owner ?? NOBODY);
  return running.length > 0 ? (move) => isPrompt(move) || retries(move) : () => true;
}
