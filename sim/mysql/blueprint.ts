/** A schema with its starting rows, and the `truth` query over it. */
import { LabError } from "../errors.ts";
import { EPOCH_MS } from "../store.ts";
import { Catalog } from "./catalog.ts";
import { Executor, type Host } from "./executor.ts";
import { Server } from "./innodb/server.ts";
import { explaining, readSchema, type Schema } from "./schema/script.ts";
import { toJson, wireText } from "./values/convert.ts";
import type { Row } from "./values/types.ts";

export const DEFAULT_TRUTH = "SELECT value FROM items WHERE id = ?";
const DEFAULT_TABLE = "CREATE TABLE items (id INT PRIMARY KEY, value VARCHAR(64), version INT);";
const MAX_BLUEPRINTS = 16;

export interface Blueprint {
  catalog: Catalog;
  rows: Row[][];
  serials: number[];
}

const defaultRows = (keys: number): Row[] => Array.from({ length: keys }, (_, index) => [index + 1, "v0", 0]);

/** The default table and its rows as MySQL text. */
export function defaultSchema(keys: number): string {
  const rows = defaultRows(keys).map((row) => JSON.stringify(row).slice(1, -1).replaceAll('"', "'"));
  return keys === 0 ? DEFAULT_TABLE : `${DEFAULT_TABLE}\nINSERT INTO items VALUES (${rows.join("), (")});`;
}

/** A run makes several databases of one schema, which share its plans. */
const blueprints = new Map<string, Blueprint>();

export function blueprintOf(schema: Schema | undefined, keys: number): Blueprint {
  if (schema === undefined)
    return { ...blueprintOf([{ name: "the schema", sql: DEFAULT_TABLE }], 0), rows: [defaultRows(keys)] };
  const text = JSON.stringify(schema);
  if (blueprints.size > MAX_BLUEPRINTS) blueprints.clear();
  if (!blueprints.has(text)) blueprints.set(text, build(schema));
  return blueprints.get(text)!;
}

function build(schema: Schema): Blueprint {
  const { tables, data } = readSchema(schema);
  const catalog = new Catalog(tables);
  const server = new Server(
    tables,
    tables.map(() => []),
    tables.map(({ firstSerial }) => firstSerial),
  );
  const host: Host = {
    seeding: true,
    reply(_, reply) {
      if ("sqlError" in reply) throw new LabError(reply.sqlError.message);
    },
    block() {},
    touch() {},
    logged() {},
    committed() {},
    nowMs: () => EPOCH_MS,
  };
  const executor = new Executor(catalog, [server], host);
  for (const { name, sql } of data)
    explaining(name, sql, () => executor.execute("schema/0", { store: "database", server: "primary", sql }, 0));
  return {
    catalog,
    rows: server.dump(),
    serials: tables.map(({ id, laterSerial }) => Math.max(server.serials[id], laterSerial)),
  };
}

/** The value of an id as a read would return it: a string as it is, and anything else as JSON text. */
export function readTruth(catalog: Catalog, server: Server, truth: string, id: number): string | null {
  return explaining("`truth`", truth, () => {
    const { plan, literals } = catalog.prepare(truth.replaceAll("?", String(id)));
    const query = plan.action.kind === "query" && truth.includes("?") ? plan.action.query : undefined;
    if (query?.types.length !== 1) throw new LabError("`truth` must be a SELECT of one column, with ? for the id.");
    const nowMs = (): never => {
      throw new LabError("`truth` must not read the clock.");
    };
    const rows = query.read({ literals, row: [], proposed: [], lastInsertId: 0, nowMs }, server, () => []);
    if (rows.length > 1)
      throw new LabError(`\`truth\` gives ${rows.length} rows for the id ${id}, and must give at most one.`);
    const [cell, type] = [rows[0]?.[0] ?? null, query.types[0]];
    return type.kind === "json" ? truthText(toJson(cell, type)) : wireText(cell, type);
  });
}

export function truthText(json: unknown): string | null {
  return json === null || typeof json === "string" ? json : JSON.stringify(json);
}
