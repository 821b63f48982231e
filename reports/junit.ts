/** A suite for each strategy and a test case for each scenario, in the XML that CI servers read. */
import type { Result, Row, TuneResult } from "../sim/result.ts";
import { printable, renderText } from "./text.ts";
import { distinct, MEANINGS } from "./wording/phrases.ts";
import { byStrategy, causes, gaps } from "./wording/summary.ts";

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
  return { tag: "failure", type: causes(row).join(", "), message: distinct(row.races.map((it) => it.harm)).join(" ") };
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
  const cases = result.results.map((row): Case => {
    const alone: Result = { format: result.format, command: "run", verdict: row.verdict, results: [row] };
    const text = renderText(alone, { colour: false });
    return { strategy: row.strategy, name: row.scenario, ms: row.ms, problem: problemOf(row), text };
  });
  if (result.interrupted) {
    const problem = { tag: "error", type: "interrupted", message: gaps(result)[0] } as const;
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
