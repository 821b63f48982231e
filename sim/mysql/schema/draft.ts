/** A table while CREATE TABLE, ALTER TABLE and CREATE INDEX are still adding to it. */
import { LabError, refuse } from "../../errors.ts";
import { sameName } from "../query/sources.ts";
import { isCall, parts } from "../syntax/ast.ts";
import type { Cursor } from "../syntax/cursor.ts";
import { columnValue, expression } from "../syntax/query.ts";
import { collationNamed } from "../values/collation.ts";
import { JSON_TYPE, type Cell } from "../values/types.ts";
import { columnType, resolveEncoding, takeEncoding, type Encoding } from "./column.ts";
import { Table, type Index, type TableColumn } from "./table.ts";

const ACTIONS = ["restrict", "no action", "cascade", "set null"];
const IGNORED_OPTIONS = ["comment", "row_format", "key_block_size", "stats_persistent", "stats_auto_recalc"];

export class Draft {
  readonly table: Table;
  private serial?: TableColumn;
  private readonly encoding: Encoding = {};
  private readonly encodings = new Map<TableColumn, Encoding>();
  private keys: { name: string; columns: string[]; unique: boolean }[] = [];
  private references: {
    name: string;
    columns: string[];
    parent: string;
    targets: string[];
    onDelete: string;
    onUpdate: string;
  }[] = [];

  constructor(id: number, name: string) {
    this.table = new Table(id, name);
  }

  /** Reads a column, an index or a constraint. */
  element(cursor: Cursor, literals: Cell[]): void {
    const name = cursor.take("constraint") && cursor.atName() ? cursor.name() : undefined;
    const kind = cursor.take("primary key", "unique", "key", "index", "fulltext", "foreign key", "check");
    if (!kind) return this.column(cursor, literals);
    if (kind === "check") return this.check(cursor, literals, name);
    cursor.take("key", "index");
    const ownName = cursor.atName() ? cursor.name() : name;
    if (kind === "foreign key") this.reference(cursor, name ?? ownName);
    else this.index(cursor, kind === "primary key" ? "PRIMARY" : ownName, kind === "primary key" || kind === "unique");
  }

  index(cursor: Cursor, name: string | undefined, unique: boolean): void {
    cursor.take("using btree", "using hash");
    const columns = cursor.parenthesised(() => {
      const column = cursor.name();
      if (cursor.take("( \0i )", "desc") && unique) refuse("A unique key on a prefix or in descending order");
      cursor.take("asc", "desc");
      return column;
    });
    while (cursor.take("using btree", "using hash", "comment \0s"));
    this.addKey(name, columns, unique);
  }

  /** An unnamed key is called after its first column. */
  private addKey(given: string | undefined, columns: string[], unique: boolean): void {
    let name = given ?? columns[0];
    for (let count = 2; !given && this.keys.some((key) => sameName(key.name, name)); count++)
      name = `${columns[0]}_${count}`;
    this.keys.push({ name, columns, unique });
  }

  /** Gives a foreign key the index that it needs, unless it has one. */
  private cover({ name, columns }: Draft["references"][number]): void {
    if (!this.keys.some((key) => columns.every((column, at) => key.columns[at] === column)))
      this.addKey(name, columns, false);
  }

  dropKey(name: string): void {
    if (!this.keys.some((key) => sameName(key.name, name))) throw new LabError(`There is no key ${name} to drop`);
    for (const column of name === "PRIMARY" ? this.keys.find((key) => key.name === name)!.columns : [])
      this.table.columns[this.table.column(column)].nullable = false;
    this.keys = this.keys.filter((key) => !sameName(key.name, name));
  }

  dropReference(name: string): void {
    const dropped = this.references.find((reference) => sameName(reference.name, name));
    if (!dropped) throw new LabError(`There is no foreign key ${name} to drop`);
    this.references = this.references.filter((reference) => reference !== dropped);
    this.cover(dropped);
  }

  /** Takes a column out of the table, and gives its place. Keys on it stay. */
  takeColumn(name: string): number {
    const at = this.table.column(name);
    const [column] = this.table.columns.splice(at, 1);
    this.encodings.delete(column);
    if (column === this.serial) this.serial = undefined;
    return at;
  }

  /** Renames a column in the keys, or without a new name drops it from them. */
  rekey(name: string, renamed?: string): void {
    const uses = ({ columns }: { columns: string[] }): boolean => columns.some((column) => sameName(column, name));
    const isChecked = this.table.checks.some((check) =>
      parts(check.expression).some((part) => part.kind === "column" && sameName(part.name, name)),
    );
    if (isChecked || (!renamed && this.references.some(uses)))
      refuse(`Dropping or renaming ${name}, which a constraint uses,`);
    for (const key of [...this.keys, ...this.references])
      key.columns = key.columns.flatMap((column) => (sameName(column, name) ? (renamed ?? []) : column));
    this.keys = this.keys.filter(({ columns }) => columns.length > 0);
  }

  options(cursor: Cursor): void {
    for (; cursor.peek(); cursor.take(",")) {
      if (takeEncoding(cursor, this.encoding)) continue;
      const option = cursor.expect("engine", "auto_increment", ...IGNORED_OPTIONS);
      cursor.take("=");
      const value = cursor.peek()[0] === "\0" ? cursor.value() : cursor.next();
      if (option === "auto_increment") this.table.firstSerial = Number(value);
      if (option === "engine" && String(value).toLowerCase() !== "innodb") refuse(`The storage engine ${value}`);
    }
  }

