/** A SELECT as SQLite text over scratch tables. */
import { present } from "../../assert.ts";
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import {
  conjuncts,
  isCall,
  parts,
  type Call,
  type ColumnName,
  type Expression,
  type Literal,
  type Ordering,
  type Recursion,
  type Select,
  type Subquery,
  type TableReference,
  type Union,
} from "../syntax/ast.ts";
import { sameName } from "../schema/table.ts";
import { INT, type Cell } from "../values/types.ts";
import { planAccess, type Access, type Resolver } from "./access.ts";
import { clause, Compiler, type Scope } from "./compiler.ts";
import {
  expandItems,
  hasAggregate,
  inlineAliases,
  joinUsing,
  locate,
  requireGrouped,
  type Item,
  type Located,
  type Source,
} from "./sources.ts";
import { helper, scratchTable } from "./sqlite.ts";
import { comparable, condition, sortKey, truth, type Environment, type Term } from "./term.ts";
import { recursiveUnion, union, type Derived } from "./union.ts";

export interface Translation {
  /** Its columns are c0, c1 and so on. */
  sql: string;
  items: (Item & Term)[];
  /** The sources in its own FROM clause. */
  own: Source[];
  /** With aliases and positions replaced by what they stand for. */
  order: Ordering;
  /** A result row is not simply a matching row: there are groups, aggregates, DISTINCT, HAVING or windows. */
  merges: boolean;
}

/** SQLite takes no larger count, and nothing here has as many rows. */
export const countOf = (literal: Literal | undefined, { literals }: Environment, otherwise: number): number =>
  literal ? Math.min(Number(literals[literal.index]), 2 ** 31 - 1) : otherwise;

const isWindow = (expression: Expression): boolean => expression.kind === "call" && expression.over !== undefined;

/** MySQL leaves rows in the order in which it numbered them, and Drizzle sorts a derived table in this way. */
function windowOrder(items: Item[]): Ordering {
  const { over } = items.flatMap(({ value }) => parts(value)).findLast(isWindow) as Call;
  return [...(over?.partition.map((by) => ({ by, descending: false })) ?? []), ...(over?.order ?? [])];
}

export class Translator {
  /** Of the whole statement, by slot. */
  readonly sources: Source[] = [];
  hasSubquery = false;
  hasView = false;
  /** It has used a column of `written`. */
  isCorrelated = false;
  private readonly recursions = new Map<Recursion, Derived>();

  /** `written` has the columns of a row that is being written, which lie outside every SELECT. */
  constructor(
    private readonly compiler: Compiler,
    private readonly written?: Scope,
  ) {}

  select(select: Select, outer: Source[][] = []): Translation {
    const { compiler } = this;
    const own: Source[] = [];
    const levels = [own, ...outer];
    const plain = this.scope(levels);
    const from = this.joins(select.tables, levels);
    const listed = expandItems(select, own);
    const scope = { ...plain, ungrouped: plain };
    const items = listed.map((item) => ({ ...item, ...compiler.term(item.value, scope) }));
    const filters = select.where ? [truth(compiler.term(select.where, plain))] : [];
    const { group, having, order: stated } = this.resolveClauses(select, listed, own);
    const values = listed.map(({ value }) => value);
    const windows = values.some((value) => parts(value).some(isWindow));
    const order = windows && stated.length === 0 && !select.distinct ? windowOrder(listed) : stated;
    const later = [...(having ? [having] : []), ...order.map(({ by }) => by)];
    const aggregates = group.length > 0 || [...values, ...later].some(hasAggregate);
    const identify = (expression: Expression): string => this.identify(expression, levels);
    // DISTINCT changes nothing if there is one row, or if each row shows the key of its group.
    const distinct =
      select.distinct && !(aggregates && group.every((key) => values.map(identify).includes(identify(key))));
    if (distinct && (aggregates || windows)) refuse("DISTINCT over groups or windows");
    if (windows && select.locking) refuse("A locking read with a window function");
    const keys = distinct ? values : group;
    const grouped = aggregates || distinct;
    if (grouped) requireGrouped([...values, ...later], keys, own, identify);
    const havings = having ? [truth(compiler.term(having, scope))] : [];
    if (!grouped) filters.push(...havings.splice(0));
    this.planAccess(conjuncts(select.where), levels);

    const count = (literal?: Literal): string =>
      compiler.input(INT, (environment) => countOf(literal, environment, 0)).sql;
    const clauses = [
      clause(
        "SELECT",
        items.map(({ sql }, at) => `${sql} AS c${at}`),
      ),
      from && `FROM ${from}`,
      clause("WHERE", filters, " AND "),
      clause(
        "GROUP BY",
        keys.map((key) => sortKey(compiler.term(key, plain))),
      ),
      clause("HAVING", havings),
      clause("ORDER BY", compiler.sorted(order, scope)),
      select.limit ? `LIMIT ${count(select.limit)} OFFSET ${count(select.offset)}` : "",
    ];
    return { sql: clauses.join(" "), items, own, order, merges: grouped || windows || having !== undefined };
  }

