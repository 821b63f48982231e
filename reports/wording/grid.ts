/** A table of marks: strategies against scenarios or checks, or reads against writes. */
import type { Race, Row, Verdict } from "../../sim/result.ts";
import { MARKS, MEANINGS } from "./phrases.ts";

/** A verdict's colour, or that of a cell which shows something else. */
export type Tone = Verdict | "always" | "tolerated" | "blank";

/** How a cell looks. Each look has a mark of its own, so that none depends on colour. */
export interface Look {
  mark: string;
  tone: Tone;
  name: string;
  meaning: string;
}

/** A row, and one of its races or one of the checks that it passes. */
export interface Selection {
  row: Row;
  race?: Race;
  check?: string;
}

export interface GridCell {
  look: Look;
  /** Follows the mark. */
  suffix?: string;
  /** The cell in a sentence, which names exactly what it opens. */
  label: string;
  opens?: Selection;
}

export interface Grid {
  columns: string[];
  lines: { name: string; cells: GridCell[] }[];
}

const lookOf = (verdict: Verdict): Look => ({
  mark: MARKS[verdict],
  tone: verdict,
  name: verdict,
  meaning: MEANINGS[verdict],
});

export const VERDICT_LOOKS: Record<Verdict, Look> = {
  safe: lookOf("safe"),
  "no-race-found": lookOf("no-race-found"),
  inconclusive: lookOf("inconclusive"),
  race: lookOf("race"),
};

export const markOf = ({ look, suffix = "" }: GridCell): string => look.mark + suffix;

export const cellsOf = (...grids: Grid[]): GridCell[] =>
  grids.flatMap(({ lines }) => lines.flatMap(({ cells }) => cells));

/** Those of `looks` that the grids use. */
export function legend(looks: readonly Look[], ...grids: Grid[]): Look[] {
  const used = new Set(cellsOf(...grids).map(({ look }) => look));
  return looks.filter((look) => used.has(look));
}
