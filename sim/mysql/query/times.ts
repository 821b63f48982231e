/** The clock and date arithmetic. */
import { refuse } from "../../errors.ts";
import { rescale } from "../values/decimal.ts";
import { micros, printTime, UNIT_MICROS } from "../values/time.ts";
import { DATE, datetimeType, decimalType, INT, isTemporal, TEXT } from "../values/types.ts";
import type { CallSite, Definition, Definitions } from "./operators.ts";
import { apply, asInteger, asText, asTime, mismatch, type Term } from "./term.ts";

const unitMicros = (unit = ""): bigint => UNIT_MICROS[unit] ?? refuse(`The time unit ${unit.toUpperCase()}`);

function now(args: Term[], site: CallSite): Term {
  const scale = args.length > 0 ? Number(site.constant(0)) : 0;
  if (!Number.isInteger(scale) || scale > 6) refuse(`NOW(${scale})`);
  return apply(
    `now ${scale}`,
    datetimeType(scale),
    (nowMs: number) => printTime(BigInt(Math.floor(nowMs * 1000)), scale),
    site.clock(),
  );
}

const date = (time: Term): Term => apply("date", DATE, (text: string) => text.slice(0, 10), asTime(time));

const UNIT_MONTHS: Record<string, number> = { month: 1, quarter: 3, year: 12 };

/** A day that the new month lacks becomes its last. */
function addMonths(text: string, months: number): string {
  const [year, month, day] = text.slice(0, 10).split("-").map(Number);
  const last = new Date(Date.UTC(year, month + months, 0)).getUTCDate();
  const moved = Date.UTC(year, month + months - 1, Math.min(day, last));
  return (
    (Number.isNaN(moved) ? refuse("A year outside 1000 to 9999") : printTime(BigInt(moved) * 1000n, 0).slice(0, 10)) +
    text.slice(10)
  );
}

/** Where each part stands in the text of a time, by its letter in DATE_FORMAT. */
const PLACES: Record<string, [from: number, to: number] | undefined> = {
  Y: [0, 4],
  y: [2, 4],
  m: [5, 7],
  d: [8, 10],
  H: [11, 13],
  i: [14, 16],
  s: [17, 19],
  S: [17, 19],
  T: [11, 19],
  f: [20, 26],
};

const format = (text: string, pattern: string): string | null =>
  pattern === ""
    ? null
    : pattern.replace(/%(.)/gs, (code, letter: string) =>
        letter === "%" ? "%" : text.slice(...(PLACES[letter] ?? refuse(`${code} in DATE_FORMAT`))),
      );

const part = (letter: string): Definition => [
  1,
  1,
  ([time]) => apply(`part ${letter}`, INT, (text: string) => Number(format(text, `%${letter}`)), asTime(time)),
];

/** `time` moved by `count` units. MySQL gives text for a time that was given as text, in a form of its own. */
export function shift(time: Term, count: Term, unit: string | undefined, sign: bigint): Term {
  if (!isTemporal(time.type)) mismatch("Adding an interval to", time);
  if (unit && unit in UNIT_MONTHS) {
    const months = Number(sign) * UNIT_MONTHS[unit];
    const later = (text: string, units: number): string => addMonths(text, months * units);
    return apply(
      `months ${months}`,
      time.type.kind === "date" ? DATE : datetimeType(time.type.scale),
      later,
      time,
      asInteger(count),
    );
  }
  const step = sign * unitMicros(unit);
  const scale = unit === "microsecond" ? 6 : time.type.scale;
  const move = (text: string, units: number): string => printTime(micros(text) + step * BigInt(units), scale);
  const moved = apply(`shift ${step} ${scale}`, datetimeType(scale), move, time, asInteger(count));
  return time.type.kind === "date" && step % unitMicros("day") === 0n ? date(moved) : moved;
}

function unixTimestamp(args: Term[], site: CallSite): Term {
  const time = args[0] ?? now([], site);
  if (!isTemporal(time.type)) mismatch("UNIX_TIMESTAMP of", time);
  const { scale } = time.type;
  const convert = (text: string): string | number => {
    const seconds = rescale(String(inEpoch(micros(text))).replace(/\d{6}$/, ".$&"), scale);
    return scale === 0 ? Number(seconds) : seconds;
  };
  return apply(`unix ${scale}`, scale === 0 ? INT : decimalType(scale), convert, time);
}

function inEpoch(time: bigint): bigint {
  return time >= 1_000_000n && time < 2n ** 31n * 1_000_000n ? time : refuse("A Unix time outside 1970 to 2038");
}

function difference(args: Term[], { option }: CallSite): Term {
  const unit = unitMicros(option);
  const count = (from: string, to: string): number => Number((micros(to) - micros(from)) / unit);
  return apply(`difference ${unit}`, INT, count, asTime(args[0]), asTime(args[1]));
}

const today: Definition = [0, 0, (args, site) => date(now(args, site))];

export const TIMES: Definitions = {
  now: [0, 1, now],
  current_timestamp: [0, 1, now],
  utc_timestamp: [0, 1, now],
  curdate: today,
  current_date: today,
  date: [1, 1, ([time]) => date(time)],
  unix_timestamp: [0, 1, unixTimestamp],
  from_unixtime: [
    1,
    1,
    ([seconds]) =>
      apply(
        "from unix",
        datetimeType(0),
        (count: number) => printTime(inEpoch(BigInt(count) * 1_000_000n), 0),
        asInteger(seconds),
      ),
  ],
  timestampdiff: [2, 2, difference],
  datediff: [2, 2, ([to, from], site) => difference([date(from), date(to)], { ...site, option: "day" })],
  date_format: [2, 2, ([time, pattern]) => apply("date_format", TEXT, format, asTime(time), asText(pattern))],
  year: part("Y"),
  month: part("m"),
  day: part("d"),
  hour: part("H"),
  minute: part("i"),
};
