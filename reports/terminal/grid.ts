import { type Grid, type GridCell, type Look, markOf } from "../wording/grid.ts";
import { type Cell, COLUMNS, GAP, naturalWidths, type Screen, TONE_STYLES } from "./screen.ts";

const WIDEST_NAME = 30;

export const header = (titles: string[]): Cell[] => titles.map((text) => ({ text, style: "dim" }));

function layOut({ columns, lines }: Grid, show: (cell: GridCell) => string): { rows: Cell[][]; widths: number[] } {
  const rows = [
    header(["", ...columns]),
    ...lines.map(({ name, cells }) => [
      name,
      ...cells.map((it) => ({ text: show(it), style: TONE_STYLES[it.look.tone] })),
    ]),
  ];
  return { rows, widths: naturalWidths(rows).map((width) => Math.min(WIDEST_NAME, width)) };
}

const span = (widths: number[]): number => widths.reduce((sum, width) => sum + GAP + width, 0);

export const fits = (grid: Grid, show = markOf): boolean => span(layOut(grid, show).widths) <= COLUMNS;

/** Columns that do not fit go on in a further table. */
export function printGrid(screen: Screen, grid: Grid, show = markOf): void {
  const { rows, widths } = layOut(grid, show);
  for (let from = 1, to = 1; from < widths.length; from = to) {
    const part = <T>(items: T[]): T[] => [items[0], ...items.slice(from, to)];
    while (to < widths.length && span([...part(widths), widths[to]]) <= COLUMNS) to++;
    screen.table(rows.map(part), { widths: part(widths) });
    screen.blank();
  }
}

/** With numbers for columns, which the caller has to explain. */
export const numbered = (grid: Grid): Grid => ({ ...grid, columns: grid.columns.map((_, at) => String(at + 1)) });

export function printLegend(screen: Screen, looks: Look[]): void {
  screen.table(looks.map((it) => [{ text: `${it.mark} ${it.name}`, style: TONE_STYLES[it.tone] }, it.meaning]));
}
