import { refuse } from "../../errors.ts";
import { trimSpaces } from "../values/collation.ts";
import { INT, TEXT, type Cell, type Type } from "../values/types.ts";
import type { Definition, Definitions } from "./operators.ts";
import { helper } from "./sqlite.ts";
import { apply, asInteger, asText, commonCollation, type Term } from "./term.ts";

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

/** Beyond these, JavaScript's case mapping and MySQL's part ways. */
function cased(text: string): string {
  return /[^\t-~\xc0-\xde\xe0-\xfe\u4e00-\u9fa5]/.test(text) ? refuse(`Changing the case of '${text}'`) : text;
}

function joined(separator: Cell, ...parts: Cell[]): Cell {
  return separator === null ? null : parts.filter((part) => part !== null).join(String(separator));
}

const substring = slice("substring", 3, (characters, start, length = Infinity) =>
  start === 0 || -start > characters.length
    ? []
    : characters.slice(start > 0 ? start - 1 : start).slice(0, Math.max(0, length)),
);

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
  lower: textual("lower", 1, 1, (text) => cased(text).toLowerCase()),
  upper: textual("upper", 1, 1, (text) => cased(text).toUpperCase()),
  trim: textual("trim", 1, 1, (text) => trimSpaces(text).replace(/^ +/, "")),
  replace: textual("replace", 3, 3, (text, from, to) => (from === "" ? text : text.split(from).join(to))),
  substring,
  substr: substring,
  // Knex, TypeORM and Sequelize ask on connecting, and choose their dialect by it.
  version: [0, 0, (_, site) => site.input(TEXT, () => "8.0.0-cache-race-lab")],
  database: [0, 0, (_, site) => site.input(TEXT, () => "lab")],
  left: slice("left", 2, (characters, count) => characters.slice(0, Math.max(0, count))),
  right: slice("right", 2, (characters, count) => (count > 0 ? characters.slice(-count) : [])),
  char_length: [1, 1, ([text]) => apply("char_length", INT, (value: string) => Array.from(value).length, asText(text))],
  length: [1, 1, ([text]) => apply("length", INT, (value: string) => Buffer.byteLength(value), asText(text))],
};
