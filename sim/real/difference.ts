/** Compares the real servers with the model, allowing only for what the servers leave open. */
import { isDeepStrictEqual } from "node:util";
import { brief } from "../explain/phrases.ts";
import { isErrorReply, type Output, type RedisValue, type Reply } from "../messages.ts";

export class Difference extends Error {
  constructor(subject: string, model: unknown, real: unknown) {
    const show = (value: unknown): string => brief(JSON.stringify(value) ?? "nothing");
    super(`${subject}\n  model: ${show(model)}\n  real:  ${show(real)}`);
  }
}

export function expectSame(subject: string, model: unknown, real: unknown): void {
  if (!isDeepStrictEqual(model, real)) throw new Difference(subject, model, real);
}

/** Shows only the first items that differ. */
export function expectSameItems(subject: string, model: unknown[], real: unknown[]): void {
  for (let at = 0; at < Math.max(model.length, real.length); at++) expectSame(subject, model[at], real[at]);
}

/** MySQL's number for an error that MariaDB numbers otherwise. */
export const MYSQL_ERRNO: Record<number, number | undefined> = { 1205: 3572, 4025: 3819 };

function comparableValue(value: RedisValue): unknown {
  if (Array.isArray(value)) return value.map(comparableValue);
  return isErrorReply(value) ? { error: value.error.split(" ")[0] } : value;
}

/** A reply without the wording of its errors or the widths of its columns, which vary with the server's version. */
export function comparableReply(reply: Reply): unknown {
  if ("values" in reply) return reply.values.map(comparableValue);
  if ("sqlError" in reply)
    return reply.postgres
      ? { code: reply.sqlError.code }
      : { errno: MYSQL_ERRNO[reply.sqlError.errno] ?? reply.sqlError.errno };
  if (!("result" in reply)) return reply;
  if (!("rows" in reply.result)) return { ...reply.result, keptRows: undefined };
  const { columns, rows } = reply.result;
  const cellOf = (text: string | null, at: number): unknown =>
    text !== null && ["FLOAT", "DOUBLE"].includes(columns[at].type) ? Number(text) + 0 : text;
  return { columns: columns.map(({ name }) => name), rows: rows.map((row) => row.map(cellOf)) };
}

/** What a process did, without the message of any error that it threw, since that may quote a server. */
export function comparableOutput(output: Output): unknown {
  return "error" in output ? { ...output, error: output.error.split(":")[0] } : output;
}
