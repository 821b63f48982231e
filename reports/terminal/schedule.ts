import type { Race, Step } from "../../sim/result.ts";
import { type Band, bands, distinct, milliseconds, PROBE, stepText } from "../wording/phrases.ts";
import { type Cell, COLUMNS, fit, GAP, naturalWidths, type Screen } from "./screen.ts";

/** Below this a column breaks most commands mid-word, and one column of names reads better. */
const NARROWEST_ACTOR = 13;
const MOST_REPLICA_COLUMNS = 2;

function valueColumns({ initial, steps }: Race): Band[] {
  const all = bands(initial, steps);
  const replicas = all.filter(({ kind }) => kind === "replica");
  if (replicas.length <= MOST_REPLICA_COLUMNS) return all;
  const values = all[0].values.map((_, at) => replicas.map((band) => band.values[at]).join(" "));
  return [all[0], { name: "replicas", kind: "replica", values }, all.at(-1)!];
}

const bold = (text: string): Cell => ({ text, style: "bold" });

const stepCell = (steps: readonly Step[], at: number): Cell =>
  steps[at].fault ? { text: `! ${steps[at].text}`, style: "yellow" } : stepText(steps, at);

/** A column for each actor, beside what each store holds after the step. */
export function printSchedule(screen: Screen, race: Race): void {
  const { initial, steps } = race;
  const actors = distinct(steps.map(({ actor }) => actor));
  const columns = valueColumns(race);
  const timed = steps.some(({ atMs }) => atMs !== undefined);
  const stale = [initial.stale, ...steps.map(({ values }) => values.stale)];

  const lead = (number: string, time: string): Cell[] =>
    (timed ? [number, time] : [number]).map((text) => ({ text, style: "dim", right: true }));
  const held = (at: number): Cell[] =>
    columns.map(({ kind, values }) => {
      if (kind === "cache" && stale[at]) return { text: `${values[at]} STALE`, style: "red" };
      return { text: values[at], style: values[at] === values[at - 1] ? "dim" : undefined };
    });
  const layout = (titles: string[], cells: (actor: string, step: Cell) => Cell[]): Cell[][] => [
    [...lead("#", "time"), ...titles.map(bold), ...columns.map(({ name }) => bold(name))],
    [...lead("", ""), ...titles.map(() => ""), ...held(0)],
    ...steps.map((step, at) => [
      ...lead(String(at + 1), step.atMs === undefined ? "" : milliseconds(step.atMs)),
      ...cells(step.actor, stepCell(steps, at)),
      ...held(at + 1),
    ]),
  ];

  const wide = layout(actors, (acting, step) => actors.map((actor) => (actor === acting ? step : "")));
  const wanted = naturalWidths(wide);
  const roomy = fit(wanted, COLUMNS - GAP).every((width, at) => width >= Math.min(wanted[at], NARROWEST_ACTOR));
  screen.table(roomy ? wide : layout(["actor", "step"], (acting, step) => [acting, step]));
  if (steps.some(({ kind }) => kind === "probe")) screen.paragraph(`probe: ${PROBE}`, "dim", GAP);
  if (steps.some(({ fault }) => fault)) screen.paragraph("! marks an injected fault", "dim", GAP);
}
