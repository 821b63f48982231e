/** A table's definition while CREATE TABLE or ALTER TABLE is still changing it. */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import { parts } from "../syntax/ast.ts";
import { collationNamed } from "../values/collation.ts";
import { foreignTo, resolveEncoding, type Encoding, type StatedEncoding } from "./column.ts";
import { sameName, type Definition, type Formula, type Index, type Reference, type TableColumn } from "./table.ts";

export type KeyDraft = Omit<Index, "columns"> & { columns: string[] };

const covers = (key: KeyDraft, columns: string[]): boolean =>
  !key.fulltext && columns.every((column, at) => sameName(key.columns[at] ?? "", column));

const mentions = (formula: Formula | undefined, name: string): boolean =>
  parts(formula?.expression).some((part) => part.kind === "column" && sameName(part.name, name));

export class Draft {
  name: string;
  comment: string;
  readonly columns: TableColumn[];
  keys: KeyDraft[];
  references: Reference[];
  checks: Definition["checks"];
  /** What this statement says of the table's encoding, and of each column's that it defines. */
  readonly encoding: StatedEncoding = {};
  readonly encodings = new Map<TableColumn, StatedEncoding>();
  /** The place that each column had before this statement. */
  readonly origins = new Map<TableColumn, number>();
  /** The option AUTO_INCREMENT. */
  nextSerial?: number;
  private readonly inherited: Encoding;

  constructor(name: string, database: Encoding, from?: Definition) {
    this.name = name;
    this.comment = from?.comment ?? "";
    this.inherited = from?.encoding ?? database;
    const columns = (this.columns = from?.columns.map((column) => ({ ...column })) ?? []);
    for (const [at, column] of columns.entries()) this.origins.set(column, at);
    this.keys = (from?.indexes.slice(Number(from.hiddenKey)) ?? []).map((index) => ({
      ...index,
      columns: index.columns.map((column) => columns[column].name),
    }));
    this.references = from?.references.slice() ?? [];
    this.checks = from?.checks.slice() ?? [];
  }

  has(name: string): boolean {
    return this.columns.some((column) => sameName(column.name, name));
  }

  place(name: string): number {
    const at = this.columns.findIndex((column) => sameName(column.name, name));
    return at >= 0 ? at : fail("ER_BAD_FIELD_ERROR", name);
  }

  key(name: string): KeyDraft | undefined {
    return this.keys.find((key) => sameName(key.name, name));
  }

  /** An unnamed key is called after its first column. */
  addKey(given: string | undefined, key: Omit<KeyDraft, "name">): void {
    if (!key.implicit)
      this.keys = this.keys.filter((other) => !(other.implicit && covers({ ...key, name: "" }, other.columns)));
    let name = given ?? key.columns[0];
    for (let count = 2; !given && this.key(name); count++) name = `${key.columns[0]}_${count}`;
    if (name === "PRIMARY" && this.key(name)) fail("ER_MULTIPLE_PRI_KEY");
    if (this.key(name)) fail("ER_DUP_KEYNAME", name);
    this.keys.push({ name, ...key });
  }

  /** Adds a foreign key. If no index covers its columns it gets one, called `name` or else `indexName`. */
  addReference(name: string | undefined, indexName: string | undefined, reference: Omit<Reference, "name">): void {
    const prefix = `${this.name}_ibfk_`;
    const numbers = this.references.map(
      (it) => (it.name.startsWith(prefix) && Number(it.name.slice(prefix.length))) || 0,
    );
    if (name && this.references.some((other) => sameName(other.name, name))) fail("ER_FK_DUP_NAME", name);
    this.references.push({ name: name ?? `${prefix}${Math.max(0, ...numbers) + 1}`, ...reference });
    if (!this.keys.some((key) => covers(key, reference.columns)))
      this.addKey(name ?? indexName, { columns: reference.columns, unique: false, implicit: true });
  }

  /** Renames a column in the keys, or without a new name drops it from them. */
  rekey(name: string, renamed?: string): void {
    const formulas = [...this.checks, ...this.columns.map(({ generated }) => generated)];
    if (formulas.some((formula) => mentions(formula, name)))
      refuse(`Dropping or renaming ${name}, which a CHECK or a generated column uses,`);
    const user = this.references.find(({ columns }) => columns.some((column) => sameName(column, name)));
    if (user && !renamed) fail("ER_FK_COLUMN_CANNOT_DROP", name, user.name);
    const rekeyed = <T extends { columns: string[] }>(key: T): T => ({
      ...key,
      columns: key.columns.flatMap((column) => (sameName(column, name) ? (renamed ?? []) : column)),
    });
    this.keys = this.keys.map(rekeyed).filter(({ columns }) => columns.length > 0);
    this.references = this.references.map(rekeyed);
  }

  /** Settles collations and indexes. */
  finish(): Definition {
    const { name, columns, references, checks, comment } = this;
    if (columns.length === 0) fail("ER_CANT_REMOVE_ALL_FIELDS");
    const encoding = resolveEncoding(this.encoding, this.inherited);
    for (const [column, stated] of this.encodings) {
      if (column.type.kind !== "text") continue;
      const own = (column.encoding = resolveEncoding(stated, encoding));
      column.type = { ...column.type, collation: collationNamed(own.collation) };
      column.foreign = foreignTo(own);
    }
    const placeOf = (column: string): number =>
      this.has(column) ? this.place(column) : fail("ER_KEY_COLUMN_DOES_NOT_EXITS", column);
    const indexes = this.keys.map((key): Index => ({ ...key, columns: key.columns.map(placeOf) }));
    for (const reference of references)
      if (!this.keys.some((key) => covers(key, reference.columns))) fail("ER_DROP_INDEX_FK", reference.name);
    for (const column of this.key("PRIMARY")?.columns ?? []) columns[this.place(column)].nullable = false;
    const rank = (index: Index): number =>
      index.name === "PRIMARY" ? 0 : !index.unique ? 3 : index.columns.some((at) => columns[at].nullable) ? 2 : 1;
    indexes.sort((a, b) => rank(a) - rank(b));
    const serials = columns.flatMap(({ autoIncrement }, at) => (autoIncrement ? at : []));
    if (serials.length > 1 || serials.some((at) => !indexes.some((index) => index.columns[0] === at)))
      fail("ER_WRONG_AUTO_KEY");
    const hiddenKey = indexes.every((index) => rank(index) > 1);
    if (hiddenKey && serials.length > 0) refuse("AUTO_INCREMENT in a table without a primary or unique key");
    if (hiddenKey) indexes.unshift({ name: "PRIMARY", columns: [columns.length], unique: true });
    return { name, columns, indexes, hiddenKey, references, checks, encoding, comment };
  }
}
