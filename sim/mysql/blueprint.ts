/** A strategy's schema with its starting rows, and the `truth` query over it. */
import { LabError } from "../errors.ts";
import { cached } from "../intern.ts";
import type { SchemaScript } from "../process/types.ts";
import { EPOCH_MS } from "../store.ts";
import { Catalog } from "./catalog.ts";
import { Executor, type Host } from "./executor.ts";
import { Base } from "./innodb/base.ts";
import { Rows } from "./innodb/rows.ts";
import { Server } from "./innodb/server.ts";
import type { Caller } from "./query/term.ts";
import { DEFAULT_ENCODING } from "./schema/column.ts";
import { explaining, refuseStoredProgram, statementsOf } from "./schema/script.ts";
import { toJson, wireText } from "./values/convert.ts";
import type { Row } from "./values/types.ts";

export const DEFAULT_TRUTH = "SELECT value FROM items WHERE id = ?";
const DEFAULT_TABLE = "CREATE TABLE items (id INT PRIMARY KEY, value VARCHAR(64), version INT);";
const MAX_BLUEPRINTS = 16;

export type Schema = readonly SchemaScript[];

const defaultRows = (keys: number): Row[] => Array.from({ length: keys }, (_, index) => [index + 1, "v0", 0]);

/** The default table and its rows as MySQL text. */
export function defaultSchema(keys: number): string {
  const rows = defaultRows(keys).map((row) => JSON.stringify(row).slice(1, -1).replaceAll('"', "'"));
  return keys === 0 ? DEFAULT_TABLE : `${DEFAULT_TABLE}\nINSERT INTO items VALUES (${rows.join("), (")});`;
}

/** A run makes several databases of one schema, which share its plans. */
const blueprints = new Map<string, Base>();

export function blueprintOf(schema: Schema | undefined, keys: number): Base {
  if (schema === undefined) {
    const rows = new Rows(defaultRows(keys).map((row, at) => [at + 1, row] as const));
    return new Base(blueprintOf([{ name: "the schema", sql: DEFAULT_TABLE }], 0).catalog, [{ rows, serial: 1 }], 0);
  }
  if (blueprints.size > MAX_BLUEPRINTS) blueprints.clear();
  return cached(blueprints, JSON.stringify(schema), () => build(schema));
}

const SEEDING: Host = {
  seeding: true,
  reply(_, reply) {
    if ("sqlError" in reply) throw new LabError(reply.sqlError.message);
  },
  block() {},
  touch() {},
  logged() {},
  committed() {},
  redefined() {},
  nowMs: () => EPOCH_MS,
};

function build(schema: Schema): Base {
  const server = new Server(new Base(new Catalog([], [], DEFAULT_ENCODING), [], 0));
  const executor = new Executor([server], SEEDING);
  for (const { name, sql: script } of schema) {
    for (const sql of statementsOf(script)) {
      explaining(name, sql, () => {
        refuseStoredProgram(sql);
        executor.execute("schema/0", { store: "database", server: "primary", sql }, 0);
      });
    }
  }
  for (const { name, definition } of server.tables) {
    const missing = definition.references.find(({ parent }) => !server.catalog.find(parent));
    if (missing) throw new LabError(`Table '${missing.parent}' doesn't exist\n  in a foreign key of the table ${name}`);
  }
  return server.fold();
}

const forbidden = (what: string) => (): never => {
  throw new LabError(`\`truth\` must not ${what}.`);
};

const TRUTH_CALLER: Caller = {
  nowMs: forbidden("read the clock"),
  lastInsertId: () => 0,
  uuid: forbidden("call UUID()"),
  variable: forbidden("read a variable"),
  getLock: forbidden("take a lock"),
  releaseLock: forbidden("release a lock"),
};

/** The value of an id as a read would return it: a string as it is, and anything else as JSON text. */
export function readTruth(server: Server, truth: string, id: number): string | null {
  return explaining("`truth`", truth, () => {
    const { plan, literals } = server.catalog.prepare(truth.replaceAll("?", String(id)));
    const query = plan.action.kind === "query" && truth.includes("?") ? plan.action.query : undefined;
    if (query?.types.length !== 1) throw new LabError("`truth` must be a SELECT of one column, with ? for the id.");
    const rows = query.read({ literals, row: [], proposed: [], caller: TRUTH_CALLER }, server, () => []);
    if (rows.length > 1)
      throw new LabError(`\`truth\` gives ${rows.length} rows for the id ${id}, and must give at most one.`);
    const [cell, type] = [rows[0]?.[0] ?? null, query.types[0]];
    return type.kind === "json" ? truthText(toJson(cell, type)) : wireText(cell, type);
  });
}

export function truthText(json: unknown): string | null {
  return json === null || typeof json === "string" ? json : JSON.stringify(json);
}
