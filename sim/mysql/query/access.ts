/** Finds the rows that a condition can match without looking at the others. */
import { present } from "../../assert.ts";
import { lookupIndex, type Index, type Table } from "../schema/table.ts";
import { isCall, isConstant, type ColumnName, type Expression } from "../syntax/ast.ts";
import { toHex } from "../values/convert.ts";
import { compareKeys, type Cell, type Key, type Row, type Type } from "../values/types.ts";
import { rowScope, tester, type Planning } from "./compiler.ts";
import type { Environment } from "./term.ts";

/** Literals, or a column of a table that is staged earlier. */
export interface Values {
  type: Type;
  get: (environment: Environment, staged: Row[][]) => Cell[];
}

export interface Access {
  /** The optimiser sees that nothing can match, so the statement opens no snapshot and takes no lock. */
  impossible(environment: Environment): boolean;
  /** One of the table's unique indexes, or one made up for the columns that the condition fixes. */
  index?: Index;
  /** Sorted keys in `index`, or undefined if every row has to be tested. */
  keys(environment: Environment, staged: Row[][]): Key[] | undefined;
  /** Every row with one of the keys meets the condition, which therefore needs no test. */
  complete: boolean;
}

export interface Resolver {
  /** The place of a column of the table in question. */
  own(name: ColumnName): number | undefined;
  earlier?(name: ColumnName): Values | undefined;
}

/** The one cell of type `to` that equals a value, or undefined if several could. */
function equalCell(value: Cell, from: Type, to: Type): Cell | undefined {
  if (value === null) return null;
  if (from.kind === to.kind) return !from.collation || from.collation.id === to.collation?.id ? value : undefined;
  if (from.kind !== "text" || from.members) return undefined;
  if (to.kind === "binary") return toHex(String(value));
  return to.kind === "int" && /^-?\d{1,15}$/.test(String(value)) ? Number(value) : undefined;
}

function equality(condition: Expression, resolver: Resolver): [column: number, values: Values] | undefined {
  if (!isCall(condition, "=") && !isCall(condition, "in")) return undefined;
  const { args } = condition;
  for (const [name, ...others] of args.length === 2 ? [args, args.toReversed()] : [args]) {
    const column = name.kind === "column" ? resolver.own(name) : undefined;
    if (column === undefined) continue;
    const joined = others.length === 1 && others[0].kind === "column" && resolver.earlier?.(others[0]);
    if (joined) return [column, joined];
    const list = others.filter((other) => other.kind === "literal");
    if (list.length < others.length || list.some(({ type }) => type !== list[0].type)) continue;
    return [column, { type: list[0].type, get: ({ literals }) => list.map(({ index }) => literals[index]) }];
  }
  return undefined;
}

export function planAccess(table: Table, conditions: Expression[], resolver: Resolver, planning: Planning): Access {
  const equalities = conditions
    .map((condition) => equality(condition, resolver))
    .filter((found) => found !== undefined);
  const fixed = new Map(
    equalities.filter(([column]) => ["int", "text", "binary"].includes(table.columns[column].type.kind)),
  );
  const unique = table.indexes.find((index) => index.unique && index.columns.every((column) => fixed.has(column)));
  const index = unique ?? (fixed.size > 0 ? lookupIndex([...fixed.keys()]) : undefined);

  const constants = conditions.filter(isConstant).map((condition) => tester(condition, rowScope(table, ""), planning));
  const equalsNull = conditions.some(
    (condition) => isCall(condition, "=") && condition.args.some((arg) => isCall(arg, "null")),
  );

  function keys(environment: Environment, staged: Row[][]): Key[] | undefined {
    if (!index) return undefined;
    let probes: Cell[][] = [[]];
    for (const column of index.columns) {
      const { type, get } = present(fixed.get(column), "a value for each column of the index");
      const extended: Cell[][] = [];
      for (const value of get(environment, staged)) {
        const cell = equalCell(value, type, table.columns[column].type);
        if (cell === undefined) return undefined;
        for (const probe of probes) extended[extended.push(probe.slice()) - 1][column] = cell;
      }
      probes = extended;
    }
    const found = probes.map((probe) => table.key(index.columns, probe)).filter((key) => key !== null);
    return found.length > 1 ? [...new Set(found)].sort(compareKeys) : found;
  }

  return {
    impossible: (environment) => equalsNull || constants.some((test) => !test(environment)),
    index,
    keys,
    complete: index?.columns.length === conditions.length,
  };
}
