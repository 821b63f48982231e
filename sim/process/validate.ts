import { closestMatch } from "leven";
import { LabError } from "../errors.ts";
import type { Strategy } from "../strategy.ts";

/** Says what is wrong with a field's value, as the end of a sentence that begins with "its". */
type Rule = (value: unknown, field: string) => string | undefined;

const SERVERS = ["cache", "primary", "replica"];
const MATCHED = ["read", "write", "cause"];

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const isScalar = (value: unknown) => ["number", "string", "boolean"].includes(typeof value);

const must =
  (what: string, holds: (value: unknown) => boolean): Rule =>
  (value, field) =>
    holds(value) ? undefined : `${field} must be ${what}`;
const ofType = (type: string) => must(`of type ${type}`, (value) => typeof value === type);

const firstProblem = (entries: [string, unknown][], rule: Rule) =>
  entries.map(([key, value]) => rule(value, key)).find(Boolean);

const recordOf =
  (noun: string, rule: Rule): Rule =>
  (value, field) =>
    isRecord(value)
      ? firstProblem(Object.entries(value), (entry, key) => rule(entry, `${noun} ${key}`))
      : `${field} must be of type object`;

const listOf =
  (rule: Rule): Rule =>
  (value, field) =>
    Array.isArray(value)
      ? firstProblem(Object.entries(value), (entry, index) => rule(entry, `${field}[${index}]`))
      : `${field} must be an array`;

const scalar = must("a number, a string or a boolean", isScalar);

/** An entry that names nothing would match every finding. */
export const acceptanceProblem: Rule = (entry, field) => {
  if (!isRecord(entry)) return `${field} must be an object, such as { read, write, cause, reason }`;
  const given = Object.entries(entry).filter(([, value]) => value !== undefined);
  const problem = firstProblem(given, (value, key) =>
    [...MATCHED, "reason"].includes(key)
      ? ofType("string")(value, `${field}.${key}`)
      : `${field} has the field "${key}", but takes only read, write, cause and reason`,
  );
  const narrows = given.some(([key]) => MATCHED.includes(key));
  return problem ?? (narrows ? undefined : `${field} must name a read, a write or a cause`);
};

const RULES: Record<Exclude<keyof Strategy, "create">, Rule> = {
  description: ofType("string"),
  params: recordOf("parameter", scalar),
  database: must('"mysql" or "postgres"', (value) => value === "mysql" || value === "postgres"),
  schema: must("SQL text, or the URL of a file or folder", (it) => typeof it === "string" || it instanceof URL),
  truth: ofType("string"),
  env: recordOf("variable", scalar),
  hosts: recordOf(
    "host",
    must('"cache", "primary" or "replica"', (value) => SERVERS.includes(value as string)),
  ),
  setup: ofType("function"),
  dataKeys: listOf(ofType("string")),
  accept: listOf(acceptanceProblem),
  worker: ofType("function"),
};

/** A strategy may have fields of its own, but a misspelt one would change the verdict. */
function misspelling(strategy: Record<string, unknown>): string | undefined {
  const absent = Object.keys(RULES).filter((field) => !(field in strategy));
  for (const field of Object.keys(strategy).filter((it) => !Object.hasOwn(RULES, it))) {
    const meant = closestMatch(field.toLowerCase(), absent, { maxDistance: field.length > 4 ? 2 : 1 });
    if (meant) return `field "${field}" looks like a misspelling of "${meant}"`;
  }
  return undefined;
}

export function validate(candidate: unknown, name: string): Strategy {
  const reject = (problem: string) => new LabError(`${name} is not a strategy: ${problem}.`);
  if (!isRecord(candidate) || typeof candidate.create !== "function") {
    throw reject("it must be an object with a create() function that returns { reads, writes }");
  }
  const problem =
    Object.entries(RULES)
      .map(([field, rule]) => (candidate[field] === undefined ? undefined : rule(candidate[field], field)))
      .find(Boolean) ?? misspelling(candidate);
  if (problem) throw reject(`its ${problem}`);
  return candidate as unknown as Strategy;
}
