/** Statements that change the schema. Each one turns a base into another, or fails and leaves no trace. */
import { refuse } from "../../errors.ts";
import { Catalog } from "../catalog.ts";
import { fail } from "../errors.ts";
import { Base, type Contents } from "../innodb/base.ts";
import { Rows } from "../innodb/rows.ts";
import type { Caller } from "../query/term.ts";
import { Cursor } from "../syntax/cursor.ts";
import { lift } from "../syntax/lexer.ts";
import { isNumeric } from "../values/types.ts";
import { alter, renameTable } from "./alter.ts";
import { resolveEncoding, takeEncoding, type Encoding, type StatedEncoding } from "./column.ts";
import { Draft } from "./draft.ts";
import { readElement, readIndex, takeOption } from "./elements.ts";
import { refill } from "./refill.ts";
import { sameName, Table, type Definition, type ForeignKey, type Reference, type View } from "./table.ts";

export interface Settings {
  caller: Caller;
  foreignKeyChecks: boolean;
}

const VIEW =
  /^create\s+(or\s+replace\s+)?(algorithm\s*=\s*\w+\s+)?(definer\s*=\s*\S+\s+)?(sql\s+security\s+\w+\s+)?view\b/i;
/** How many tokens are enough to match `VIEW`. */
const MAX_VIEW_HEAD = 16;

type Entry = Contents & { definition: Definition };

/** The base after a statement, which is `base` itself if the statement found nothing to do. */
export function runDdl(base: Base, sql: string, settings: Settings): Base {
  return new SchemaChange(base, sql, settings).run();
}

class SchemaChange {
  private entries: Entry[];
  private views: View[];
  private encoding: Encoding;
  /** The foreign keys that the statement declares, by their tables' new definitions. */
  private readonly declared = new Map<Definition, Reference[]>();
  private isChanged = false;
  private readonly cursor: Cursor;

  constructor(
    private readonly base: Base,
    private readonly sql: string,
    private readonly settings: Settings,
  ) {
    this.cursor = new Cursor(lift(sql));
    this.entries = base.catalog.tables.map(({ id, definition }) => ({ ...base.contents[id], definition }));
    ({ views: this.views, encoding: this.encoding } = base.catalog);
  }

  run(): Base {
    const { cursor } = this;
    const index = cursor.take("create index", "create unique index", "create fulltext index", "drop index");
    if (index) this.index(index);
    else if (cursor.take("create table")) this.create();
    else if (cursor.take("alter table"))
      this.edit(cursor.tableName(), (draft) => cursor.list(() => alter(draft, cursor)));
    else if (VIEW.test(cursor.text(0, MAX_VIEW_HEAD))) this.view();
    else if (cursor.take("drop view")) this.dropViews();
    else if (cursor.take("drop table")) this.drop();
    else if (cursor.take("rename table")) cursor.list(() => this.rename());
    else if (cursor.take("truncate table", "truncate")) this.truncate();
    else if (cursor.take("create database", "create schema")) this.database(this.entries.length === 0);
    else if (cursor.take("alter database", "alter schema")) this.database(true);
    else refuse(cursor.text(0, cursor.peek(1) === "or" ? 4 : cursor.peek(1) === "temporary" ? 3 : 2).toUpperCase());
    cursor.end();
    if (!this.isChanged) return this.base;
    const catalog = new Catalog(
      this.entries.map(({ definition }) => definition),
      this.views,
      this.encoding,
    );
    const made = new Base(
      catalog,
      this.entries.map(({ rows, serial }) => ({ rows, serial })),
      this.base.uuids,
    );
    for (const table of catalog.tables)
      for (const reference of this.declared.get(table.definition) ?? []) this.validate(made, table, reference);
    return made;
  }

  private find(name: string): Entry | undefined {
    return this.entries.find(({ definition }) => definition.name === name);
  }

  private get(name: string): Entry {
    return this.find(name) ?? fail("ER_NO_SUCH_TABLE", name);
  }

