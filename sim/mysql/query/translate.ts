/** A SELECT as SQLite text over scratch tables. */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import {
  call,
  conjuncts,
  isCall,
  parts,
  type ColumnName,
  type Expression,
  type Filter,
  type Literal,
  type Select,
  type Subquery,
  type TableReference,
} from "../syntax/ast.ts";
import { INT, type Cell } from "../values/types.ts";
import { planAccess, type Resolver } from "./access.ts";
import type { Compiler, Scope } from "./compiler.ts";
import {
  expandItems,
  hasAggregate,
  inlineAliases,
  locate,
  requireGrouped,
  sameName,
  type Item,
  type Located,
  type Source,
} from "./sources.ts";
import { helper, scratchTable } from "./sqlite.ts";
import { apply, comparable, condition, sortKey, truth, type Environment, type Term } from "./term.ts";

export interface Translation {
  /** Its columns are c0, c1 and so on. */
  sql: string;
  items: (Item & Term)[];
  /** The sources in its own FROM clause. */
  own: Source[];
  /** With aliases and positions replaced by what they stand for. */
  order: Filter["order"];
  /** A result row is not simply a matching row: there are groups, aggregates, DISTINCT, HAVING or row numbers. */
  merges: boolean;
}

/** SQLite takes no larger count, and nothing here has as many rows. */
export const countOf = (literal: Literal | undefined, { literals }: Environment, otherwise: number): number =>
  literal ? Math.min(Number(literals[literal.index]), 2 ** 31 - 1) : otherwise;

/** An ENUM sorts by the place of its value. */
export function orderKey(term: Term): string {
  const { members } = term.type;
  return members
    ? apply(`enum ${JSON.stringify(members)}`, INT, (value: string) => members.indexOf(value), term).sql
    : sortKey(term);
}

export class Translator {
  /** Of the whole statement, by slot. */
  readonly sources: Source[] = [];
  private readonly compiler: Compiler;

  constructor(compiler: Compiler) {
    this.compiler = compiler;
  }

  select(select: Select, outer: Source[][] = []): Translation {
    const { compiler } = this;
    const own: Source[] = [];
    const levels = [own, ...outer];
    const plain = this.scope(levels);
    const from = select.tables.map((reference, at) => {
      if (own.some(({ alias }) => alias === reference.alias)) fail("ER_NONUNIQ_TABLE", reference.alias);
      const sql = this.source(reference, levels);
      if (reference.lateral) return "";
      const on = reference.on ? ` ON ${truth(compiler.term(reference.on, plain))}` : "";
      return `${at === 0 ? "FROM" : reference.left ? "LEFT JOIN" : "CROSS JOIN"} ${sql} s${own[at].slot}${on}`;
    });
    const listed = expandItems(select, own);
    const sorted = (terms: Filter["order"], within: Scope): string[] =>
      terms.map(({ by, descending }) => orderKey(compiler.term(by, within)) + (descending ? " DESC" : ""));
    const scope = { ...plain, ungrouped: plain };
    const items = listed.map((item) => ({ ...item, ...compiler.term(item.value, scope) }));
    if (select.numbering) {
      if (select.distinct || select.group.length > 0 || select.locking) refuse("ROW_NUMBER() with groups or locks");
      const sql = `row_number() OVER (ORDER BY ${sorted(select.numbering.order, plain).join()})`;
      items.push({ value: call("row_number"), name: select.numbering.name, sql, type: INT });
    }
    const filters = select.where ? [truth(compiler.term(select.where, plain))] : [];
    const { group, having, order } = this.resolveClauses(select, listed, own);
    const later = [...(having ? [having] : []), ...order.map(({ by }) => by)];
    const aggregates = group.length > 0 || [...listed.map(({ value }) => value), ...later].some(hasAggregate);
    if (aggregates && select.distinct) refuse("DISTINCT together with GROUP BY or an aggregate");
    const keys = select.distinct ? listed.map(({ value }) => value) : group;
    const grouped = aggregates || select.distinct;
    if (grouped)
      requireGrouped([...listed.map(({ value }) => value), ...later], keys, own, (expression) =>
        this.identify(expression, levels),
      );
    const havings = having ? [truth(compiler.term(having, scope))] : [];
    if (!grouped) filters.push(...havings.splice(0));
    for (const [at, source] of own.entries())
      this.planAccess(source, [...conjuncts(select.tables[at].on), ...conjuncts(select.where)], levels);

    const clause = (keyword: string, terms: string[], separator = ", "): string =>
      terms.length > 0 ? `${keyword} ${terms.join(separator)}` : "";
    const count = (literal?: Literal): string =>
      compiler.input(INT, (environment) => countOf(literal, environment, 0)).sql;
    const clauses = [
      clause(
        "SELECT",
        items.map(({ sql }, at) => `${sql} AS c${at}`),
      ),
      ...from,
      clause("WHERE", filters, " AND "),
      clause(
        "GROUP BY",
        keys.map((key) => sortKey(compiler.term(key, plain))),
      ),
      clause("HAVING", havings),
      clause("ORDER BY", sorted(order, scope)),
      select.limit ? `LIMIT ${count(select.limit)} OFFSET ${count(select.offset)}` : "",
    ];
    return { sql: clauses.join(" "), items, own, order, merges: grouped || Boolean(having ?? select.numbering) };
  }

