/** A strategy's `truth` query, and what its reply says. */
import { LabError } from "../errors.ts";
import type { Reply } from "../messages.ts";
import { DEFAULT_TRUTH } from "../mysql/default-schema.ts";
import { truthCell, truthText } from "../mysql/truth.ts";

const JSON_TYPES = new Set(["114", "3802"]);
const MALFORMED = "`truth` must be a SELECT of one column, with $1 or ? for the id.";

/** A query that has $1 may use ? as jsonb's operator. */
export function truthQuery(truth: string | undefined, id: number): string {
  const sql = truth ?? DEFAULT_TRUTH;
  const placeholder = sql.includes("$1") ? "$1" : "?";
  if (!sql.includes(placeholder)) throw new LabError(MALFORMED);
  return sql.replaceAll(placeholder, `'${id}'`);
}

/** The value as a read would return it: a string as it is, and anything else as JSON text. */
export function readTruth(reply: Reply, truth: string | undefined, id: number): string | null {
  if ("sqlError" in reply)
    throw new LabError(`\`truth\` failed (${reply.sqlError.message}): ${truth ?? DEFAULT_TRUTH}`);
  const { columns = [], rows = [] } = "result" in reply && "rows" in reply.result ? reply.result : {};
  if (columns.length !== 1) throw new LabError(MALFORMED);
  const cell = truthCell(rows, id);
  return cell !== null && JSON_TYPES.has(columns[0].type) ? truthText(JSON.parse(cell)) : cell;
}