  private create(): void {
    const { cursor } = this;
    const [guarded, name] = [cursor.take("if not exists"), cursor.tableName()];
    if (this.views.some((view) => view.name === name) || (this.find(name) && !guarded))
      fail("ER_TABLE_EXISTS_ERROR", name);
    const model = cursor.take("like") && { ...this.get(cursor.tableName()).definition, references: [] };
    const draft = new Draft(name, this.encoding, model);
    if (!model && cursor.peek() === "(") cursor.parenthesised(() => readElement(draft, cursor));
    while (takeOption(draft, cursor)) cursor.take(",");
    if (["as", "select"].includes(cursor.peek())) refuse("CREATE TABLE ... SELECT");
    if (this.find(name)) return;
    const definition = draft.finish();
    this.entries.push({ definition, rows: new Rows(), serial: draft.nextSerial ?? 1 });
    this.declared.set(definition, definition.references);
    this.isChanged = true;
  }

  /** Its query is read when it is used, so a view that nothing uses need not be one that the lab models. */
  private view(): void {
    const { cursor, sql } = this;
    const replaces = cursor.peek(1) === "or";
    while (cursor.next() !== "view");
    const name = cursor.tableName();
    const names = cursor.peek() === "(" ? cursor.parenthesised(() => cursor.name()) : undefined;
    cursor.expect("as");
    const others = this.views.filter((view) => view.name !== name);
    if (this.find(name) || (!replaces && others.length < this.views.length)) fail("ER_TABLE_EXISTS_ERROR", name);
    this.views = [...others, { name, names, sql, position: cursor.position }];
    while (cursor.peek()) cursor.next();
    this.isChanged = true;
  }

  private dropViews(): void {
    const { cursor, views } = this;
    const [guarded, names] = [cursor.take("if exists"), cursor.list(() => cursor.tableName())];
    this.views = views.filter(({ name }) => !names.includes(name));
    if (views.length - this.views.length < names.length && !guarded) fail("ER_BAD_TABLE_ERROR", names.join());
    this.isChanged = this.views.length < views.length;
  }

  private index(verb: string): void {
    const { cursor } = this;
    const [guarded, name] = [cursor.take("if not exists", "if exists"), cursor.name()];
    cursor.take("using btree", "using hash");
    cursor.expect("on");
    const table = cursor.tableName();
    const exists = this.get(table).definition.indexes.some((index) => sameName(index.name, name));
    if (guarded && exists !== (verb === "drop index")) return cursor.skipClause();
    if (verb === "drop index" && !exists) fail("ER_CANT_DROP_FIELD_OR_KEY", name);
    this.edit(table, (draft) => {
      if (verb === "drop index") draft.keys = draft.keys.filter((key) => !sameName(key.name, name));
      else readIndex(draft, cursor, name, verb);
      while (takeOption(draft, cursor));
    });
  }

  private rename(): void {
    const [name, , renamed] = [this.cursor.tableName(), this.cursor.expect("to"), this.cursor.tableName()];
    this.edit(name, (draft) => renameTable(draft, renamed));
  }

  private edit(name: string, change: (draft: Draft) => void): void {
    const entry = this.get(name);
    const before = entry.definition;
    const draft = new Draft(name, this.encoding, before);
    change(draft);
    if (draft.name !== name && this.find(draft.name)) fail("ER_TABLE_EXISTS_ERROR", draft.name);
    const after = draft.finish();
    const starred = this.views.find(({ sql }) => /(select|[.,])\s*\*/i.test(sql) && sql.includes(name));
    if (starred && after.columns.map((it) => it.name).join() !== before.columns.map((it) => it.name).join())
      refuse(`Changing the columns of ${name}, which the view ${starred.name} selects with *,`);
    const origins = after.columns.map((column) => draft.origins.get(column));
    const keepsCounter = before.hiddenKey ? after.hiddenKey : before.columns.some(({ autoIncrement }) => autoIncrement);
    const { caller } = this.settings;
    const planning = this.base.catalog.planning();
    const filled = refill(
      { before: new Table(0, before), after: new Table(0, after), origins, planning, caller },
      entry.rows,
      draft.nextSerial ?? (keepsCounter ? entry.serial : 1),
    );
    Object.assign(entry, filled, { definition: after });
    this.follow(before, after, origins);
    const isNew = ({ name: key }: Reference): boolean => !before.references.some((it) => it.name === key);
    this.declared.set(entry.definition, entry.definition.references.filter(isNew));
    this.isChanged = true;
  }

