/** DATETIME text and microseconds since 1970. The server's time zone is UTC. */
import { refuse } from "../../errors.ts";

const FORM = /^(\d{4})-(\d\d?)-(\d\d?)(?:[ T](\d\d?):(\d\d?)(?::(\d\d?)(?:\.(\d{1,6}))?)?)?$/;

export const UNIT_MICROS: Record<string, bigint | undefined> = {
  microsecond: 1n,
  second: 1_000_000n,
  minute: 60_000_000n,
  hour: 3_600_000_000n,
  day: 86_400_000_000n,
  week: 604_800_000_000n,
};

/** Undefined for what MySQL rejects. Its many looser spellings of a valid time are refused. */
export function parseTime(text: string): bigint | undefined {
  const match = FORM.exec(text);
  if (!match)
    return /^\D*$|^\d{4}-.*Z$/.test(text) ? undefined : refuse(`The time '${text}'`, "write YYYY-MM-DD hh:mm:ss");
  const [year, month, day, hour, minute, second] = match.slice(1, 7).map((part) => Number(part ?? 0));
  if (year < 1000 || month === 0 || day === 0) refuse(`The zero or early date '${text}'`);
  const date = new Date(Date.UTC(year, month - 1, day, hour, minute, second));
  if (date.getUTCMonth() !== month - 1 || hour > 23 || minute > 59 || second > 59) return undefined;
  return BigInt(date.getTime()) * 1000n + BigInt((match[7] ?? "").padEnd(6, "0"));
}

export function micros(text: string): bigint {
  return parseTime(text) ?? refuse(`Using '${text}' as a time`);
}

/** Cuts off the digits beyond `scale`. */
export function printTime(time: bigint, scale: number): string {
  const fraction = ((time % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const date = new Date(Number((time - fraction) / 1000n));
  if (!(date.getUTCFullYear() >= 1000 && date.getUTCFullYear() <= 9999)) refuse("A year outside 1000 to 9999");
  const whole = date.toISOString().slice(0, 19).replace("T", " ");
  return scale === 0 ? whole : `${whole}.${fraction.toString().padStart(6, "0").slice(0, scale)}`;
}

export function roundTime(time: bigint, scale: number): string {
  return printTime(time + 10n ** BigInt(6 - scale) / 2n, scale);
}
