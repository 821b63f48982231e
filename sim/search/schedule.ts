import type { Violation } from "../checks/ledger.ts";
import type { Witness } from "../result.ts";
import type { State } from "../world/layout.ts";
import type { Move } from "../world/move.ts";
import type { Event } from "../world/world.ts";
import type { Arena } from "./arena.ts";

const DRIFT = / \(clock \+(\d+) ms\)$/;

/** An entry of a schedule: a move's label, and how far the clock jumps for it. */
export function withDrift(label: string, driftMs: number): string {
  return driftMs === 0 ? label : `${label} (clock +${driftMs} ms)`;
}

export interface Played {
  /** The moves that were really made, and their entries. */
  moves: Move[];
  schedule: string[];
  violation?: Violation;
  /** Where the violation showed, or the run ended. */
  state: State;
  /** What warmed the start, what happened up to `state`, and what would follow until the system settled. */
  warming: Event[];
  events: Event[];
  aftermath: Event[];
}

/**
 * Plays a schedule until it breaks `check` or the system has settled. It takes the earliest entry that is possible,
 * and when none is, carries on without faults, so that an edited schedule or an edited strategy still gives a run.
 * Needs `Arena.complete`.
 */
export function play(
  arena: Arena,
  witness: Pick<Witness, "start" | "schedule">,
  check: string,
  record = false,
): Played {
  const { world, scheduler, judge } = arena;
  const entries = witness.schedule.map((entry) => ({
    label: entry.replace(DRIFT, ""),
    driftMs: Number(DRIFT.exec(entry)?.[1] ?? 0),
  }));
  const state = arena.start(witness.start);
  const { warming } = arena.staged(witness.start);
  const played: Played = { moves: [], schedule: [], state, warming, events: [], aftermath: [] };
  const broken = (violations: Violation[]): Violation | undefined => violations.find((it) => it.check === check);

  /** Makes the next move, unless the run is over. */
  const step = (state: State, listed: Move[]): string | undefined => {
    const at = entries.findIndex(({ label }) => listed.some((move) => move.label === label && !move.loop));
    const [entry] = at < 0 ? [] : entries.splice(at, 1);
    const ordinary =
      scheduler.status === "settled"
        ? []
        : listed.filter(({ budget, kind }) => budget < 0 && kind !== "pause" && kind !== "crash");
    const move = entry
      ? listed.find(({ label }) => label === entry.label)
      : (ordinary.find(({ actor }) => actor === played.moves.at(-1)?.actor) ??
        ordinary.find(({ kind }) => kind !== "expire") ??
        ordinary[0]);
    if (!move) return undefined;
    world.driftMs = entry?.driftMs ?? 0;
    world.violations.length = 0;
    scheduler.advance(state, move);
    if (move.loop) return "";
    if (!played.violation) played.moves.push(move);
    return withDrift(move.label, world.driftMs);
  };
  const listed = (state: State): Move[] => {
    const count = scheduler.list(state);
    return scheduler.moves.slice(0, count);
  };

  try {
    world.log = record ? played.events : undefined;
    while (!played.violation) {
      const moves = listed(state);
      if ((played.violation = broken(judge.violations(state, scheduler.status, check === "converges")))) break;
      const entry = step(state, moves);
      if (entry === undefined) break;
      if (entry) played.schedule.push(entry);
      played.violation = broken(world.violations);
    }
    if (record && played.violation) {
      world.log = played.aftermath;
      entries.length = 0;
      for (const rest = state.slice(); step(rest, listed(rest)) !== undefined;);
    }
    return played;
  } finally {
    world.log = undefined;
    world.driftMs = 0;
  }
}

/** The schedule of a recorded run, for a world that fuses nothing. */
export function unfused({ events }: Played): string[] {
  return events.flatMap(({ move, driftMs }) => (move.loop ? [] : withDrift(move.label, driftMs)));
}
