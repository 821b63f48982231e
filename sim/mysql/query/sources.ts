/** The tables in a FROM clause, and the names that they bring into scope. */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import type { Table } from "../schema/table.ts";
import { isCall, parts, type ColumnName, type Expression, type Select } from "../syntax/ast.ts";
import type { Type } from "../values/types.ts";
import type { Access } from "./access.ts";
import { AGGREGATES } from "./functions.ts";

/** A table or a derived table. In SQLite it is called s0, s1 and so on, by its slot. */
export interface Source {
  slot: number;
  alias: string;
  columns: { name: string; type: Type }[];
  /** The columns that the statement reads. */
  used: Set<number>;
  table?: Table;
  /** SQLite has no lateral joins, so each column is fetched from this query. */
  lateral?: string;
  access?: Access;
}

export interface Located {
  source: Source;
  column: number;
}

/** `levels` holds the sources of a SELECT, then those of each SELECT around it. */
export function locate(levels: Source[][], { table, name }: ColumnName): Located | undefined {
  for (const sources of levels) {
    const found = sources
      .filter(({ alias }) => table === undefined || alias === table)
      .map((source) => ({ source, column: source.columns.findIndex((column) => sameName(column.name, name)) }))
      .filter(({ column }) => column >= 0);
    if (found.length > 0) return found.length > 1 ? fail("ER_NON_UNIQ_ERROR", name) : found[0];
  }
  return undefined;
}

export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export interface Item {
  value: Expression;
  name: string;
}

/** The select list with each `*` written out. */
export function expandItems(select: Select, sources: Source[]): Item[] {
  return select.items.flatMap((item): Item[] => {
    if ("value" in item) return [item];
    const chosen = sources.filter(({ alias }) => item.table === undefined || alias === item.table);
    if (chosen.length === 0) fail("ER_BAD_TABLE_ERROR", item.table ?? "");
    return chosen.flatMap(({ alias, columns }) =>
      columns.map(({ name }) => ({ name, value: { kind: "column", table: alias, name } })),
    );
  });
}

/** Replaces the names of select items by their expressions, except where `isColumn` says that a column is meant. */
export function inlineAliases(
  expression: Expression,
  items: Item[],
  isColumn: (name: ColumnName) => boolean,
): Expression {
  if (expression.kind === "call") {
    const inner = isAggregate(expression) ? () => true : isColumn;
    return { ...expression, args: expression.args.map((arg) => inlineAliases(arg, items, inner)) };
  }
  if (expression.kind !== "column" || expression.table || isColumn(expression)) return expression;
  const named = items.filter(({ name }) => sameName(name, expression.name));
  if (new Set(named.map(({ value }) => JSON.stringify(value))).size > 1)
    refuse(`Using ${expression.name}, which names two select items,`);
  return named[0]?.value ?? expression;
}

const isAggregate = (expression: Expression): boolean =>
  expression.kind === "call" && Object.hasOwn(AGGREGATES, expression.name);

export const hasAggregate = (expression: Expression): boolean => parts(expression).some(isAggregate);

/**
 * Refuses a column whose value is not fixed within a group, as ONLY_FULL_GROUP_BY would reject it or MySQL would
 * pick any. `identify` gives the same text for expressions that mean the same.
 */
export function requireGrouped(
  expressions: Expression[],
  group: Expression[],
  sources: Source[],
  identify: (expression: Expression) => string,
): void {
  const grouped = new Set(group.map(identify));
  const isKeyed = ({ table, alias }: Source): boolean =>
    table?.indexes[0].columns.every(
      (at) =>
        at < table.columns.length &&
        grouped.has(identify({ kind: "column", table: alias, name: table.columns[at].name })),
    ) ?? false;
  const visit = (expression: Expression): void => {
    if (isAggregate(expression) || isCall(expression, "null") || grouped.has(identify(expression))) return;
    if (expression.kind === "call") expression.args.forEach(visit);
    if (expression.kind !== "column") return;
    const found = locate([sources], expression);
    if (found && !isKeyed(found.source))
      refuse(`Using the column ${expression.name} outside GROUP BY, DISTINCT and aggregates`);
  };
  expressions.forEach(visit);
}
