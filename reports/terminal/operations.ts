import type { Operations, Result } from "../../sim/result.ts";
import { type GridCell, legend, markOf } from "../wording/grid.ts";
import {
  OPERATION_LOOKS,
  operationGrid,
  OPERATIONS_TITLE,
  suffixNote,
  untested,
  UNTESTED_TITLE,
} from "../wording/operations.ts";
import { fits, numbered, printGrid, printLegend } from "./grid.ts";
import { GAP, type Screen } from "./screen.ts";

const inWords = (cell: GridCell): string => (cell.opens ? `${markOf(cell)} ${cell.look.name}` : markOf(cell));

/** The more writes there are, the less room each gets: a word, a mark under its name, or a mark under a number. */
export function printOperations(screen: Screen, result: Result, operations: Operations): void {
  const grid = operationGrid(result, operations);
  screen.heading(OPERATIONS_TITLE);
  if (fits(grid)) {
    printGrid(screen, grid, fits(grid, inWords) ? inWords : markOf);
  } else {
    printGrid(screen, numbered(grid));
    screen.paragraph(grid.columns.map((name, at) => `${at + 1}=${name}`).join(", "), undefined, GAP);
    screen.blank();
  }
  printLegend(screen, legend(OPERATION_LOOKS, grid));
  const note = suffixNote(grid);
  if (note) screen.paragraph(note, "dim", GAP);
}

export function printUntested(screen: Screen, operations: Operations): void {
  const facts = untested(operations);
  if (facts.length === 0) return;
  screen.heading(UNTESTED_TITLE);
  screen.facts(facts);
}
