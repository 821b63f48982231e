import { refuse } from "../../errors.ts";
import type { Column } from "../../messages.ts";
import type { Server } from "../innodb/server.ts";
import type { Overlay } from "../innodb/transaction.ts";
import { currentRow, type Run } from "../innodb/write.ts";
import { Compiler, type Planning } from "../query/compiler.ts";
import { locate, type Source } from "../query/sources.ts";
import { stage } from "../query/sqlite.ts";
import type { Environment } from "../query/term.ts";
import { countOf, Translator } from "../query/translate.ts";
import type { Locking, Select } from "../syntax/ast.ts";
import type { Row, Type } from "../values/types.ts";
import { Search } from "./search.ts";

export class Query {
  readonly columns: Column[];
  readonly types: Type[];
  readonly locking?: Locking;
  readonly sources: Source[];
  private readonly select: Select;
  private readonly evaluate: (environment: Environment) => Row[];
  /** The columns to copy, if finding the rows by key is all there is to do. */
  private readonly projection?: number[];
  private readonly planSearch: () => Search;
  private search?: Search;

  constructor(select: Select, planning: Planning) {
    const compiler = new Compiler(planning);
    const translator = new Translator(compiler);
    const { sql, items, order, merges, own } = translator.select(select);
    const sources = (this.sources = translator.sources);
    [this.select, this.locking, this.evaluate] = [select, select.locking, compiler.runner(sql)];
    const origins = items.map(({ value }) => (value.kind === "column" ? locate([own], value) : undefined));
    this.types = items.map(({ type }) => type);
    this.columns = items.map(({ name, type }, at) => ({
      name,
      table: origins[at]?.source.alias ?? "",
      type: type.wire,
      ...(type.kind === "binary" && { binary: true }),
    }));
    const single = sources.length === 1 && select.tables.length === 1 ? sources[0] : undefined;
    if (single?.access?.complete && !merges && order.length === 0 && !select.offset && !origins.includes(undefined)) {
      this.projection = origins.map((origin) => origin!.column);
    }
    this.planSearch = () => {
      if (!single?.table) refuse("A locking read with a join or a subquery");
      const filter = merges ? { where: select.where, order: [] } : { ...select, order };
      // MySQL may answer an aggregate from one end of an index, without visiting the other rows.
      if (merges && !single.access?.index?.unique && items.some(({ sql: text }) => /\b(min|max)\(/.test(text)))
        refuse("A locking read of MIN or MAX");
      return new Search("select", single.table, single.alias, filter, select.locking ?? { mode: "S" }, planning);
    };
    if (select.locking && sources.length > 0) this.search = this.planSearch();
  }

  /** A read without locks. `visible` is called only if a table is read, since that is what opens a snapshot. */
  read(environment: Environment, server: Server, visible: () => Overlay[]): Row[] {
    const staged: Row[][] = [];
    const limit = countOf(this.select.limit, environment, Infinity);
    for (const { slot, table, access } of this.sources) {
      if (!table || !access) continue;
      const keys = access.keys(environment, staged);
      staged[slot] =
        limit === 0 || access.impossible(environment) ? [] : server.find(table, visible(), access.index, keys);
      if (keys && this.projection) return this.project(staged[slot].slice(0, limit));
    }
    return this.run(environment, staged);
  }

  /** A read of the latest rows, which locks them. */
  lock(run: Run): Row[] {
    (this.search ??= this.planSearch()).visit(run, () => {});
    const rows = run.progress.done.map((key) => currentRow(run, this.sources[0].table!, key)!);
    return this.projection ? this.project(rows) : this.run(run, [rows]);
  }

  private project(rows: Row[]): Row[] {
    return rows.map((row) => this.projection!.map((column) => row[column]));
  }

  private run(environment: Environment, staged: Row[][]): Row[] {
    for (const { slot, table, columns, used } of this.sources)
      if (table) stage(slot, columns.length, used, staged[slot]);
    return this.evaluate(environment);
  }
}
