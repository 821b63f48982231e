import type { CodePoint } from "./dependencies.ts";
import { movesOf } from "./fusion.ts";
import { faultsLeft, PROCESSES, type State, TIMELINE } from "./layout.ts";
import { common, isSleep, type Move, NONE, opOf, type SkipMove } from "./move.ts";
import { storeMovesOf } from "./store-moves.ts";
import { nextInTurn } from "./turns.ts";
import type { World } from "./world.ts";

/**
 * `open`: there is work to do. `overtime`: a loop past its bound is next, and its move is the only one.
 * `settled`: see the contract; faults and long timers may still follow. `stuck`: a request can never end.
 */
export type Status = "open" | "overtime" | "settled" | "stuck";

export interface Enabled {
  status: Status;
  moves: Move[];
  /** The requests have ended, and all that is left to do is waiting for a timer or an expiry. */
  resting: boolean;
  /** The moves of loops past their bound that could be made now, and are not among `moves`. */
  held: Move[] | undefined;
  /** Set if a loop's bound keeps any move from being listed. */
  cut: CodePoint | undefined;
}

/** What has been seen so far of the moves of one state. */
interface Tally extends Enabled {
  /** Whether anything is pending that a settled system may not have. */
  pending: boolean;
  /** When the first of that can move: -1 for work that needs no sleep, and Infinity if none can. */
  nextMs: number;
  /** The held move that is due first, or has the fewest laps behind it. */
  first: Move | undefined;
  firstRank: number;
}

/** Which moves may come next. Every search, replay and explanation is a way to choose among them. */
export function enabledMoves(world: World, state: State): Enabled {
  if (world.scenario.turns) return inTurn(world, state);
  const tally: Tally = {
    status: "open",
    moves: [],
    resting: false,
    held: undefined,
    cut: undefined,
    pending: false,
    nextMs: Infinity,
    first: undefined,
    firstRank: Infinity,
  };
  for (let place = PROCESSES; place < world.width; place++) {
    const { moves, deathsCut } = world.processMoves[state[place]] ?? movesOf(world, world.processes.all[state[place]]);
    if (deathsCut) tally.cut ??= { history: world.processes.all[state[place]].history };
    if (moves.length > 0) sift(world, state, moves, tally);
  }
  for (let place = 0; place < TIMELINE; place++) {
    const moves = storeMovesOf(world, state, place);
    if (moves.length > 0) sift(world, state, moves, tally);
  }

  const { first, firstRank, nextMs } = tally;
  const settling = world.timeline(state).phase === "settling";
  tally.resting = settling && nextMs >= 0 && firstRank >= 0;
  if (!tally.pending) tally.status = settling ? "settled" : "stuck";
  // Once the requests have ended, a loop keeps its own pace, so that a late tick cannot pass for a cure.
  else if (first && (settling ? nextMs >= 0 && firstRank <= nextMs : nextMs === Infinity)) {
    tally.held = tally.held?.filter((move) => move !== first);
    if (tally.moves.length > 0) tally.cut ??= pointOf(first);
    tally.status = "overtime";
    tally.moves = [first];
  }
  if (tally.held?.length) tally.cut ??= pointOf(tally.held[0]);
  return tally;
}

function sift(world: World, state: State, moves: Move[], tally: Tally): void {
  for (let index = 0; index < moves.length; index++) {
    const move = moves[index];
    const { budget, loop, twin, fire } = move;
    let feasible = twin === NONE || !world.process(state, twin).unstarted;
    if (budget !== NONE || move.kind === "crash") {
      if (budget !== NONE && faultsLeft(state, budget) === 0) continue;
      if (loop) tally.cut ??= pointOf(move);
      else if (feasible) tally.moves.push(move);
      continue;
    }
    if (loop === "spent") {
      tally.cut ??= pointOf(move);
      continue;
    }
    let dueMs = -1;
    let settling = false;
    if (fire || loop) {
      const timeline = world.timeline(state);
      settling = timeline.phase === "settling";
      if (fire && settling && (isSleep(move) || move.kind === "pause")) dueMs = timeline.dueMs(fire.key);
      if (fire) feasible &&= timeline.after(fire) !== null;
    }
    const long = dueMs > world.memo.settings.settleMs;
    if (!long) tally.pending = true;
    if (!feasible) continue;
    if (!loop) {
      tally.moves.push(move);
      if (!long && dueMs < tally.nextMs) tally.nextMs = dueMs;
    } else if (move.kind === "pause" || move.kind === "late-send") tally.cut ??= pointOf(move);
    else {
      (tally.held ??= []).push(move);
      const rank = settling ? dueMs : (opOf(move)?.lap ?? 0);
      if (!long && rank < tally.firstRank) [tally.first, tally.firstRank] = [move, rank];
    }
  }
}

function pointOf(move: Move): CodePoint | undefined {
  const history = "process" in move ? move.process.fields.history : undefined;
  return history && { history, op: opOf(move) };
}

function inTurn(world: World, state: State): Enabled {
  const move = nextInTurn(world, state);
  const busy = world.slots.some(({ index }) => world.process(state, index).busy);
  const status = move ? "open" : busy ? "stuck" : "settled";
  return { status, moves: move ? [move] : [], resting: false, held: undefined, cut: undefined };
}

/** The ways to skip ahead in a state. They are moves too, but costly ones, so a search asks for them. */
export function skipsOf({ held = [] }: Enabled): SkipMove[] {
  return held.flatMap((first): SkipMove[] => {
    if (first.loop === "upkeep" || !("process" in first) || !first.process.fields.history) return [];
    return [{ ...common(`${first.label}, and runs on`, first.actor), kind: "skip", first, process: first.process }];
  });
}
