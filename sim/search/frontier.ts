/** The orders in which an exhaustive search takes its states. In both, all that need n faults come before n + 1. */
import { present } from "../assert.ts";
import { cached } from "../intern.ts";
import { isOptional, type Move, NONE, waits } from "../world/move.ts";

export interface Frontier {
  readonly isEmpty: boolean;
  /** How many faults the states that are being taken need. */
  readonly faults: number;
  /** Every schedule without a fault and with up to this many stalls has been searched. It is -1 if none is known. */
  readonly stalls: number;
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

/** A state, and the actor whose move led to it. With NONE, any actor may move. */
type Visit = [id: number, actor: number];

/**
 * A stall is a switch away from an actor that could have gone on. Schedules with fewer come first, as in iterative
 * context bounding (Musuvathi and Qadeer, 2007), so a search that is cut short has still covered a class that can be
 * named, and the one in which most races lie. Within a bound it goes depth first, which lets a live process run on.
 */
export class FewestStalls implements Frontier {
  faults = 0;
  isRepeat = false;
  /** The visits that are left, by their number of faults and then of stalls. */
  private readonly visits: Visit[][][] = [];
  private left = 0;
  private level = 0;
  private current: Visit = [0, NONE];
  /** For each state that has been taken, the actors whose moves have been made. */
  private readonly done = new Map<number, number[]>();
  private readonly wider = new Map<number, number>();

  get isEmpty(): boolean {
    return this.left === 0;
  }

  get stalls(): number {
    return this.faults > 0 ? Infinity : this.level - 1;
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
    this.isRepeat = this.done.has(id);
    return this.isDone(this.current) ? undefined : id;
  }

  select(moves: Move[]): Move[] {
    const [id, actor] = this.current;
    const done = cached(this.done, id, () => []);
    const open = moves.filter((move) => !done.includes(move.actor));
    const own = open.filter((move) => move.actor === actor);
    if (own.length === open.length || !own.some(goesOn)) {
      this.done.set(id, EVERY_ACTOR);
      return open;
    }
    if (done.push(actor) === 1) this.push([id, NONE], this.faults, this.level + 1);
    return own;
  }

  private isDone([id, actor]: Visit): boolean {
    const done = this.done.get(id);
    return done === EVERY_ACTOR || done?.includes(actor) === true;
  }

  private push(visit: Visit, faults: number, level = this.level): void {
    ((this.visits[faults] ??= [])[level] ??= []).push(visit);
    this.left++;
  }
}

const EVERY_ACTOR: number[] = [];

/** Whether the actor has this to do with no need to wait. */
const goesOn = (move: Move): boolean => !isOptional(move) && !waits(move);
