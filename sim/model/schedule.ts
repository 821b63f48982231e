import type { Witness } from "../result.ts";
import { checkOf, goalOf, type Violation } from "../violation.ts";
import { type Enabled, enabledMoves, skipsOf } from "../world/enabled.ts";
import { DATABASE, type State } from "../world/layout.ts";
import { isOptional, isSleep, type Move } from "../world/move.ts";
import { applyMove } from "../world/next.ts";
import type { MoveRecord } from "../world/step.ts";
import type { Model } from "./model.ts";

const DRIFT = / \(clock \+(\d+) ms\)$/;

/** An entry of a schedule: a move's label, and how far the clock jumps for it. A loop in overtime needs none. */
export function entriesOf({ label, loop }: Move, driftMs = 0): string[] {
  return loop ? [] : [driftMs === 0 ? label : `${label} (clock +${driftMs} ms)`];
}

export interface Played {
  /** The moves that were really made, the others that were enabled at each, and their entries. */
  moves: Move[];
  choices: Move[][];
  schedule: string[];
  violation?: Violation;
  /** Where the violation showed, or the run ended. */
  state: State;
  /** What warmed the start, what happened up to `state`, and what would follow until the system settled. */
  warming: MoveRecord[];
  records: MoveRecord[];
  aftermath: MoveRecord[];
}

/** Takes the earliest entry of a schedule that is enabled, so that an edited schedule or strategy still gives a run. */
class Follower {
  private readonly entries: { label: string; driftMs: number }[];
  private actor = -1;

  constructor(schedule: string[]) {
    this.entries = schedule.map((entry) => ({
      label: entry.replace(DRIFT, ""),
      driftMs: Number(DRIFT.exec(entry)?.[1] ?? 0),
    }));
  }

  next(enabled: Enabled): { move: Move; driftMs: number } | undefined {
    const { entries } = this;
    const moves = [...enabled.moves.filter(({ loop }) => !loop), ...skipsOf(enabled)];
    const at = entries.findIndex(({ label }) => moves.some((move) => move.label === label));
    // What the schedule does not mention, and the next entry may be waiting for, comes first.
    const prompt =
      at === 0 ? undefined : moves.find((move) => isPrompt(move) && entries.every(({ label }) => label !== move.label));
    const [entry] = at < 0 || prompt ? [] : entries.splice(at, 1);
    const move = prompt ?? (entry ? moves.find(({ label }) => label === entry.label) : this.carryOn(enabled));
    if (move && !move.loop && !prompt) this.actor = move.actor;
    return move && { move, driftMs: entry?.driftMs ?? 0 };
  }

  /** Where no entry is enabled, the run goes on without faults. */
  private carryOn({ status, moves }: Enabled): Move | undefined {
    const ordinary = status === "settled" ? [] : moves.filter((move) => !isOptional(move));
    const own = ordinary.filter(({ actor }) => actor === this.actor);
    return (
      own.find((move) => !isSleep(move)) ?? own[0] ?? ordinary.find(({ kind }) => kind !== "expire") ?? ordinary[0]
    );
  }
}

/** The rest of something that is under way: a connection being made, or a commit that is already in the binlog. */
function isPrompt(move: Move): boolean {
  if (move.kind === "timer") return move.op.connecting === true;
  return move.kind === "task" && move.store === DATABASE && move.finishesCommand;
}

/** Plays a schedule until it reaches `goal` or the system has settled. Needs `synchronously`. */
export function play(model: Model, witness: Pick<Witness, "start" | "schedule">, goal: string, record = false): Played {
  const { world, judge } = model;
  const { warming } = model.stage(witness.start);
  const state = model.start(witness.start);
  const played: Played = { moves: [], choices: [], schedule: [], state, warming, records: [], aftermath: [] };
  const reached = (violations: readonly Violation[]): Violation | undefined =>
    violations.find((it) => goalOf(it) === goal);
  const follower = new Follower(witness.schedule);
  while (!played.violation) {
    const enabled = enabledMoves(world, state);
    played.violation = reached(judge.violations(state, enabled, checkOf(goal) === "converges"));
    const next = played.violation ? undefined : follower.next(enabled);
    if (!next) break;
    const { move, driftMs } = next;
    const [after, log] = [state.slice(), record ? ([] as MoveRecord[]) : undefined];
    const violations = applyMove(world, after, move, { driftMs, log });
    if (!violations) continue;
    state.set(after);
    for (const made of log ?? []) played.records.push(made);
    played.violation = reached(violations);
    if (move.loop) continue;
    played.moves.push(move);
    played.choices.push(enabled.moves);
    played.schedule.push(...entriesOf(move, driftMs));
  }
  if (record && played.violation) {
    const [rest, unscripted] = [state.slice(), new Follower([])];
    for (let next; (next = unscripted.next(enabledMoves(world, rest)));)
      applyMove(world, rest, next.move, { log: played.aftermath });
  }
  return played;
}

/** The schedule of a recorded run, for a world that fuses nothing. */
export function unfused({ records }: Played): string[] {
  return records.flatMap(({ move, within, driftMs }, at) => {
    if (!within) return entriesOf(move, driftMs);
    return records[at - 1]?.within === within ? [] : entriesOf(within);
  });
}