  /** Adds joined tables to the innermost level, and gives their SQL. */
  private joins(references: TableReference[], levels: Source[][]): string {
    const [own] = levels;
    const first = own.length;
    const joined = references.map((stated, at) => {
      const view = typeof stated.from === "string" ? this.compiler.planning.view(stated.from) : undefined;
      const reference = { ...stated, ...view };
      this.hasView ||= view !== undefined;
      const { from, outer, using } = reference;
      const start = own.length;
      const sql = Array.isArray(from) ? `(${this.joins(from, levels)})` : this.source(reference, from, levels);
      const [before, added] = [own.slice(first, start), own.slice(start)];
      if (using && outer === "right") refuse("RIGHT JOIN with USING");
      const on = using ? joinUsing(before, added, using) : reference.on;
      for (const source of outer === "left" ? added : outer === "right" ? before : []) source.nullable = true;
      for (const source of outer === "right" ? [...before, ...added] : Array.isArray(from) ? added : [])
        source.isNested = true;
      // The condition of a right join drops no row of the table that it adds.
      for (const source of outer === "right" ? [] : added) source.conditions.push(...conjuncts(on));
      if (reference.lateral) return "";
      const keyword = at === 0 ? "" : `${outer?.toUpperCase() ?? "CROSS"} JOIN`;
      return `${keyword} ${sql}${on ? ` ON ${truth(this.compiler.term(on, this.scope(levels)))}` : ""}`;
    });
    return joined.join(" ");
  }

  /** Adds a source to the innermost level, and gives the SQL for its rows. */
  private source(
    reference: TableReference,
    from: Exclude<TableReference["from"], unknown[]>,
    levels: Source[][],
  ): string {
    const [{ alias, lateral, names }, [own, ...outer], { planning }] = [reference, levels, this.compiler];
    if (own.some((other) => other.alias === alias)) fail("ER_NONUNIQ_TABLE", alias);
    if (
      lateral &&
      !(reference.outer === "left" && reference.on && isCall(reference.on, "true") && this.hasOneRowAtMost(from))
    )
      refuse("This LATERAL join", "only LEFT JOIN LATERAL ... ON TRUE of at most one row is");
    const add = (columns: Source["columns"], more: Partial<Source>): number => {
      const source = {
        slot: this.sources.length,
        alias,
        columns,
        used: new Set<number>(),
        conditions: [],
        nullable: false,
        ...more,
      };
      this.sources.push(source);
      own.push(source);
      return source.slot;
    };
    if (typeof from === "string" || from.kind === "listing") {
      const more = typeof from === "string" ? { table: planning.table(from) } : { listed: planning.describe(from) };
      const { columns } = more.table ?? more.listed.table;
      const slot = add(columns, more);
      return `${scratchTable(slot, columns.length)} s${slot}`;
    }
    const derived = this.derived(from, lateral ? levels : outer);
    if (names && names.length !== derived.items.length) refuse("A list of columns that does not match its query");
    const columns = derived.items.map(({ name, type }, at) => ({ name: names?.[at] ?? name, type }));
    const slot = add(columns, { lateral: lateral ? derived.sql : undefined });
    return `${from.kind === "recursion" ? derived.sql : `(${derived.sql})`} s${slot}`;
  }

