/** The table of named reads against named writes. */
import type { Operations, Result, Row } from "../../sim/result.ts";
import type { Fact } from "./facts.ts";
import { type Condition, conditionOf, type Example, examples, isTolerated, nameOf } from "./findings.ts";
import { cellsOf, type Grid, type GridCell, type Look, VERDICT_LOOKS } from "./grid.ts";
import { distinct, groupBy } from "./phrases.ts";
import { isComparison, isPartial } from "./summary.ts";

const WRONG: Record<Condition, Look> = {
  always: { mark: "✗", tone: "always", name: "always", meaning: "wrong every time, with one request after another" },
  overlap: { mark: "∥", tone: "race", name: "overlap", meaning: "wrong when requests overlap" },
  fault: { mark: "!", tone: "inconclusive", name: "fault", meaning: "wrong under a fault" },
};
const TOLERATED: Look = {
  mark: "◇",
  tone: "tolerated",
  name: "tolerated",
  meaning: "can be wrong, and the gate lets that pass",
};
const PASSED: Look = { ...VERDICT_LOOKS.safe, name: "passed", meaning: "right in every schedule that was covered" };
const SAMPLED: Look = { ...VERDICT_LOOKS["no-race-found"], name: "unproven" };
const UNFINISHED: Look = { ...VERDICT_LOOKS.inconclusive, name: "unfinished" };
const MASKED: Look = {
  mark: "←",
  tone: "blank",
  name: "hidden",
  meaning: "the read is wrong with no write, which may hide more",
};
const UNTESTED: Look = {
  mark: "○",
  tone: "blank",
  name: "untested",
  meaning: "the read was never served from a cache, or the write changed nothing",
};
const UNRELATED: Look = { mark: "·", tone: "blank", name: "unrelated", meaning: "the two touch no data in common" };

export const OPERATION_LOOKS = [
  ...Object.values(WRONG),
  TOLERATED,
  PASSED,
  SAMPLED,
  UNFINISHED,
  MASKED,
  UNTESTED,
  UNRELATED,
];

export const OPERATIONS_TITLE = "Each read (down) after each write (across)";

const NO_WRITE = "(no write)";
const NO_READ = "(writes alone)";
const WITH_ANOTHER = "+";

const pairKey = (read?: string, write?: string): string => JSON.stringify([read, write]);

/** A read is uncached, or a write unchanged, only if it was so wherever it ran. */
export function united(all: Operations[]): Operations {
  const [reads, writes] = [distinct(all.flatMap((it) => it.reads)), distinct(all.flatMap((it) => it.writes))];
  const pairs = groupBy(
    all.flatMap(({ related }) => related),
    ({ read, write }) => pairKey(read, write),
  );
  return {
    reads,
    writes,
    related: pairs.map(([, [pair]]) => pair),
    uncached: reads.filter((read) => all.every((it) => !it.reads.includes(read) || it.uncached.includes(read))),
    unchanged: writes.filter((write) => all.every((it) => !it.writes.includes(write) || it.unchanged.includes(write))),
  };
}

/** What a result covered, if it is of one strategy with named operations. */
export function operationsOf(result: Result): Operations | undefined {
  const all = result.results.flatMap(({ operations }) => operations ?? []);
  return all.length > 0 && !isComparison(result) ? united(all) : undefined;
}

/** Those that fail come first, and then those that need the least. */
export const findingsOf = (rows: readonly Row[]): Example[] => [...examples(rows), ...examples(rows, "tolerated")];

export const lookOf = (finding: Example): Look => (isTolerated(finding) ? TOLERATED : WRONG[conditionOf(finding)]);

/** Only a check that held shows whether the search covered everything, so a row whose checks all broke proves nothing. */
function isProof({ search, checks }: Row): boolean {
  const held = Object.values(checks).filter((verdict) => verdict !== "race");
  return search === "exhaustive" && held.length > 0 && held.every((verdict) => verdict === "safe");
}

/** The look of a related pair that has no finding. */
function passOf(result: Result): Look {
  const rows = result.results;
  if (isPartial(result) || rows.some(({ verdict }) => verdict === "inconclusive")) return UNFINISHED;
  return rows.every(isProof) ? PASSED : SAMPLED;
}

export function operationGrid(result: Result, { related, uncached, unchanged, ...names }: Operations): Grid {
  const findings = findingsOf(result.results);
  const placed = findings.flatMap((finding) => {
    const { read, writes = [] } = finding.race;
    return (writes.length > 0 ? writes : [undefined]).map((write) => ({ key: pairKey(read, write), finding }));
  });
  const found = new Map(groupBy(placed, ({ key }) => key).map(([key, [{ finding }]]) => [key, finding]));
  const touching = new Set(related.map(({ read, write }) => pairKey(read, write)));
  const pass = passOf(result);
  // What an operation touches is learned by searching it, so nothing is unrelated until some search has finished.
  const untouched =
    result.results.every(({ checks }) => Object.values(checks).includes("inconclusive")) && pass === UNFINISHED
      ? pass
      : UNRELATED;

  function quietLook(read?: string, write?: string): Look {
    // A write that changed nothing is related to nothing, which says little about what it would change.
    if (write !== undefined && unchanged.includes(write)) return UNTESTED;
    if (read === undefined) return write === undefined ? UNRELATED : pass;
    if (write !== undefined && !touching.has(pairKey(read, write))) return untouched;
    if (uncached.includes(read)) return UNTESTED;
    return found.has(pairKey(read)) ? MASKED : pass;
  }
  function cell(read?: string, write?: string): GridCell {
    const finding = found.get(pairKey(read, write));
    const look = finding ? lookOf(finding) : quietLook(read, write);
    if (!finding) return { look, label: `${read ?? NO_READ}, ${write ?? NO_WRITE}: ${look.meaning}` };
    const suffix = distinct(finding.race.writes ?? []).length > 1 ? WITH_ANOTHER : undefined;
    return { look, suffix, opens: finding, label: `${nameOf(finding.race)}: ${look.meaning} (${finding.race.cause})` };
  }

  const races = findings.map(({ race }) => race);
  const withoutWrite = names.writes.length === 0 || races.some(({ writes = [] }) => writes.length === 0);
  const withoutRead = names.reads.length === 0 || races.some(({ read }) => read === undefined);
  const writes = [...(withoutWrite ? [undefined] : []), ...names.writes];
  const reads = [...names.reads, ...(withoutRead ? [undefined] : [])];
  return {
    columns: writes.map((write) => write ?? NO_WRITE),
    lines: reads.map((read) => ({ name: read ?? NO_READ, cells: writes.map((write) => cell(read, write)) })),
  };
}

export const suffixNote = (grid: Grid): string | undefined =>
  cellsOf(grid).some(({ suffix }) => suffix)
    ? `A ${WITH_ANOTHER} marks a finding that needs another write as well.`
    : undefined;

export const UNTESTED_TITLE = "Not really tested";

export function untested({ uncached, unchanged }: Operations): Fact[] {
  const all: Fact[] = [
    ["Reads never served from a cache", uncached.join(", ")],
    ["Writes that changed nothing", unchanged.join(", ")],
  ];
  return all.filter(([, names]) => names !== "");
}
