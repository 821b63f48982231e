/**
 * A schema is a catalog with a set of rows, under a key that states refer to. Files, DDL statements and `baseline` make
 * them, each once: a key is a digest of all that went into it.
 */
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { LabError } from "../../errors.ts";
import { cached } from "../../intern.ts";
import type { PostgresRequest } from "../../messages.ts";
import type { SchemaScript } from "../../process/types.ts";
import { EPOCH_MS } from "../../store.ts";
import type { Answer } from "../exchange.ts";
import type { Backend } from "../pglite/backend.ts";
import { applySettings } from "../settings.ts";
import type { Commit, Data, Row, Sequences, Tables } from "../state.ts";
import { type Catalog, readCatalog } from "./catalog.ts";
import { runScripts, unavailable } from "./script.ts";
import { sameRows, type Storage } from "./storage.ts";

export interface Schema {
  key: string;
  catalog: Catalog;
  rows: Tables;
  sequences: Sequences;
}

export interface Ddl {
  data: Data;
  sequences: Sequences;
  sql: string;
  request?: PostgresRequest;
  settings: Record<string, string>;
  inBlock: boolean;
  truncate: boolean;
}

const NO_ROWS: readonly Row[] = [];

export const digest = (value: unknown): string =>
  createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 20);

export class Schemas {
  private readonly byKey = new Map<string, Schema>();
  private readonly outcomes = new Map<string, { answer: Answer; schema?: Schema }>();

  constructor(
    private readonly backend: Backend,
    private readonly storage: Storage,
  ) {}

  get(key: string): Schema {
    const schema = this.byKey.get(key);
    assert.ok(schema, "a state names a schema of this thread");
    return schema;
  }

  rows({ schema, tables }: Data, table: number): readonly Row[] {
    return tables[table] ?? this.get(schema).rows[table] ?? NO_ROWS;
  }

  /** The data after a commit. An update leaves a row in its place. */
  applied(data: Data, { schema, changes }: Commit): Data {
    const next: Data = schema ? { schema, tables: {} } : { schema: data.schema, tables: { ...data.tables } };
    for (const table of new Set(changes.map((change) => change.table))) {
      const rows = [...this.rows(next, table)];
      for (const { before, after } of changes.filter((change) => change.table === table)) {
        const at = before === null ? rows.length : rows.indexOf(before);
        assert.ok(at >= 0, "a change is to a row that exists");
        rows.splice(at, 1, ...(after === null ? [] : [after]));
      }
      if (sameRows(rows, this.get(next.schema).rows[table] ?? NO_ROWS)) delete next.tables[table];
      else next.tables[table] = rows;
    }
    return next;
  }

  /** The same catalog, with these rows as its own. */
  rebased(data: Data, sequences: Sequences): Schema {
    const [key, { catalog, rows }] = [digest([data, sequences]), this.get(data.schema)];
    return cached(this.byKey, key, () => ({ key, catalog, rows: { ...rows, ...data.tables }, sequences }));
  }

  ofScripts(scripts: readonly SchemaScript[]): Schema {
    const key = digest(scripts.map(({ sql }) => sql));
    const make = (): void => {
      this.beginChange(key);
      runScripts(this.backend, scripts);
    };
    return cached(this.byKey, key, () => {
      this.storage.install();
      make();
      return this.capture(key, (found) => ({ ...found, make }));
    });
  }

  /** There is no new schema if the statement fails or, like CREATE TABLE IF NOT EXISTS, has nothing to do. */
  run(ddl: Ddl): { answer: Answer; schema?: Schema } {
    const { backend, storage } = this;
    const key = digest(ddl);
    const parent = this.get(ddl.data.schema).catalog;
    const nextXid = (): bigint => backend.native.call<bigint>("ReadNextFullTransactionId");
    const make = (): { answer: Answer; wrote: boolean } => {
      storage.load(parent, (table) => this.rows(ddl.data, table));
      storage.setSequences(ddl.sequences);
      this.beginChange(key, !ddl.truncate);
      const xid = nextXid();
      backend.run(`${applySettings(ddl.settings, false)} ${ddl.inBlock ? "BEGIN" : ""}`);
      const answer = backend.send(ddl.sql, ddl.request);
      const { error } = backend.send("COMMIT");
      answer.error ??= error;
      backend.run("RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL");
      return { answer, wrote: !answer.error && nextXid() !== xid };
    };
    return cached(this.outcomes, key, () => {
      const { answer, wrote } = make();
      const missing = answer.error && unavailable(answer.error);
      if (missing) throw new LabError(missing);
      if (wrote) {
        return { answer, schema: this.capture(key, (found) => (ddl.truncate ? parent : { ...found, parent, make })) };
      }
      if (answer.error) storage.freeOids();
      storage.adopt(parent);
      return { answer };
    });
  }

  private beginChange(seed: string, makesCatalog = true): void {
    this.storage.beginChange(makesCatalog);
    this.backend.seed(seed);
    this.backend.nowMs = EPOCH_MS;
  }

  private capture(key: string, catalogOf: (found: Pick<Catalog, "tables" | "sequences">) => Catalog): Schema {
    const found = readCatalog(this.backend);
    const catalog = catalogOf({ tables: found.tables, sequences: found.sequences });
    this.storage.adopt(catalog, found);
    const schema = { key, catalog, rows: found.rows, sequences: this.storage.readSequences(catalog) };
    this.byKey.set(key, schema);
    return schema;
  }
}
