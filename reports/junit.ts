/** A suite for each strategy and a test case for each scenario, or for each named read in it, in the XML that CI servers read. */
import type { Operations, Race, Result, Row, TuneResult } from "../sim/result.ts";
import { renderRaces, renderText } from "./text.ts";
import { isNamed, titleOf } from "./wording/findings.ts";
import { distinct, MEANINGS } from "./wording/phrases.ts";
import { printable } from "./wording/printable.ts";
import { byStrategy, causes, gaps, headline } from "./wording/summary.ts";

type Attributes = Record<string, string | number>;

const escape = (text: string): string => printable(text).replace(/[&<>"]/g, (it) => `&#${it.charCodeAt(0)};`);

function element(name: string, attributes: Attributes, content: string): string {
  const pairs = Object.entries(attributes).map(([key, value]) => ` ${key}="${escape(String(value))}"`);
  return `<${name}${pairs.join("")}>${content}</${name}>\n`;
}

const seconds = (ms: number): string => (ms / 1000).toFixed(3);

interface Case {
  strategy: string;
  name: string;
  ms: number;
  /** An unfinished search is an error and not a skip, as it exits non-zero too. */
  problem?: { tag: "failure" | "error"; type: string; message: string };
  text: string;
}

function problemOf(row: Row): Case["problem"] {
  if (row.verdict === "inconclusive") return { tag: "error", type: row.verdict, message: MEANINGS.inconclusive };
  if (row.verdict !== "race") return undefined;
  const harms = row.races.map((race) => (isNamed(race) ? `${titleOf(race)}. ${race.harm}` : race.harm));
  return { tag: "failure", type: causes(row).join(", "), message: distinct(harms).join(" ") };
}

/** A case keeps its name from run to run, so a CI server can show which read began to fail. */
function casesByRead(row: Row, { reads, uncached }: Operations): Case[] {
  const unfinished = row.verdict === "inconclusive";
  const subjects = distinct([...reads, ...row.races.map(({ read }) => read), undefined]);
  return subjects.map((read) => {
    const isOwn = (race: Race): boolean => race.read === read;
    const races = row.races.filter(isOwn);
    const verdict = races.length > 0 ? "race" : unfinished ? "inconclusive" : "no-race-found";
    const own: Row = { ...row, verdict, races, tolerated: row.tolerated?.filter(isOwn) };
    const note = read !== undefined && uncached.includes(read) ? "This read was never served from a cache.\n" : "";
    return {
      strategy: row.strategy,
      name: `${row.scenario}: ${read ?? "the writes alone"}`,
      ms: row.ms / subjects.length,
      problem: problemOf(own),
      text: note + renderRaces(own),
    };
  });
}

function casesOf(result: Result | TuneResult): Case[] {
  if (result.command === "tune") {
    const { strategy, param, value, summary, results: rows } = result;
    const tag = result.verdict === "race" ? "failure" : "error";
    return [
      {
        strategy,
        name: `a safe ${param}`,
        ms: rows.reduce((sum, { ms }) => sum + ms, 0),
        problem: value === null ? { tag, type: result.verdict, message: summary } : undefined,
        text: renderText(result, { colour: false }),
      },
    ];
  }
  const cases = result.results.flatMap((row): Case | Case[] => {
    if (row.operations) return casesByRead(row, row.operations);
    const alone: Result = { format: result.format, command: "run", verdict: row.verdict, results: [row] };
    const text = renderText(alone, { colour: false });
    return { strategy: row.strategy, name: row.scenario, ms: row.ms, problem: problemOf(row), text };
  });
  if (result.interrupted || (result.verdict === "inconclusive" && cases.length === 0)) {
    const type = result.interrupted ? "interrupted" : result.verdict;
    const problem = { tag: "error", type, message: gaps(result)[0] ?? headline(result) } as const;
    cases.push({ strategy: "cache-race-lab", name: "the run ends", ms: 0, problem, text: "" });
  }
  return cases;
}

const totals = (name: string, cases: Case[]): Attributes => ({
  name,
  tests: cases.length,
  failures: cases.filter(({ problem }) => problem?.tag === "failure").length,
  errors: cases.filter(({ problem }) => problem?.tag === "error").length,
  time: seconds(cases.reduce((sum, { ms }) => sum + ms, 0)),
});

function testCase({ strategy, name, ms, problem, text }: Case): string {
  const { tag, ...attributes } = problem ?? { tag: "system-out" };
  const body = element(tag, attributes, text.split("\n").map(escape).join("\n"));
  return element("testcase", { classname: strategy, name, time: seconds(ms) }, `\n${body}`);
}

export function renderJunit(result: Result | TuneResult): string {
  const cases = casesOf(result);
  const suites = byStrategy(cases).map(([strategy, own]) =>
    element("testsuite", totals(strategy, own), `\n${own.map(testCase).join("")}`),
  );
  const root = element("testsuites", totals("cache-race-lab", cases), `\n${suites.join("")}`);
  return `<?xml version="1.0" encoding="UTF-8"?>\n${root}`;
}
