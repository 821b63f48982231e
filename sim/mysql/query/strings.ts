import { createHash } from "node:crypto";
import { refuse } from "../../errors.ts";
import { DEFAULT_COLLATION, textKey, trimSpaces } from "../values/collation.ts";
import { toHex } from "../values/convert.ts";
import { BINARY, INT, isNumeric, TEXT, type Cell, type Type } from "../values/types.ts";
import type { CallSite, Definition, Definitions } from "./operators.ts";
import { helper } from "./sqlite.ts";
import { apply, asInteger, asText, commonCollation, comparable, mismatch, type Term } from "./term.ts";

const textOf = (args: Term[]): Type => ({ ...TEXT, collation: commonCollation(args) });

/** A function from strings to a string. */
function textual(name: string, min: number, max: number, body: (...texts: string[]) => string): Definition {
  return [min, max, (args) => apply(name, textOf(args), body, ...args.map(asText))];
}

/** A function that picks characters of a string by integer arguments. */
function slice(name: string, max: number, pick: (characters: string[], ...counts: number[]) => string[]): Definition {
  const body = (text: string, ...counts: number[]): string => pick(Array.from(text), ...counts).join("");
  return [2, max, ([text, ...counts]) => apply(name, textOf([text]), body, asText(text), ...counts.map(asInteger))];
}

/** Refuses the characters for which JavaScript's case mapping may differ from MySQL's. */
function cased(text: string): string {
  return /[^\t-~\xc0-\xde\xe0-\xfe\u4e00-\u9fa5]/.test(text) ? refuse(`Changing the case of '${text}'`) : text;
}

const lower = textual("lower", 1, 1, (text) => cased(text).toLowerCase());
const upper = textual("upper", 1, 1, (text) => cased(text).toUpperCase());

function joined(separator: Cell, ...parts: Cell[]): Cell {
  return separator === null ? null : parts.filter((part) => part !== null).join(String(separator));
}

const substring = slice("substring", 3, (characters, start, length = Infinity) =>
  start === 0 || -start > characters.length
    ? []
    : characters.slice(start > 0 ? start - 1 : start).slice(0, Math.max(0, length)),
);

function substringIndex(text: string, mark: string, count: number): string {
  if (mark === "" || count === 0) return "";
  if (count < 0 && mark.length > 1) refuse("SUBSTRING_INDEX from the right with a delimiter of several characters");
  return (count > 0 ? text.split(mark).slice(0, count) : text.split(mark).slice(count)).join(mark);
}

function padded(text: string, size: number, fill: string): string {
  if (size < 0 || size > 65_535 || fill === "") refuse(`LPAD to ${size} characters with '${fill}'`);
  const characters = Array.from(text).slice(0, size);
  return [...Array.from(fill.repeat(size)).slice(0, size - characters.length), ...characters].join("");
}

/** Character by character, under the terms' collation. */
function folding(terms: Term[]): { id: string; fold: (text: string) => string[] } {
  const collation = commonCollation(terms) ?? DEFAULT_COLLATION;
  return { id: collation.id, fold: (text) => Array.from(text, (character) => collation.fold(character)) };
}

function position(text: Term, part: Term): Term {
  const { id, fold } = folding([text, part]);
  const find = (within: string, wanted: string): number => {
    // The servers compare runs of bytes here, so accents count in ways that the collation does not have.
    if (!id.startsWith("binary") && /[\xc0-\u017f]/.test(within + wanted))
      refuse("LOCATE or INSTR with accented letters");
    const [all, some] = [fold(within), fold(wanted)];
    return some.length === 0 ? 1 : all.findIndex((_, at) => some.every((it, ahead) => all[at + ahead] === it)) + 1;
  };
  return apply(`locate ${id}`, INT, find, asText(text), asText(part));
}

function findInSet([item, list]: Term[]): Term {
  const collation = commonCollation([item, list]);
  const find = (wanted: string, all: string): number => {
    if (/ (,|$)/.test(`${wanted},${all}`)) refuse("FIND_IN_SET with trailing spaces");
    return all === "" ? 0 : all.split(",").findIndex((it) => textKey(it, collation) === textKey(wanted, collation)) + 1;
  };
  return apply(`find_in_set ${collation?.id}`, INT, find, asText(item), asText(list));
}

const bytesOf = (term: Term): Term => (term.type.kind === "binary" ? term : apply("hex", BINARY, toHex, asText(term)));