  /** Reads a column, which goes in at `place` unless it says FIRST or AFTER. */
  column(cursor: Cursor, literals: Cell[], place = this.table.columns.length): void {
    const { columns } = this.table;
    const name = cursor.name();
    if (columns.some((other) => other.name.toLowerCase() === name.toLowerCase()))
      throw new LabError(`Duplicate column name '${name}'`);
    const isSerial = cursor.peek() === "serial";
    const column: TableColumn = { name, ...columnType(cursor), nullable: !isSerial };
    const encoding: Encoding = {};
    this.encodings.set(column, encoding);
    if (isSerial) this.addKey(undefined, [name], true);
    if (isSerial) this.serial = column;
    while (![",", ")", ""].includes(cursor.peek())) {
      if (takeEncoding(cursor, encoding) || cursor.take("null", "comment \0s")) continue;
      if (cursor.take("not null")) column.nullable = false;
      else if (cursor.take("default")) column.initial = { expression: columnValue(cursor), literals };
      else if (cursor.take("on update")) column.onUpdate = { expression: columnValue(cursor), literals };
      else if (cursor.take("auto_increment")) [this.serial, column.nullable] = [column, false];
      else if (cursor.take("primary key")) this.addKey("PRIMARY", [name], true);
      else if (cursor.take("unique key", "unique")) this.addKey(undefined, [name], true);
      else if (cursor.take("binary")) encoding.binary = true;
      else if (cursor.take("first")) place = 0;
      else if (cursor.take("after")) place = this.table.column(cursor.name()) + 1;
      else if (cursor.take("check")) this.check(cursor, literals, undefined, column);
      else if (cursor.take("generated", "as")) refuse("A generated column");
      else if (cursor.peek() === "references") this.reference(cursor, undefined, [name]);
      else cursor.stuck();
    }
    columns.splice(place, 0, column);
  }

  private check(cursor: Cursor, literals: Cell[], name?: string, column?: TableColumn): void {
    const { checks } = this.table;
    const [condition] = cursor.parenthesised(() => expression(cursor));
    // This is how MariaDB prints a JSON column.
    if (column?.size === 2 ** 32 - 1 && isCall(condition, "json_valid")) column.type = JSON_TYPE;
    else checks.push({ name: name ?? `${this.table.name}_chk_${checks.length + 1}`, expression: condition, literals });
  }

  private reference(
    cursor: Cursor,
    name = `${this.table.name}_ibfk_${this.references.length + 1}`,
    own?: string[],
  ): void {
    const names = (): string[] => cursor.parenthesised(() => cursor.name());
    const [columns, , parent, targets] = [own ?? names(), cursor.expect("references"), cursor.tableName(), names()];
    const actions = { onDelete: "restrict", onUpdate: "restrict" };
    for (let event; (event = cursor.take("on delete", "on update"));) {
      actions[event === "on delete" ? "onDelete" : "onUpdate"] = cursor
        .expect(...ACTIONS)
        .replace("no action", "restrict");
    }
    this.references.push({ name, columns, parent, targets, ...actions });
  }

  /** Settles collations and indexes. */
  finish(database: Encoding): void {
    const { table } = this;
    for (const [column, encoding] of this.encodings) {
      if (column.type.kind !== "text") continue;
      const { collation, foreign } = resolveEncoding(encoding, this.encoding, database);
      [column.type.collation, column.foreign] = [collationNamed(collation), foreign];
    }
    table.serial = this.serial ? table.columns.indexOf(this.serial) : -1;
    for (const reference of this.references) this.cover(reference);
    const indexes = this.keys.map(({ name, columns, unique }) => ({
      name,
      columns: columns.map((column) => table.column(column)),
      unique,
    }));
    const primaries = indexes.filter((index) => index.name === "PRIMARY");
    if (primaries.length > 1) throw new LabError(`The table ${table.name} has more than one primary key`);
    for (const column of primaries[0]?.columns ?? []) table.columns[column].nullable = false;
    const rank = ({ name, unique, columns }: Index): number =>
      name === "PRIMARY" ? 0 : !unique ? 3 : columns.some((column) => table.columns[column].nullable) ? 2 : 1;
    table.indexes.push(...indexes.toSorted((a, b) => rank(a) - rank(b)));
    table.hiddenKey = indexes.every((index) => rank(index) > 1);
    if (table.hiddenKey && table.serial >= 0) refuse("AUTO_INCREMENT in a table without a primary or unique key");
    if (table.hiddenKey) table.indexes.unshift({ name: "PRIMARY", columns: [table.columns.length], unique: true });
  }

  /** Joins the foreign keys to their parents, once every table is finished. */
  link(find: (name: string) => Table): void {
    const child = this.table;
    for (const { name, columns, parent: parentName, targets, onDelete, onUpdate } of this.references) {
      const parent = find(parentName);
      const wanted = targets.map((column) => parent.column(column)).join();
      const target = parent.indexes.findIndex((index) => index.unique && index.columns.join() === wanted);
      if (target < 0) refuse(`The foreign key ${name}, which does not refer to a whole unique key,`);
      const index = { name, columns: columns.map((column) => child.column(column)), unique: false };
      const key = { name, child, index, parent, target, onDelete, onUpdate };
      child.parents.push(key);
      parent.children.push(key);
    }
  }
}
