import { refuse } from "../../errors.ts";
import type { Column } from "../../messages.ts";
import { WAIT } from "../innodb/locks.ts";
import type { Server } from "../innodb/server.ts";
import type { Overlay } from "../innodb/transaction.ts";
import { foundRow, type Run } from "../innodb/write.ts";
import { Compiler, type Planning, type Scope } from "../query/compiler.ts";
import { isTable, locate, type Source, type TableSource } from "../query/sources.ts";
import { stage } from "../query/sqlite.ts";
import type { Environment } from "../query/term.ts";
import { countOf, Translator, type Translation } from "../query/translate.ts";
import type { Listed } from "../schema/information.ts";
import type { Index } from "../schema/table.ts";
import type { ColumnName, Locking, Select } from "../syntax/ast.ts";
import { compareKeys, type Cell, type Key, type Row, type Type } from "../values/types.ts";
import { JoinLocks, type LockingOf } from "./locking.ts";
import { Search } from "./search.ts";

/** What stands in for a table's committed rows. It is asked only if the table is read, since that opens a snapshot. */
export type Visible = (source: TableSource) => Overlay[];

export const SHARED: Locking = { mode: "S" };

export const keyColumns = ({ table, alias }: TableSource): ColumnName[] =>
  table.indexes[0].columns.map((at) => ({ kind: "column", table: alias, name: table.columns[at].name }));

/** The primary key that the values of `keyColumns` make. */
export function keyFrom({ table }: TableSource, cells: Row): Key | null {
  const { columns } = table.indexes[0];
  const row: Cell[] = [];
  for (const [at, column] of columns.entries()) row[column] = cells[at];
  return table.key(columns, row);
}

function findListed({ table, rows }: Listed, index: Index | undefined, keys: Key[] | undefined): Row[] {
  if (!index || !keys) return rows.sorted();
  const found = keys.flatMap((key) => [...(rows.entries(table, index).get(key) ?? [])]);
  return found.sort(compareKeys).flatMap((key) => [rows.byKey.get(key) ?? []]);
}

const project = (rows: Row[], columns: number[]): Row[] => rows.map((row) => columns.map((column) => row[column]));