function hash(algorithm: string): Definition {
  const digest = (hex: string): string => createHash(algorithm).update(hex, "hex").digest("hex");
  return [1, 1, ([value]) => apply(algorithm, TEXT, digest, bytesOf(value))];
}

const unhex = (text: string): string | null =>
  /^[\da-f]*$/i.test(text) ? (text.length % 2 === 1 ? `0${text}` : text).toLowerCase() : null;

/** With a second argument of 1, the bytes begin with the high part of the UUID's time, and not the low part. */
function convertUuid(args: Term[], site: CallSite, to: Type): Term {
  const swaps = args.length > 1 && Boolean(site.constant(1));
  const convert = (text: string): string => {
    const hex = text.replaceAll("-", "").toLowerCase();
    if (!/^[\da-f]{32}$/.test(hex)) refuse(`Using '${text}' as a UUID`);
    if (to === BINARY) return swaps ? hex.replace(/^(.{8})(.{4})(.{4})/, "$3$2$1") : hex;
    return hex.replace(
      swaps ? /^(.{4})(.{4})(.{8})(.{4})/ : /^(.{8})(.{4})(.{4})(.{4})/,
      swaps ? "$3-$2-$1-$4-" : "$1-$2-$3-$4-",
    );
  };
  return apply(`uuid ${to.kind} ${swaps}`, to, convert, to === BINARY ? asText(args[0]) : bytesOf(args[0]));
}

export const STRINGS: Definitions = {
  concat: textual("concat", 1, 100, (...parts) => parts.join("")),
  concat_ws: [
    2,
    100,
    (args) => ({
      sql: helper(
        "concat_ws",
        joined,
        args.map((arg) => asText(arg).sql),
      ),
      type: textOf(args),
    }),
  ],
  lower,
  lcase: lower,
  upper,
  ucase: upper,
  trim: textual("trim", 1, 1, (text) => trimSpaces(text).replace(/^ +/, "")),
  replace: textual("replace", 3, 3, (text, from, to) => (from === "" ? text : text.split(from).join(to))),
  substring,
  substr: substring,
  ltrim: textual("ltrim", 1, 1, (text) => text.replace(/^ +/, "")),
  rtrim: textual("rtrim", 1, 1, trimSpaces),
  substring_index: [
    3,
    3,
    ([text, mark, count]) =>
      apply("substring_index", textOf([text]), substringIndex, asText(text), asText(mark), asInteger(count)),
  ],
  lpad: [
    3,
    3,
    ([text, size, fill]) => apply("lpad", textOf([text, fill]), padded, asText(text), asInteger(size), asText(fill)),
  ],
  locate: [2, 2, ([part, text]) => position(text, part)],
  instr: [2, 2, ([text, part]) => position(text, part)],
  find_in_set: [2, 2, findInSet],
  field: [
    2,
    Infinity,
    (args) => {
      const [value, ...list] = comparable(args);
      return {
        sql: `(CASE ${value} ${list.map((item, at) => `WHEN ${item} THEN ${at + 1}`).join(" ")} ELSE 0 END)`,
        type: INT,
      };
    },
  ],
  md5: hash("md5"),
  sha1: hash("sha1"),
  sha2: [
    2,
    2,
    (args, site) => {
      const bits = Number(site.constant(1));
      return [224, 256, 384, 512].includes(bits) ? hash(`sha${bits}`)[2](args, site) : refuse(`SHA2 of ${bits} bits`);
    },
  ],
  hex: [
    1,
    1,
    ([value]) =>
      apply(
        "upper hex",
        TEXT,
        (hex: string) => hex.toUpperCase(),
        isNumeric(value.type) ? mismatch("HEX of", value) : bytesOf(value),
      ),
  ],
  unhex: [1, 1, ([text]) => apply("unhex", BINARY, unhex, asText(text))],
  uuid_to_bin: [1, 2, (args, site) => convertUuid(args, site, BINARY)],
  bin_to_uuid: [1, 2, (args, site) => convertUuid(args, site, TEXT)],
  left: slice("left", 2, (characters, count) => characters.slice(0, Math.max(0, count))),
  right: slice("right", 2, (characters, count) => (count > 0 ? characters.slice(-count) : [])),
  char_length: [1, 1, ([text]) => apply("char_length", INT, (value: string) => Array.from(value).length, asText(text))],
  length: [1, 1, ([text]) => apply("length", INT, (hex: string) => hex.length / 2, bytesOf(text))],
};
