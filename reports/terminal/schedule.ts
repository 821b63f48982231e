import type { Race, Step } from "../../sim/result.ts";
import { abridged } from "../wording/abridge.ts";
import { type Band, bands, type Held, keyNotes } from "../wording/bands.ts";
import { distinct, groupBy, list, milliseconds, stepText } from "../wording/phrases.ts";
import { type Cell, COLUMNS, GAP, naturalWidths, type Screen, widthOf } from "./screen.ts";

/** The room that the last actor needs. With less, one column of names reads better. */
const NARROWEST_STEP = 24;
const WIDEST_LANE = 22;
const WIDEST_VALUE = 24;
const MOST_BANDS_OF_A_KIND = 3;

type Column = { name: string; held: Pick<Held, "short" | "stale">[] };

function heldCell({ held }: Column, at: number): Cell {
  const { short, stale } = held[at];
  const same = short === held[at - 1]?.short;
  const text = same && widthOf(short) > WIDEST_VALUE ? "the same" : short;
  return stale ? { text: `${text} STALE`, style: "red" } : { text, style: same ? "dim" : undefined };
}

/** Too many replicas, or too many places in the cache, share a column, as in "v0 in node 1 and node 2". */
function merged(name: string, same: Band[]): Column[] {
  if (same.length <= MOST_BANDS_OF_A_KIND) return same;
  const held = same[0].held.map((first, at) => {
    const byValue = groupBy(
      same.filter((band) => !band.held[at].absent),
      (band) => band.held[at].short,
    );
    const parts = byValue.map(([value, having]) => `${value} in ${list(having.map((band) => band.name))}`);
    return { short: parts.join("; ") || first.short, stale: same.some((band) => band.held[at].stale) };
  });
  return [{ name, held }];
}

function valueColumns(race: Race): Column[] {
  return groupBy(bands(race), ({ kind }) => kind).flatMap(([kind, same]) => merged(kind, same));
}

function textOf(steps: readonly Step[], at: number): string {
  const text = abridged(stepText(steps, at));
  if (steps[at].fault) return `FAULT: ${text}`;
  return steps[at].kind === "probe" ? `${text}, after settling` : text;
}

/**
 * Only one actor acts in a step, so its text may run on under the columns to its right. Gives the widest columns
 * that wrap the least, or nothing if they do not fit.
 */
function laneWidth(actors: string[], steps: readonly Step[], room: number): number | undefined {
  const narrowest = Math.max(...actors.map(widthOf)) + GAP;
  const widths = Array.from({ length: WIDEST_LANE - narrowest + 1 }, (_, less) => WIDEST_LANE - less).filter(
    (width) => room - (actors.length - 1) * width >= NARROWEST_STEP,
  );
  const lines = (width: number): number =>
    steps.reduce(
      (sum, { actor }, at) => sum + Math.ceil(widthOf(textOf(steps, at)) / (room - actors.indexOf(actor) * width)),
      0,
    );
  return widths.toSorted((a, b) => lines(a) - lines(b))[0];
}

/** A column for each actor, beside what each store holds after the step. */
function printSteps(screen: Screen, race: Race): void {
  const { steps } = race;
  const actors = distinct(steps.map(({ actor }) => actor));
  const columns = valueColumns(race);
  const timed = steps.some(({ atMs }) => atMs !== undefined);

  const bold = (text: string): Cell => ({ text, style: "bold" });
  const lead = (number: string, time: string): Cell[] =>
    (timed ? [number, time] : [number]).map((text) => ({ text, style: "dim", right: true }));
  const leads = [
    lead("#", "time"),
    lead("", ""),
    ...steps.map(({ atMs }, at) => lead(String(at + 1), atMs === undefined ? "" : milliseconds(atMs))),
  ];
  const values = [
    columns.map(({ name }) => bold(name)),
    ...columns[0].held.map((_, at) => columns.map((column) => heldCell(column, at))),
  ];
  const rows = (middles: Cell[][]): Cell[][] => middles.map((middle, at) => [...leads[at], ...middle, ...values[at]]);
  const style = ({ fault }: Step) => (fault ? "yellow" : undefined);

  const leadWidths = naturalWidths(leads);
  const valueWidths = naturalWidths(values).map((width) => Math.min(width, WIDEST_VALUE));
  const room = [...leadWidths, ...valueWidths].reduce((left, width) => left - width - GAP, COLUMNS - GAP);
  const width = laneWidth(actors, steps, room);
  if (width === undefined) {
    const named = steps.map((step, at): Cell[] => [step.actor, { text: textOf(steps, at), style: style(step) }]);
    return screen.table(rows([[bold("actor"), bold("step")], ["", ""], ...named]));
  }
  const lane = (text: string): string => text + " ".repeat(width - widthOf(text));
  const middles: Cell[][] = [
    [bold(actors.map(lane).join("").trimEnd())],
    [{ text: lane("│").repeat(actors.length).trimEnd(), style: "dim" }],
    ...steps.map((step, at): Cell[] => [
      { text: textOf(steps, at), style: style(step), margin: lane("│").repeat(actors.indexOf(step.actor)) },
    ]),
  ];
  screen.table(rows(middles), { widths: [...leadWidths, Math.min(room, ...naturalWidths(middles)), ...valueWidths] });
}

export function printSchedule(screen: Screen, race: Race): void {
  printSteps(screen, race);
  screen.facts(keyNotes(race));
  if (race.steps.some(({ text }) => abridged(text) !== text))
    screen.paragraph("Long steps are shortened here. The output of --json and of --html has them whole.", "dim", GAP);
}
