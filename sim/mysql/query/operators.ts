/** Logic, comparison and choice. */
import { present } from "../../assert.ts";
import { refuse } from "../../errors.ts";
import { collationNamed, like } from "../values/collation.ts";
import { BOOLEAN, NULL, TEXT, type Cell, type Type } from "../values/types.ts";
import {
  apply,
  asText,
  commonCollation,
  comparable,
  condition,
  mismatch,
  truth,
  unify,
  type Caller,
  type Getter,
  type Term,
} from "./term.ts";

/** What a function may ask of the statement that calls it. */
export interface CallSite {
  option: string | undefined;
  /** The statement changes rows, where strict mode may turn a warning into an error. */
  strict: boolean;
  /** The value of an argument that must be a literal. */
  constant(argument: number): Cell;
  /** Whether the arguments are calculated from literals alone. */
  foldsConstants: boolean;
  input(type: Type, get: Getter): Term;
  /** A call that acts on the connection or the server, each time that it is evaluated. */
  effect(name: string, type: Type, body: (caller: Caller, ...args: Cell[]) => Cell, ...terms: Term[]): Term;
  /** The name of the connection's database. */
  database(): string;
  /** SQL for an aggregate: ORDER BY for the end of its arguments, and OVER for after them. */
  order: string;
  over: string;
  /** The statement's start, in Unix milliseconds. */
  clock(): Term;
}

/** The least and most arguments, and the translation. */
export type Definition = [min: number, max: number, translate: (args: Term[], site: CallSite) => Term];
export type Definitions = Record<string, Definition>;

const constant = (value: Cell, type: Type): Definition => [0, 0, (_, site) => site.input(type, () => value)];
const comparison = (operator: string): Definition => [
  2,
  2,
  (args) => condition(comparable(args).join(` ${operator} `)),
];

function choose(args: Term[]): Term {
  const isResult = (at: number): boolean => at % 2 === 1 || at === args.length - 1;
  const { branches, type } = unify(args.filter((_, at) => isResult(at)));
  const cases = args.filter((_, at) => !isResult(at)).map((test, at) => `WHEN ${truth(test)} THEN ${branches[at]}`);
  return { sql: `(CASE ${cases.join(" ")} ELSE ${branches.at(-1)} END)`, type };
}

function coalesce(args: Term[]): Term {
  const { branches, type } = unify(args);
  return { sql: `coalesce(${branches.join()}, NULL)`, type };
}

function extreme(name: "min" | "max"): Definition {
  const translate = (args: Term[]): Term => {
    const { branches, type } = unify(args);
    if (type.kind === "text") mismatch("GREATEST or LEAST of", ...args);
    const keys = comparable(args);
    return {
      sql: `(CASE ${name}(${keys.join()}) ${keys.map((key, at) => `WHEN ${key} THEN ${branches[at]}`).join(" ")} END)`,
      type,
    };
  };
  return [2, 20, translate];
}

function matches(args: Term[], site: CallSite): Term {
  const escape = args.length > 2 ? String(site.constant(2)) : "\\";
  if (!/^[^%_]$/.test(escape)) refuse(`LIKE ... ESCAPE '${escape}'`);
  const collation = commonCollation(args);
  const test = (text: string, pattern: string): number => Number(like(text, pattern, escape, collation));
  return apply(`like ${escape} ${collation?.id}`, BOOLEAN, test, asText(args[0]), asText(args[1]));
}

export const OPERATORS: Definitions = {
  null: constant(null, NULL),
  true: constant(1, BOOLEAN),
  false: constant(0, BOOLEAN),
  and: [2, 2, (args) => condition(args.map(truth).join(" AND "))],
  or: [2, 2, (args) => condition(args.map(truth).join(" OR "))],
  not: [1, 1, ([value]) => condition(`NOT ${truth(value)}`)],
  "is null": [1, 1, ([value]) => condition(`${value.sql} IS NULL`)],
  "is true": [1, 1, ([value]) => condition(`${truth(value)} IS TRUE`)],
  "is false": [1, 1, ([value]) => condition(`${truth(value)} IS FALSE`)],
  ...Object.fromEntries(["=", "<>", "!=", "<", "<=", ">", ">="].map((operator) => [operator, comparison(operator)])),
  "<=>": comparison("IS"),
  in: [
    2,
    Infinity,
    (args) => {
      const [value, ...list] = comparable(args);
      return condition(`${value} IN (${list.join()})`);
    },
  ],
  between: [
    3,
    3,
    (args) => {
      const [value, low, high] = comparable(args);
      return condition(`${value} BETWEEN ${low} AND ${high}`);
    },
  ],
  like: [2, 3, matches],
  collate: [
    1,
    1,
    ([value], { option }) => ({
      sql: asText(value).sql,
      type: { ...TEXT, collation: { ...collationNamed(present(option, "a name after COLLATE")), explicit: true } },
    }),
  ],
  case: [3, Infinity, choose],
  if: [3, 3, choose],
  coalesce: [1, 100, coalesce],
  ifnull: [2, 2, coalesce],
  nullif: [2, 2, (args) => ({ sql: `iif(${comparable(args).join(" = ")}, NULL, ${args[0].sql})`, type: args[0].type })],
  greatest: extreme("max"),
  least: extreme("min"),
};
