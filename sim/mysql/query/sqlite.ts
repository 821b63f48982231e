/**
 * The one SQLite connection, which evaluates queries and conditions. It holds no state between statements: the
 * rows that a statement may see are staged in scratch tables first.
 */
import { createRequire } from "node:module";
import type { Database, InitSqlJsStatic, SqlJsStatic, Statement } from "sql.js";
import { refuse } from "../../errors.ts";
import { cached } from "../../intern.ts";
import type { Cell, Row } from "../values/types.ts";

const MAX_PREPARED = 1000;

let loading: Promise<void> | undefined;
let library: SqlJsStatic;
let opened: Database | undefined;
const prepared = new Map<string, Statement>();
const scratchTables = new Set<string>();
const helperIds = new Map<string, number>();
const helpers: ((...args: Cell[]) => Cell)[] = [];
/** SQLite keeps only the text of what a helper throws. */
let thrown: unknown;

export function loadSqlite(): Promise<void> {
  // `import` would first scan the whole file for its exports.
  const start = createRequire(import.meta.url)("sql.js") as InitSqlJsStatic;
  return (loading ??= start().then((loaded) => void (library = loaded)));
}

/** Opened on first use, since WebAssembly is compiled as it runs and many strategies need no more than lookups. */
function sqlite(): Database {
  // sql.js takes the number of arguments from `length`, and -1 is SQLite's "any".
  return (opened ??= new library.Database().create_function(
    "js",
    Object.defineProperty(dispatch, "length", { value: -1 }),
  ));
}

function dispatch(id: number, ...args: Cell[]): Cell {
  try {
    return helpers[id](...args);
  } catch (error) {
    thrown = error;
    throw error;
  }
}

/** SQL that calls a JavaScript function. Functions given under one name must behave alike. */
export function helper(name: string, body: (...args: Cell[]) => Cell, args: string[]): string {
  const id = cached(helperIds, name, () => helpers.push(body) - 1);
  return `js(${[id, ...args].join(", ")})`;
}

function prepare(sql: string): Statement {
  let statement = prepared.get(sql);
  if (statement) return statement;
  if (prepared.size >= MAX_PREPARED) {
    for (const old of prepared.values()) old.free();
    prepared.clear();
  }
  prepared.set(sql, (statement = sqlite().prepare(sql)));
  return statement;
}

export function query(sql: string, parameters: Row): Row[] {
  if (parameters.some((cell) => typeof cell === "string" && cell.includes("\0")))
    refuse("Text with a NUL character in an expression");
  const rows: Row[] = [];
  try {
    const statement = prepare(sql);
    statement.bind(parameters as Cell[]);
    while (statement.step()) rows.push(statement.get() as Cell[]);
    return rows;
  } catch (error) {
    const cause = thrown;
    thrown = undefined;
    throw cause ?? refuse("This statement", `SQLite, which evaluates it, says "${String(error)}"`);
  }
}

/** Each table in a statement has a slot of its own. The columns are c0, c1 and so on. */
export function scratchTable(slot: number, width: number): string {
  return `t${slot}_${width}`;
}

/** Fills a scratch table with these columns of the rows. */
export function stage(slot: number, width: number, columns: Set<number>, rows: Row[]): void {
  const name = scratchTable(slot, width);
  const all = Array.from({ length: width }, (_, column) => column);
  if (!scratchTables.has(name)) sqlite().run(`CREATE TABLE ${name} (${all.map((column) => `c${column}`).join()})`);
  scratchTables.add(name);
  const insert = `INSERT INTO ${name} VALUES (${all.map(() => "?").join()})`;
  query("BEGIN", []);
  try {
    query(`DELETE FROM ${name}`, []);
    for (const row of rows)
      query(
        insert,
        all.map((column) => (columns.has(column) ? row[column] : null)),
      );
  } finally {
    query("COMMIT", []);
  }
}