  private derived(from: Select | Union | Recursion, outer: Source[][]): Derived {
    if (from.kind === "select") return this.nested(from, outer);
    if (from.kind === "recursion")
      return this.recursions.get(from) ?? refuse("A recursion in the first SELECT of its UNION");
    const { self, distinctParts } = from;
    if (!self)
      return union(
        from.parts.map((part) => this.nested(part, outer)),
        distinctParts,
      );
    if (distinctParts > 0 && distinctParts < from.parts.length) refuse("A recursion with both UNION and UNION ALL");
    const first = this.nested(from.parts[0], outer);
    const name = `r${this.sources.length}`;
    this.recursions.set(self, { sql: name, items: first.items });
    const rest = from.parts.slice(1).map((part) => this.nested(part, outer));
    const widths = first.items.map(({ value, type }) =>
      type.kind === "text" && isCall(value, "cast") && value.args[1]
        ? Number(this.compiler.constant(value.args[1]))
        : undefined,
    );
    return recursiveUnion(name, [first, ...rest], distinctParts > 0, widths);
  }

  private hasOneRowAtMost(from: TableReference["from"]): boolean {
    if (typeof from === "string" || !("items" in from)) return false;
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
      column: (name) => {
        const found = locate(levels, name);
        if (!found) return this.outside(name, levels);
        const { source, column } = found;
        source.used.add(column);
        if (!levels[0].includes(source)) for (const inner of levels[0]) inner.isCorrelated = true;
        const sql = source.lateral ? `(SELECT q.c${column} FROM (${source.lateral}) q)` : `s${source.slot}.c${column}`;
        return { sql, type: source.columns[column].type };
      },
      subquery: (subquery) => this.subquery(subquery, levels),
    };
  }

  private outside(name: ColumnName, levels: Source[][]): Term {
    const text = [name.table ?? [], name.name].flat().join(".");
    if (levels.flat().some(({ listed }) => listed)) refuse(`The column ${text} of information_schema`);
    this.isCorrelated = true;
    return this.written?.column(name, this.compiler) ?? fail("ER_BAD_FIELD_ERROR", text);
  }

  private subquery({ use, select, operand }: Subquery, levels: Source[][]): Term {
    this.hasSubquery = true;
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
      order: select.order.map(({ by, descending }) => ({ by: resolve(by, true), descending })),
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
    // Only an expression with a column needs to be grouped. Reading the literals of any other would keep statements of
    // the same shape from sharing the plan.
    const all = parts(expression);
    return all.some(({ kind }) => kind === "column") && !hasAggregate(expression) ? JSON.stringify(all.map(label)) : "";
  }

  private planAccess(where: Expression[], levels: Source[][]): void {
    const [own] = levels;
    const inner = own.flatMap(({ nullable, isNested, conditions }) => (nullable || isNested ? [] : conditions));
    for (const source of own) {
      if (!source.table && !source.listed) continue;
      const { conditions, nullable, isNested } = source;
      source.access = this.access(source, [...conditions, ...where], levels, ({ slot }) => slot < source.slot);
      if (isNested) continue;
      source.reach = (known) =>
        this.access(source, nullable ? conditions : [...inner, ...where], levels, (other) => known.includes(other));
    }
  }

  /** `isKnown` picks the sources whose rows are found before this one's. */
  private access(
    source: Source,
    conditions: Expression[],
    levels: Source[][],
    isKnown: (other: Source) => boolean,
  ): Access {
    const { planning } = this.compiler;
    // An ON clause may use a bare name that only a later table makes ambiguous.
    const isShared = (name: ColumnName): boolean => levels[0].filter((other) => locate([[other]], name)).length > 1;
    const find = (name: ColumnName): Located | undefined => (isShared(name) ? undefined : locate(levels, name));
    const resolver: Resolver = {
      own: (name) => {
        const found = find(name);
        return found?.source === source ? found.column : undefined;
      },
      earlier: (name) => {
        if (isShared(name)) return undefined;
        const found = find(name);
        if (!found) {
          const { type, get } = this.written?.column(name, new Compiler(planning)) ?? {};
          return type && get && { type, get: (environment) => [get(environment)] };
        }
        if (!found.source.table || !isKnown(found.source)) return undefined;
        return {
          type: found.source.columns[found.column].type,
          get: (_, staged) => staged[found.source.slot].map((row) => row[found.column]),
        };
      },
    };
    const table = present(source.table ?? source.listed?.table, "a table behind each source that is staged");
    return planAccess(table, conditions, resolver, planning);
  }
}
