/** Arithmetic: exact on integers and decimals, and in doubles once a double or text takes part. */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import { add, divide, multiply, remainder, rescale, safeInteger, subtract, type Exact } from "../values/decimal.ts";
import { decimalType, DOUBLE, INT, isExact, type Cell, type Type } from "../values/types.ts";
import type { CallSite, Definition, Definitions } from "./operators.ts";
import { apply, asDouble, asInteger, mismatch, type Term } from "./term.ts";

interface Operation {
  number(a: number, b: number): number;
  exact(a: Exact, b: Exact): string;
  scale(a: number, b: number): number;
}

const OPERATIONS: Record<string, Operation> = {
  "+": { number: (a, b) => a + b, exact: add, scale: Math.max },
  "-": { number: (a, b) => a - b, exact: subtract, scale: Math.max },
  "*": { number: (a, b) => a * b, exact: multiply, scale: (a, b) => a + b },
  "/": { number: (a, b) => a / b, exact: divide, scale: (a) => a + 4 },
  "%": { number: (a, b) => a % b, exact: remainder, scale: Math.max },
};

const checked = (value: number, unsigned?: boolean): number =>
  unsigned && value < 0 ? fail("ER_DATA_OUT_OF_RANGE") : safeInteger(value);

export function arithmetic(operator: string, [a, b]: Term[], { strict }: CallSite): Term {
  const operation = OPERATIONS[operator];
  const divides = operator === "/" || operator === "%";
  const build = <T extends Exact>(type: Type, body: (x: T, y: T) => Cell, ...terms: Term[]): Term => {
    const guarded = (x: T, y: T): Cell =>
      divides && Number(y) === 0 ? (strict ? refuse("Division by zero in a statement that writes") : null) : body(x, y);
    return apply(`${operator} ${type.kind} ${type.unsigned} ${strict}`, type, guarded, ...terms);
  };
  if (!isExact(a.type) || !isExact(b.type)) {
    const finite = (value: number): number => (Number.isFinite(value) ? value : refuse("A DOUBLE that overflows"));
    return build<number>(DOUBLE, (x, y) => finite(operation.number(x, y)), asDouble(a), asDouble(b));
  }
  if (a.type.kind === "int" && b.type.kind === "int" && operator !== "/") {
    const unsigned = a.type.unsigned || (operator !== "%" && b.type.unsigned);
    return build<number>({ ...INT, unsigned }, (x, y) => checked(operation.number(x, y), unsigned), a, b);
  }
  const scale = operation.scale(a.type.scale, b.type.scale);
  if (scale > 30) refuse("A result with more than 30 decimal places");
  return build(decimalType(scale), (x, y) => operation.exact(x, y), a, b);
}

export function toInteger(term: Term, mode: Parameters<typeof rescale>[2], unsigned = term.type.unsigned): Term {
  if (!isExact(term.type) && term.type.kind !== "null") mismatch("Rounding", term);
  return apply(
    `${mode} ${unsigned}`,
    { ...INT, unsigned },
    (value) => checked(Number(rescale(value, 0, mode)), unsigned),
    term,
  );
}

export function toDecimal(term: Term, scale: number): Term {
  if (!isExact(term.type) && term.type.kind !== "null") mismatch("Rounding", term);
  return apply(`rescale ${scale}`, decimalType(scale), (value) => rescale(value, scale), term);
}

function signed(name: string, number: (value: number) => number, exact: (value: Exact) => string): Definition {
  const translate = ([value]: Term[], site: CallSite): Term => {
    // MySQL gives the result a type by the constant's value.
    if (name === "negate" && value.type.kind === "int" && site.foldsConstants)
      return apply(
        "negate constant",
        INT,
        (cell: number) => (cell < 0 ? refuse(`Negating the constant ${cell}`) : number(cell)),
        value,
      );
    if (value.type.kind === "decimal") return apply(`${name} exact`, decimalType(value.type.scale), exact, value);
    const type = value.type.kind === "int" ? { ...INT, unsigned: name === "abs" && value.type.unsigned } : DOUBLE;
    return apply(name, type, number, asDouble(value));
  };
  return [1, 1, translate];
}

function round(args: Term[], site: CallSite): Term {
  const places = args.length > 1 ? Number(site.constant(1)) : 0;
  if (!Number.isInteger(places) || places > 30) refuse(`ROUND to ${places} places`);
  return args[0].type.kind === "int" ? toInteger(args[0], "round") : toDecimal(args[0], places);
}

const binary = (operator: string): Definition => [2, 2, (args, site) => arithmetic(operator, args, site)];

function bitwise(name: string, body: (a: bigint, b: bigint) => bigint): Definition {
  const combine = (a: number, b: number): number =>
    a < 0 || b < 0 ? refuse(`${name} of a negative number`) : Number(body(BigInt(a), BigInt(b)));
  return [2, 2, (args) => apply(name, { ...INT, unsigned: true }, combine, ...args.map(asInteger))];
}

export const NUMBERS: Definitions = {
  "&": bitwise("&", (a, b) => a & b),
  "|": bitwise("|", (a, b) => a | b),
  "*": binary("*"),
  "/": binary("/"),
  "%": binary("%"),
  mod: binary("%"),
  div: [
    2,
    2,
    (args, site) =>
      toInteger(
        arithmetic("/", args, site),
        "truncate",
        args.some(({ type }) => type.unsigned),
      ),
  ],
  negate: signed(
    "negate",
    (value) => 0 - value,
    (value) => subtract(0, value),
  ),
  abs: signed("abs", Math.abs, (value) => String(value).replace("-", "")),
  round: [1, 2, round],
  floor: [1, 1, ([value]) => toInteger(value, "floor")],
  ceil: [1, 1, ([value]) => toInteger(value, "ceil")],
  ceiling: [1, 1, ([value]) => toInteger(value, "ceil")],
  last_insert_id: [
    0,
    0,
    (_, site) => site.input({ ...INT, unsigned: true }, (environment) => environment.caller.lastInsertId()),
  ],
};
