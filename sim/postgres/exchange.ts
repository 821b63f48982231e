/** A client's side of one round trip to PostgreSQL: the bytes to send, and what the answer means. */
import type { Column, Notice, PostgresDetail, PostgresRequest, Reply, SqlResult } from "../messages.ts";
import { cstring, type Fields, frame, int16, int32, list, sized, unframe } from "./frames.ts";

export interface Completed {
  result: SqlResult;
  tag?: string;
}

export interface Answer {
  completed: Completed[];
  notices: Notice[];
  types?: number[];
  random?: PostgresDetail["random"];
  error?: Notice;
}

const UNNAMED = cstring("");

export function encodeRequest(sql: string, request: PostgresRequest = {}): Buffer {
  const { step, types = [], values = [], formats = [], unsynced } = request;
  if (!step) return frame("Q", cstring(sql));
  const end = frame(unsynced ? "H" : "S");
  if (step === "sync") return end;
  const parse = frame("P", UNNAMED, cstring(sql), list(types, int32));
  if (step === "describe") return Buffer.concat([parse, frame("D", cstring("S")), end]);
  const bind = frame(
    "B",
    UNNAMED,
    UNNAMED,
    list(values, (value) => int16(value !== null && typeof value === "object" ? 1 : 0)),
    list(values, (value) =>
      sized(typeof value === "string" ? Buffer.from(value) : value && Buffer.from(value.binary, "latin1")),
    ),
    list(formats, int16),
  );
  return Buffer.concat([parse, bind, frame("D", cstring("P")), frame("E", UNNAMED, int32(0)), end]);
}

function readColumn(fields: Fields): Column {
  const name = fields.cstring();
  const field: Column["field"] = [fields.int32(), fields.int16(), fields.int32(), fields.int16(), fields.int32()];
  return { name, table: "", type: String(field[2]), ...(fields.int16() === 1 && { binary: true }), field };
}

function readNotice(fields: Fields): Notice {
  const notice: Notice = {};
  for (let code = fields.char(); code !== "\0"; code = fields.char()) notice[code] = fields.cstring();
  return notice;
}

/** The end of a statement that returns no rows. */
export function done(tag?: string): Completed {
  const count = Number(/ (\d+)$/.exec(tag ?? "")?.[1] ?? 0);
  return { result: { affectedRows: count, changedRows: count, insertId: 0 }, tag };
}

export function decodeAnswer(bytes: Buffer): Answer {
  const answer: Answer = { completed: [], notices: [] };
  let table: Extract<SqlResult, { rows: unknown }> | undefined;
  const complete = (tag?: string): void => {
    answer.completed.push(table ? { result: table, tag } : done(tag));
    table = undefined;
  };
  for (const [type, fields] of unframe(bytes).messages) {
    if (type === "T") table = { columns: fields.list(() => readColumn(fields)), rows: [] };
    else if (type === "D" && table) {
      const { columns, rows } = table;
      rows.push(fields.list((at) => fields.sized()?.toString(columns[at].binary ? "latin1" : "utf8") ?? null));
    } else if (type === "C") complete(fields.cstring());
    else if (type === "I") complete();
    else if (type === "t") answer.types = fields.list(() => fields.int32());
    else if (type === "N") answer.notices.push(readNotice(fields));
    else if (type === "E") answer.error = readNotice(fields);
  }
  if (answer.types && !answer.error) complete();
  return answer;
}

export function replyOf({ completed, notices, types, random, error }: Answer, status: PostgresDetail["status"]): Reply {
  const last = error ? undefined : (completed.at(-1) ?? done());
  const earlier = error ? completed : completed.slice(0, -1);
  const postgres: PostgresDetail = {
    status,
    tag: last?.tag,
    earlier: earlier.length > 0 ? earlier : undefined,
    types,
    random,
    notices: notices.length > 0 ? notices : undefined,
    error,
  };
  if (last) return { result: last.result, postgres };
  const { C: code, M: message } = error ?? {};
  return { sqlError: { code, errno: 0, sqlState: code, message }, postgres };
}

export const rowsOf = ({ result }: Completed): (string | null)[][] => ("rows" in result ? result.rows : []);

export const notice = (severity: "ERROR" | "WARNING", code: string, message: string): Notice => ({
  S: severity,
  V: severity,
  C: code,
  M: message,
});

/** An error that the application gets as PostgreSQL's answer. */
export class SqlError extends Error {
  constructor(readonly fields: Notice) {
    super(fields.M);
  }
}

export function fail(code: string, message: string): never {
  throw new SqlError(notice("ERROR", code, message));
}

export const literal = (text: string): string => `E'${text.replaceAll(/['\\]/g, "$&$&")}'`;
