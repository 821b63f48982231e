/** A strategy's `truth` query, and what its result says. */
import { LabError } from "../errors.ts";
import type { Server } from "./innodb/server.ts";
import type { Caller } from "./query/term.ts";
import { explaining } from "./schema/script.ts";
import { toJson, wireText } from "./values/convert.ts";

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
    const { plan, literals } = server.catalog.prepare(truthQuery(truth, id));
    const query = plan.action.kind === "query" && truth.includes("?") ? plan.action.query : undefined;
    if (query?.types.length !== 1) throw new LabError("`truth` must be a SELECT of one column, with ? for the id.");
    const rows = query.read({ literals, row: [], proposed: [], caller: TRUTH_CALLER }, server, () => []);
    const [cell, type] = [truthCell(rows, id), query.types[0]];
    return type.kind === "json" ? truthText(toJson(cell, type)) : wireText(cell, type);
  });
}

export function truthText(json: unknown): string | null {
  return json === null || typeof json === "string" ? json : JSON.stringify(json);
}

export const truthQuery = (truth: string, id: number): string => truth.replaceAll("?", String(id));

/** The one cell that `truth` gives for an id, or null if it gives no row. */
export function truthCell<Cell>(rows: readonly (readonly Cell[])[], id: number): Cell | null {
  if (rows.length > 1)
    throw new LabError(`\`truth\` gives ${rows.length} rows for the id ${id}, and must give at most one.`);
  return rows[0]?.[0] ?? null;
}
