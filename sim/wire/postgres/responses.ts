/** The messages that a PostgreSQL server sends. */
import type { Column, Notice, Reply, SqlResult } from "../../messages.ts";
import { notice } from "../../postgres/exchange.ts";
import { cstring, frame, int16, int32, isBinary, list, sized } from "../../postgres/frames.ts";

export const NOTHING = Buffer.alloc(0);

const REPORTED = {
  server_version: "19.0",
  server_encoding: "UTF8",
  client_encoding: "UTF8",
  DateStyle: "ISO, MDY",
  TimeZone: "UTC",
  integer_datetimes: "on",
  standard_conforming_strings: "on",
  is_superuser: "on",
  default_transaction_read_only: "off",
};

export const ready = (status: string): Buffer => frame("Z", Buffer.from(status));

/** Every user is trusted. */
export function welcome(id: number, onReplica: boolean): Buffer {
  const settings = Object.entries({ ...REPORTED, in_hot_standby: onReplica ? "on" : "off" });
  return Buffer.concat([
    frame("R", int32(0)),
    ...settings.map((pair) => frame("S", ...pair.map(cstring))),
    frame("K", int32(id), int32(0)),
    ready("I"),
  ]);
}

const report = (type: "E" | "N", fields: Notice): Buffer =>
  frame(type, ...Object.entries(fields).map(([code, text]) => cstring(code + text)), Buffer.from([0]));

export const detailOf = (reply: Reply) => ("postgres" in reply ? reply.postgres : undefined);

export const notices = (reply: Reply): Buffer[] => detailOf(reply)?.notices?.map((it) => report("N", it)) ?? [];

/** A fault that the lab injects has no fields of PostgreSQL's. */
export function failure(reply: Reply): Buffer {
  const message = "sqlError" in reply ? reply.sqlError.message : "failure" in reply ? reply.failure : "unknown error";
  return report("E", detailOf(reply)?.error ?? notice("ERROR", "XX000", message));
}

export function description(result: SqlResult, formats: number[] = []): Buffer {
  if (!("rows" in result)) return frame("n");
  const field = ({ name, field: [table, attribute, type, size, modifier] = [0, 0, 25, -1, -1] }: Column, at: number) =>
    Buffer.concat([
      cstring(name),
      int32(table),
      int16(attribute),
      int32(type),
      int16(size),
      int32(modifier),
      int16(Number(isBinary(formats, at))),
    ]);
  return frame("T", list(result.columns, field));
}

export function dataRows(result: SqlResult, from = 0, to?: number): Buffer[] {
  if (!("rows" in result)) return [];
  const cell = (text: string | null, at: number): Buffer =>
    sized(text === null ? null : Buffer.from(text, result.columns[at].binary ? "latin1" : "utf8"));
  return result.rows.slice(from, to).map((row) => frame("D", list(row, cell)));
}

export const completion = (tag?: string): Buffer => (tag === undefined ? frame("I") : frame("C", cstring(tag)));

/** The whole answer to a simple query, but for ReadyForQuery. */
export function simpleAnswer(reply: Reply): Buffer {
  const { earlier = [], tag } = detailOf(reply) ?? {};
  const completed = "result" in reply ? [...earlier, { result: reply.result, tag }] : earlier;
  return Buffer.concat([
    ...notices(reply),
    ...completed.flatMap(({ result, tag: own }) => [
      "rows" in result ? description(result) : NOTHING,
      ...dataRows(result),
      completion(own),
    ]),
    "result" in reply ? NOTHING : failure(reply),
  ]);
}