  /** Adds a source to the innermost level, and gives the SQL for its rows. */
  private source(reference: TableReference, levels: Source[][]): string {
    const [{ from, alias, lateral }, [own, ...outer]] = [reference, levels];
    if (lateral && !(reference.left && isCall(reference.on!, "true") && this.hasOneRowAtMost(from)))
      refuse("This LATERAL join", "only LEFT JOIN LATERAL ... ON TRUE of at most one row is");
    const table = typeof from === "string" ? this.compiler.planning.table(from) : undefined;
    const derived = typeof from === "string" ? undefined : this.nested(from, lateral ? levels : outer);
    const source = {
      slot: this.sources.length,
      alias,
      table,
      columns: table?.columns ?? derived!.items,
      used: new Set<number>(),
      lateral: lateral ? derived!.sql : undefined,
    };
    this.sources.push(source);
    own.push(source);
    return derived ? `(${derived.sql})` : scratchTable(source.slot, source.columns.length);
  }

  private hasOneRowAtMost(from: string | Select): boolean {
    if (typeof from === "string") return false;
    const { items, tables, group, limit } = from;
    if (group.length === 0 && items.some((item) => "value" in item && hasAggregate(item.value))) return true;
    if (limit && Number(this.compiler.constant(limit)) <= 1) return true;
    return tables.every((table) => this.hasOneRowAtMost(table.from));
  }

  private nested(select: Select, outer: Source[][]): Translation {
    return select.locking ? refuse("A locking subquery") : this.select(select, outer);
  }

  private scope(levels: Source[][]): Scope {
    return {
      column(name) {
        const { source, column } =
          locate(levels, name) ?? fail("ER_BAD_FIELD_ERROR", [name.table ?? [], name.name].flat().join("."));
        source.used.add(column);
        const sql = source.lateral ? `(SELECT q.c${column} FROM (${source.lateral}) q)` : `s${source.slot}.c${column}`;
        return { sql, type: source.columns[column].type };
      },
      subquery: (subquery) => this.subquery(subquery, levels),
    };
  }

  private subquery({ use, select, operand }: Subquery, levels: Source[][]): Term {
    const { sql, items } = this.nested(select, levels);
    if (use === "exists") return condition(`EXISTS (${sql})`);
    if (items.length > 1) fail("ER_OPERAND_COLUMNS");
    const { type } = items[0];
    if (!operand) {
      const only = (count: Cell, value: Cell): Cell => (Number(count) > 1 ? fail("ER_SUBQUERY_NO_1_ROW") : value);
      return { sql: `(SELECT ${helper("only", only, ["count(*)", "max(q.c0)"])} FROM (${sql}) q)`, type };
    }
    if (select.limit) refuse("LIMIT in an IN subquery");
    const [value, candidate] = comparable([this.compiler.term(operand, this.scope(levels)), { sql: "q.c0", type }]);
    return condition(`${value} IN (SELECT ${candidate} FROM (${sql}) q)`);
  }

  /** A bare name in ORDER BY is an item before it is a column. Elsewhere a column comes first. */
  private resolveClauses(select: Select, items: Item[], own: Source[]): Pick<Select, "group" | "having" | "order"> {
    const isColumn = (name: ColumnName): boolean => locate([own], name) !== undefined;
    const resolve = (expression: Expression, prefersItem: boolean): Expression => {
      if (expression.kind !== "literal" || expression.type.kind !== "int") {
        return inlineAliases(expression, items, prefersItem && expression.kind === "column" ? () => false : isColumn);
      }
      const position = Number(this.compiler.constant(expression));
      return items[position - 1]?.value ?? fail("ER_BAD_FIELD_ERROR", position);
    };
    const group = select.group.map((key) => resolve(key, false));
    const named = (expressions: Expression[], { name }: ColumnName): boolean =>
      expressions.some((key) => key.kind === "column" && sameName(key.name, name));
    const isKey = (name: ColumnName): boolean =>
      named(group, name) ||
      (!items.some((item) => sameName(item.name, name.name)) &&
        (named(
          items.map(({ value }) => value),
          name,
        ) ||
          fail("ER_BAD_FIELD_ERROR", name.name)));
    return {
      group,
      having: select.having && inlineAliases(select.having, items, isKey),
      // MySQL leaves the rows in the order in which it numbered them.
      order:
        select.numbering && select.order.length === 0
          ? select.numbering.order
          : select.order.map(({ by, descending }) => ({ by: resolve(by, true), descending })),
    };
  }

  private identify(expression: Expression, levels: Source[][]): string {
    const label = (part: Expression): unknown => {
      if (part.kind === "literal") return [this.compiler.constant(part)];
      if (part.kind !== "column")
        return part.kind === "call" ? `${part.name} ${part.option} ${part.args.length}` : part;
      const found = locate(levels, part);
      return `${found?.source.slot}.${found?.column}`;
    };
    // Only an expression with a column can be at stake, and reading the others' literals would spoil the plan's reuse.
    const all = parts(expression);
    return all.some(({ kind }) => kind === "column") && !hasAggregate(expression) ? JSON.stringify(all.map(label)) : "";
  }

  private planAccess(source: Source, conditions: Expression[], levels: Source[][]): void {
    if (!source.table) return;
    // An ON clause may use a bare name that only a later table makes ambiguous.
    const isShared = (name: ColumnName): boolean => levels[0].filter((other) => locate([[other]], name)).length > 1;
    const find = (name: ColumnName): Located | undefined => (isShared(name) ? undefined : locate(levels, name));
    const resolver: Resolver = {
      own: (name) => (find(name)?.source === source ? find(name)!.column : undefined),
      earlier(name) {
        const found = find(name);
        if (!found?.source.table || found.source.slot >= source.slot) return undefined;
        return {
          type: found.source.columns[found.column].type,
          get: (_, staged) => staged[found.source.slot].map((row) => row[found.column]),
        };
      },
    };
    source.access = planAccess(source.table, conditions, resolver, this.compiler.planning);
  }
}
