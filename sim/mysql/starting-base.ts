/** A strategy's schema with its starting rows. */
import { LabError } from "../errors.ts";
import { cached } from "../intern.ts";
import type { SchemaScript } from "../process/types.ts";
import { EPOCH_MS } from "../store.ts";
import { Catalog } from "./catalog.ts";
import { defaultRows, defaultSchema } from "./default-schema.ts";
import { Executor, type Host } from "./executor.ts";
import { Base } from "./innodb/base.ts";
import { Rows } from "./innodb/rows.ts";
import { Server } from "./innodb/server.ts";
import { DEFAULT_ENCODING } from "./schema/column.ts";
import { explaining, refuseStoredProgram, statementsOf } from "./schema/script.ts";

const MAX_BASES = 16;

export type Schema = readonly SchemaScript[];

/** A run makes several databases of one schema, which share its plans. */
const bases = new Map<string, Base>();

export function startingBase(schema: Schema | undefined, keys: number): Base {
  if (schema === undefined) {
    const rows = new Rows(defaultRows(keys).map((row, at) => [at + 1, row] as const));
    return new Base(startingBase(defaultSchema(0), 0).catalog, [{ rows, serial: 1 }], 0);
  }
  if (bases.size > MAX_BASES) bases.clear();
  return cached(bases, JSON.stringify(schema), () => build(schema));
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
