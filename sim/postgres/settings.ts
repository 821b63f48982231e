/** A connection's settings. The model keeps them, and gives them to PGlite for the length of each statement. */
import { sortedByKey } from "../sorted.ts";
import { literal } from "./exchange.ts";
import { type Entry, entries, type Session } from "./state.ts";

/**
 * Settings that cannot be changed: the model keeps them in the transaction, or they affect how rows are stored or
 * scanned.
 */
const FIXED = /^(transaction_(isolation|read_only)|enable_\w+scan|standard_conforming_strings|array_nulls)$/;
/** Settings that may take only these values. */
const ONLY: Record<string, RegExp> = {
  client_encoding: /^utf-?8$/i,
  datestyle: /^iso\b/i,
  intervalstyle: /^(postgres|iso_8601)/i,
  extra_float_digits: /^[1-3]$/,
  standard_conforming_strings: /^on$/,
};
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, min: 60_000, h: 3_600_000, d: 86_400_000 };

/** The words for a refusal, if the lab cannot honour this value. */
export function unsupported(name: string, value: string): string | undefined {
  return (ONLY[name]?.test(value) ?? !FIXED.test(name)) ? undefined : `The setting ${name} = ${value}`;
}

function replay(settings: Record<string, string>, changes: (Entry & { kind: "set" })[]): Record<string, string> {
  const result = { ...settings };
  for (const { name, value } of changes) {
    if (value === null) delete result[name];
    else result[name] = value;
  }
  return Object.fromEntries(sortedByKey(Object.entries(result)));
}

/** The settings in force for the session's current command. */
export function settingsOf({ settings, transaction, running }: Session): Record<string, string> {
  return { ...running?.command.postgres?.settings, ...replay(settings, entries(transaction?.log ?? [], "set")) };
}

/** What is left when the entries of `log` are committed or undone. A custom setting that was once set stays, empty. */
export function settingsAfter(session: Session, log: Entry[], committed: boolean): Record<string, string> {
  const changes = entries(log, "set");
  const kept = replay(session.settings, committed ? changes.filter(({ local }) => !local) : []);
  const known = { ...session.running?.command.postgres?.settings, ...kept };
  const emptied = changes.filter(({ name }) => name.includes(".") && !(name in known));
  return replay(
    kept,
    emptied.map((change) => ({ ...change, value: "" })),
  );
}

/** Statements that put settings in force. The role comes last, since it may lack the right to set the others. */
export function applySettings(settings: Record<string, string>, local: boolean): string {
  const rank = (name: string): number => ["session_authorization", "role"].indexOf(name);
  return Object.entries(settings)
    .filter(([name]) => !name.startsWith("default_transaction_") || local)
    .toSorted(([a], [b]) => rank(a) - rank(b))
    .map(([name, value]) => `SELECT pg_catalog.set_config(${literal(name)}, ${literal(value)}, ${local});`)
    .join("");
}

/** A timeout in milliseconds. One that is off is infinite. */
export function timeoutOf(value = "0"): number {
  const [, amount, unit] = /^([\d.]*)\s*(\w*)/.exec(value) ?? [];
  return Number(amount) * (UNIT_MS[unit] ?? 1) || Infinity;
}
