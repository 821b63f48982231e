import { list } from "../../sim/explain/text.ts";
import { cached } from "../../sim/intern.ts";
import type { Cost, Step, Verdict } from "../../sim/result.ts";

export { list };

/** Each verdict has a mark of its own, so that none depends on colour. */
export const MARKS: Record<Verdict, string> = { safe: "✓", "no-race-found": "~", inconclusive: "?", race: "✗" };

export const MEANINGS: Record<Verdict, string> = {
  safe: "every schedule in the scope was covered",
  "no-race-found": "sampled, or covered under an assumption; not a proof",
  inconclusive: "the search ended before it had covered every schedule",
  race: "a schedule breaks a check",
};

export const verdictLabel = (verdict: Verdict): string => `${MARKS[verdict]} ${verdict}`;

/** Not `toLocaleString`, whose first call loads locale data and costs more than a whole report. */
export const grouped = (value: number): string => String(value).replace(/(?<!\.\d*)\B(?=(\d{3})+(?!\d))/g, ",");

export const count = (amount: number, one: string, many = `${one}s`): string =>
  `${grouped(amount)} ${amount === 1 ? one : many}`;

export const milliseconds = (ms: number): string => `${grouped(Number(ms.toFixed(3)))} ms`;

export const duration = (ms: number): string =>
  ms >= 1000 && Number.isInteger(ms) ? `${grouped(ms / 1000)} s` : milliseconds(ms);

export const signed = (ms: number): string => `${ms < 0 ? "−" : "+"} ${milliseconds(Math.abs(ms))}`;

export const distinct = <T>(items: readonly T[]): T[] => [...new Set(items)];

export function groupBy<T>(items: readonly T[], name: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) cached(groups, name(item), () => []).push(item);
  return [...groups];
}

/** People count steps from 1. */
export const stepNumbers = (indexes: readonly number[]): string =>
  `${indexes.length === 1 ? "step" : "steps"} ${list(indexes.map((index) => String(index + 1)))}`;

/** Says so when a command outlives its process, which would otherwise seem to act after its death. */
export function stepText(steps: readonly Step[], at: number): string {
  const { actor, kind, text, sentAfter = -1 } = steps[at];
  const crash = steps.slice(0, at).findLastIndex((step) => step.kind === "crash" && step.actor === actor);
  return kind === "command" && crash > sentAfter ? `${text} (sent before the crash)` : text;
}

export function roundTrips({ cache, database, replica, queue, background }: Cost): string {
  const servers = replica === undefined ? { database } : { primary: database - replica, replica };
  const parts = Object.entries({ cache, ...servers, queue }).filter(([, trips]) => trips > 0);
  const now = parts.map(([store, trips]) => `${trips} ${store}`).join(" + ") || "none";
  return background > 0 ? `${now}, ${background} later` : now;
}

export const pairs = (entries: [string, unknown][]): string => entries.map((entry) => entry.join("=")).join(", ");
