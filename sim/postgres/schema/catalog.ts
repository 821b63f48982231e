/** What the model needs to know of the tables and sequences that PGlite has now. */
import { refuse } from "../../errors.ts";
import { rowsOf } from "../exchange.ts";
import type { Backend } from "../pglite/backend.ts";
import type { Row, Tables } from "../state.ts";

export interface Table {
  oid: number;
  /** As users write it. A partition has its parent's. */
  name: string;
  /** Quoted, with its schema. */
  path: string;
  /** Quoted, without the generated ones. */
  columns: string;
  /** Whether a check or trigger of it is put off until the commit. */
  deferred: boolean;
  rowSecurity: boolean;
  /** Whether a constraint of it reads the clock. No plan shows that. */
  readsClock: boolean;
}

export interface Sequence {
  oid: number;
  name: string;
  cached: boolean;
  /** The table whose column it fills, and a query for the highest value there. */
  owner: { table: number; highest: string } | null;
}

export interface Catalog {
  tables: Map<number, Table>;
  sequences: Sequence[];
  /** The catalog that it was made from. The first is made from an empty database. */
  parent?: Catalog;
  /** Makes it again, from its parent. */
  make(): void;
}

/** CURRENT_TIMESTAMP and its like, in `nodeToString`'s notation. Higher numbers are CURRENT_USER and its like. */
export const CLOCK_NODE = /SQLVALUEFUNCTION :op [0-8] /;

const TABLES = `
  SELECT coalesce(json_agg(t ORDER BY oid), '[]') FROM (SELECT c.oid::int8 AS oid,
    coalesce(pg_partition_root(c.oid), c.oid)::regclass::text AS name,
    format('%I.%I', nspname, relname) AS path,
    (SELECT coalesce(string_agg(quote_ident(attname), ',' ORDER BY attnum), '') FROM pg_attribute
      WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') AS columns,
    EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tginitdeferred) AS deferred,
    relrowsecurity AND EXISTS (SELECT FROM pg_policy WHERE polrelid = c.oid) AS "rowSecurity",
    EXISTS (SELECT FROM pg_constraint WHERE conrelid IN (c.oid, 0) AND conbin::text ~ '${CLOCK_NODE.source}'
      AND contypid IN (SELECT 0 UNION SELECT atttypid FROM pg_attribute WHERE attrelid = c.oid)) AS "readsClock",
    EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled IN ('A', 'R')) AS "replicaTrigger",
    relpersistence = 't' AS temporary,
    pg_relation_size(c.oid) > 0 AS used
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid >= 16384 AND relkind = 'r') t`;

const SEQUENCES = `
  SELECT coalesce(json_agg(s ORDER BY oid), '[]') FROM (SELECT seqrelid::int8 AS oid,
    seqrelid::regclass::text AS name, seqcache > 1 AS cached,
    (SELECT json_build_object('table', attrelid::int8,
        'highest', format('SELECT max(%I)::text FROM %s', attname, attrelid::regclass))
      FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
      WHERE objid = seqrelid AND classid = 'pg_class'::regclass AND deptype IN ('a', 'i') AND seqincrement > 0
        AND atttypid IN (20, 21, 23)) AS owner
  FROM pg_sequence) s`;

/** Appends spaces to a row's text until `isTaken` says that it is free. PostgreSQL ignores them. */
export function distinct(row: Row, isTaken: (row: Row) => boolean): Row {
  while (isTaken(row)) row += " ";
  return row;
}

export function readCatalog(backend: Backend): Pick<Catalog, "tables" | "sequences"> & { rows: Tables } {
  const { completed } = backend.run(`SET LOCAL enable_indexscan = on; ${TABLES}; ${SEQUENCES}`);
  const [tables, sequences] = completed.slice(1).map((it) => JSON.parse(String(rowsOf(it)[0][0]))) as [
    (Table & Record<"replicaTrigger" | "temporary" | "used", boolean>)[],
    Sequence[],
  ];
  const rows: Tables = {};
  for (const table of tables) {
    table.name = table.name.replaceAll('"', "");
    if (table.temporary) refuse(`The temporary table ${table.name}`);
    if (table.replicaTrigger) refuse(`A trigger on ${table.name} with ENABLE ALWAYS or ENABLE REPLICA`);
    const names = new Set<Row>();
    for (const [row] of table.used ? backend.rows(`SELECT ROW(t.*)::text FROM ONLY ${table.path} t`) : []) {
      names.add(distinct(row, (it) => names.has(it)));
    }
    if (names.size > 0) rows[table.oid] = [...names];
  }
  return { tables: new Map(tables.map((table) => [table.oid, table])), sequences, rows };
}