/** MySQL may answer MIN or MAX from one end of an index, without visiting the other rows. */
const hasMinOrMax = ({ items }: Translation): boolean => items.some(({ sql }) => /\b(min|max)\(/.test(sql));

export class Query {
  readonly columns: Column[];
  readonly types: Type[];
  readonly locking?: Locking;
  /** The tables of the whole statement, and those of its own FROM clause. */
  readonly tables: TableSource[];
  readonly own: TableSource[];
  /** It reads the row of the statement that it is part of. */
  readonly isCorrelated: boolean;
  private readonly sources: Source[];
  private readonly translation: Translation;
  private readonly evaluate: (environment: Environment) => Row[];
  /** Its one table, if there is nothing else in it. */
  private readonly single?: TableSource;
  /** The columns to copy, if finding the rows by key is all there is to do. */
  private readonly projection?: number[];
  private search?: Search;
  private joinLocks?: JoinLocks;
  private keys?: Query;

  /** `outer` has the columns of a row that is being written. */
  constructor(
    private readonly select: Select,
    private readonly planning: Planning,
    private readonly outer?: Scope,
  ) {
    const compiler = new Compiler(planning);
    const translator = new Translator(compiler, outer);
    const { sql, items, order, merges, own } = (this.translation = translator.select(select));
    [this.sources, this.isCorrelated] = [translator.sources, translator.isCorrelated];
    [this.tables, this.own] = [this.sources.filter(isTable), own.filter(isTable)];
    [this.locking, this.evaluate] = [select.locking, compiler.runner(sql)];
    const origins = items.map(({ value }) => (value.kind === "column" ? locate([own], value) : undefined));
    this.types = items.map(({ type }) => type);
    this.columns = items.map(({ name, type }, at) => ({
      name,
      table: origins[at]?.source.alias ?? "",
      type: type.wire,
      ...(type.kind === "binary" && { binary: true }),
    }));
    const single = (this.single = this.sources.length === 1 && !translator.hasSubquery ? this.own[0] : undefined);
    const copied = origins.flatMap((origin) => origin?.column ?? []);
    if (single?.access?.complete && !merges && order.length === 0 && !select.offset && copied.length === items.length)
      this.projection = copied;
    if (select.locking && translator.hasView) refuse("A locking read of a view");
    for (const name of select.locking?.of ?? [])
      if (!own.some(({ alias }) => alias === name)) refuse(`Locking ${name}, which is not in the FROM clause,`);
    if (select.locking && single) this.search = this.planSearch(single);
    // The query for the keys is planned now, because it may read tables and literals, which the catalog notes with the
    // plan.
    if (!single && this.own.length > 0 && (select.locking ?? planning.strict)) this.planKeys();
  }

  /** A read without locks. */
  read(environment: Environment, server: Server, visible: Visible): Row[] {
    const staged: Row[][] = [];
    const limit = countOf(this.select.limit, environment, Infinity);
    for (const source of this.sources) {
      const { slot, access, listed } = source;
      if (!access) continue;
      const keys = access.keys(environment, staged);
      if (limit === 0 || access.impossible(environment)) staged[slot] = [];
      else if (listed) staged[slot] = findListed(listed, access.index, keys);
      else if (isTable(source)) staged[slot] = server.find(source.table, visible(source), access.index, keys);
      if (keys && this.projection) return project(staged[slot].slice(0, limit), this.projection);
    }
    return this.run(environment, staged);
  }

  /**
   * A SELECT that locks the latest rows. FOR UPDATE and FOR SHARE do not apply to its subqueries, but SERIALIZABLE
   * does.
   */
  lock(run: Run): Row[] {
    const { single, locking } = this;
    const { server, transaction } = run;
    if (single) {
      (this.search ??= this.planSearch(single)).visit(run, () => {});
      const rows = run.progress.done.map((key) => foundRow(run, single.table, key));
      return this.projection ? project(rows, this.projection) : this.run(run, [rows]);
    }
    const otherwise = transaction.isolation === "serializable" && !transaction.single ? SHARED : undefined;
    const lockingOf: LockingOf = (source) =>
      (this.own.includes(source) && (locking?.of?.includes(source.alias) ?? true) && locking) || otherwise;
    const visible: Visible = (source) => (lockingOf(source) ? [transaction.writes] : server.visible(transaction));
    try {
      return this.readLocked(run, lockingOf, visible);
    } catch (error) {
      // The optimiser may run such a subquery, and so open the snapshot, before the wait or after it.
      if (error === WAIT && !transaction.view && this.tables.some((it) => !lockingOf(it) && !it.isCorrelated))
        refuse("A locking read that waits, and whose subquery has no snapshot yet,", "run the subquery on its own");
      throw error;
    }
  }

  /** Locks by the rules for joins, and then reads. */
  readLocked(run: Run, lockingOf: LockingOf, visible: Visible): Row[] {
    if (countOf(this.select.limit, run, 1) > 0) {
      this.joinLocks ??= new JoinLocks(this.own, this.tables, this.planning);
      this.joinLocks.take(run, lockingOf, () => this.contributors(run, visible));
    }
    return this.read(run, run.server, visible);
  }

  /** The tables of which it can be told which rows reach the result. */
  private get keyed(): TableSource[] {
    // With a LIMIT, MySQL may stop once it has enough groups.
    const stopsEarly = this.translation.merges && (this.select.limit !== undefined || hasMinOrMax(this.translation));
    return stopsEarly ? [] : this.own.filter(({ table }) => !table.hiddenKey);
  }

  /** The same query, for the primary keys of the rows that reach its result. */
  private planKeys(): Query | undefined {
    const { select, keyed } = this;
    if (keyed.length === 0) return undefined;
    const items = keyed.flatMap(keyColumns).map((value) => ({ value, name: "" }));
    const order = select.limit ? this.translation.order : [];
    const plain = { ...select, items, order, distinct: false, group: [], having: undefined, locking: undefined };
    return (this.keys ??= new Query(plain, { ...this.planning, strict: false }, this.outer));
  }

  private contributors(run: Run, visible: Visible): Map<TableSource, Set<Key>> {
    const query = this.planKeys();
    // The two queries' own tables correspond, and any other is in a subquery of both.
    const counterpart = (source: TableSource): TableSource =>
      this.own[query?.own.indexOf(source) ?? -1] ?? this.tables.find((it) => !this.own.includes(it)) ?? source;
    const rows = query?.read(run, run.server, (source) => visible(counterpart(source))) ?? [];
    let end = 0;
    return new Map(
      this.keyed.map((source) => {
        const start = end;
        end += source.table.indexes[0].columns.length;
        return [source, new Set(rows.flatMap((row) => keyFrom(source, row.slice(start, end)) ?? []))];
      }),
    );
  }

  private planSearch({ table, alias, access }: TableSource): Search {
    const { select } = this;
    const { merges, order } = this.translation;
    const filter = merges ? { where: select.where, order: [] } : { ...select, order };
    if (merges && !access?.index?.unique && hasMinOrMax(this.translation)) refuse("A locking read of MIN or MAX");
    return new Search("select", table, alias, filter, select.locking ?? SHARED, this.planning);
  }

  private run(environment: Environment, staged: Row[][]): Row[] {
    for (const { slot, access, columns, used } of this.sources)
      if (access) stage(slot, columns.length, used, staged[slot]);
    return this.evaluate(environment);
  }
}