  /** Keeps foreign keys pointing at a table whose name or columns have changed. */
  private follow(before: Definition, after: Definition, origins: (number | undefined)[]): void {
    const retarget = (reference: Reference): Reference => {
      if (reference.parent !== before.name) return reference;
      const targets = reference.targets.map((target) => {
        const origin = before.columns.findIndex(({ name }) => sameName(name, target));
        if (origin < 0) return target;
        return (
          after.columns[origins.indexOf(origin)]?.name ?? fail("ER_FK_COLUMN_CANNOT_DROP_CHILD", target, reference.name)
        );
      });
      return { ...reference, parent: after.name, targets };
    };
    for (const entry of this.entries) {
      const { references } = entry.definition;
      if (references.some(({ parent }) => parent === before.name))
        entry.definition = { ...entry.definition, references: references.map(retarget) };
    }
  }

  private drop(): void {
    const { cursor } = this;
    const [guarded, names] = [cursor.take("if exists"), cursor.list(() => cursor.tableName())];
    cursor.take("cascade", "restrict");
    const missing = names.filter((name) => !this.find(name));
    if (missing.length > 0 && !guarded) fail("ER_BAD_TABLE_ERROR", missing.join());
    for (const name of names) {
      const key = this.referrer(name, names);
      if (key) fail("ER_FK_CANNOT_DROP_PARENT", name, key.name, key.child.name);
    }
    this.entries = this.entries.filter(({ definition }) => !names.includes(definition.name));
    this.isChanged = missing.length < names.length;
  }

  private truncate(): void {
    const name = this.cursor.tableName();
    Object.assign(this.get(name), { rows: new Rows(), serial: 1 });
    const key = this.referrer(name, [name]);
    if (key) fail("ER_TRUNCATE_ILLEGAL_FK", key.name);
    this.isChanged = true;
  }

  /** A foreign key that keeps a table from being emptied, from a table that is not among `going`. */
  private referrer(name: string, going: string[]): ForeignKey | undefined {
    if (!this.settings.foreignKeyChecks) return undefined;
    return this.base.catalog.find(name)?.children.find(({ child }) => !going.includes(child.name));
  }

  /** There is one database, whatever it is called, so only its encoding can change. */
  private database(takesEffect: boolean): void {
    const { cursor } = this;
    const stated: StatedEncoding = {};
    cursor.take("if not exists");
    if (!takeEncoding(cursor, stated)) cursor.name();
    while (takeEncoding(cursor, stated) || cursor.take("default encryption = \0s"));
    if (!takesEffect) return;
    this.encoding = resolveEncoding(stated, this.encoding);
    this.isChanged = this.encoding.collation !== this.base.catalog.encoding.collation;
  }

  private validate({ catalog, contents }: Base, child: Table, reference: Reference): void {
    const { name, onDelete, onUpdate } = reference;
    const key = child.parents.find((other) => other.name === name);
    if (!key) return this.settings.foreignKeyChecks ? fail("ER_FK_CANNOT_OPEN_PARENT", reference.parent) : undefined;
    const { parent, index, target } = key;
    for (const [at, place] of index.columns.entries()) {
      const [own, other] = [child.columns[place], parent.columns[parent.indexes[target].columns[at]]];
      const outline = ({ type, size }: typeof own): string =>
        `${type.kind} ${isNumeric(type) ? `${size} ${Boolean(type.unsigned)}` : type.collation?.id}`;
      if (outline(own) !== outline(other)) fail("ER_FK_INCOMPATIBLE_COLUMNS", own.name, other.name, name);
      if (!own.nullable && [onDelete, onUpdate].includes("set null")) fail("ER_FK_COLUMN_NOT_NULL", own.name, name);
    }
    if (!this.settings.foreignKeyChecks) return;
    if (catalog.tables.some((table) => table !== child && table.parents.some((other) => sameName(other.name, name))))
      fail("ER_FK_DUP_NAME", name);
    const entries = contents[parent.id].rows.entries(parent, parent.indexes[target]);
    for (const row of contents[child.id].rows.byKey.values()) {
      const wanted = child.key(index.columns, row);
      if (wanted !== null && !entries.has(wanted)) fail("ER_NO_REFERENCED_ROW_2", name);
    }
  }
}
