/** The tables in a FROM clause, and the names that they bring into scope. */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import type { Listed } from "../schema/information.ts";
import { sameName, type Table } from "../schema/table.ts";
import { call, isCall, operands, parts, type ColumnName, type Expression, type Select } from "../syntax/ast.ts";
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
  listed?: Listed;
  /** The parts of the ON clauses that its rows must meet. */
  conditions: Expression[];
  /** An outer join may put NULLs in its place. */
  nullable: boolean;
  /** Its SELECT uses a column of one around it. */
  isCorrelated?: true;
  /** It is in a join in parentheses, or in a right join. */
  isNested?: true;
  /** The columns that USING has merged with an earlier table's, and those that it has moved to the front. */
  merged?: Set<number>;
  leading?: number[];
  access?: Access;
  /** How to find its rows once those of the `known` tables have been found, whatever the order of the join. */
  reach?(known: Source[]): Access;
}

export type TableSource = Source & { table: Table };

export const isTable = (source: Source): source is TableSource => source.table !== undefined;

export interface Located {
  source: Source;
  column: number;
}

/** `levels` holds the sources of a SELECT, then those of each SELECT around it. */
export function locate(levels: Source[][], { table, name, position }: ColumnName): Located | undefined {
  for (const sources of levels) {
    const found = sources
      .filter(({ alias }) => table === undefined || alias === table)
      .map((source) => ({
        source,
        column: position ?? source.columns.findIndex((column) => sameName(column.name, name)),
      }))
      .filter(({ source, column }) => column >= 0 && !(table === undefined && source.merged?.has(column)));
    if (found.length > 0) return found.length > 1 ? fail("ER_NON_UNIQ_ERROR", name) : found[0];
  }
  return undefined;
}

const nameOf = ({ source, column }: Located): ColumnName => ({
  kind: "column",
  table: source.alias,
  name: source.columns[column].name,
  position: column,
});

/** The condition of a join by USING, after which each of the names means one column. */
export function joinUsing(before: Source[], added: Source[], names: string[]): Expression {
  const equalities = names.map((name) => {
    const [left, right] = [before, added].map(
      (side) => locate([side], { kind: "column", name }) ?? fail("ER_BAD_FIELD_ERROR", name),
    );
    (right.source.merged ??= new Set()).add(right.column);
    left.source.leading = [...new Set([...(left.source.leading ?? []), left.column])].toSorted((a, b) => a - b);
    return call("=", nameOf(left), nameOf(right));
  });
  return equalities.reduce((a, b) => call("and", a, b));
}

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
    const all = chosen.flatMap((source) => source.columns.map((_, column) => ({ source, column })));
    const leads = ({ source, column }: Located): number => Number(source.leading?.includes(column) ?? false);
    const shown = item.table
      ? all
      : all.filter((it) => !it.source.merged?.has(it.column)).toSorted((a, b) => leads(b) - leads(a));
    return shown.map(nameOf).map((value) => ({ name: value.name, value }));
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
  if (expression.kind !== "column" || expression.table !== undefined || isColumn(expression)) return expression;
  const named = items.filter(({ name }) => sameName(name, expression.name));
  if (new Set(named.map(({ value }) => JSON.stringify(value))).size > 1)
    refuse(`Using ${expression.name}, which names two select items,`);
  return named[0]?.value ?? expression;
}

const isAggregate = (expression: Expression): boolean =>
  expression.kind === "call" && !expression.over && Object.hasOwn(AGGREGATES, expression.name);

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
    if (expression.kind === "call") operands(expression).forEach(visit);
    if (expression.kind !== "column") return;
    const found = locate([sources], expression);
    if (found && !isKeyed(found.source))
      refuse(`Using the column ${expression.name} outside GROUP BY, DISTINCT and aggregates`);
  };
  expressions.forEach(visit);
}
