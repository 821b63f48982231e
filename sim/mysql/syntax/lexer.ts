import { refuse } from "../../errors.ts";
import { rescale } from "../values/decimal.ts";
import type { Cell } from "../values/types.ts";

/** A statement with its literals lifted out. Statements of one shape share a plan. */
export interface Lifted {
  /**
   * The text with a marker for each literal: a NUL and a letter for its type. A decimal adds its scale and another NUL.
   */
  shape: string;
  literals: Cell[];
}

const QUOTED = /`[^`]*`|'[^'\\]*(?:(?:\\[^]|'')[^'\\]*)*'|"[^"\\]*(?:(?:\\[^]|"")[^"\\]*)*"/;
const COMMENT = /\/\*[^]*?\*\/|(?:--(?=\s|$)|#).*/;
const NUMERAL =
  /(?<![\w$\u0080-\uffff])(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?(?![\w$])|x'(?:[\da-f]{2})*'|0x(?:[\da-f]{2})+\b)/;
const LIFTED = new RegExp(`${QUOTED.source}|${NUMERAL.source}|${COMMENT.source}|\0`, "gi");
const BOUNDARY = new RegExp(`${QUOTED.source}|${COMMENT.source}|;`, "g");

const ESCAPES: Record<string, string> = {
  0: "\0",
  b: "\b",
  n: "\n",
  r: "\r",
  t: "\t",
  Z: "\x1a",
  "%": "\\%",
  _: "\\_",
};

/** MySQL runs what a versioned comment holds. These are the ones in a dump that have no bearing on the model. */
const HARMLESS =
  /^\/\*M?!\d*\s*(\\-|SET\b|ALTER TABLE \S+ (DIS|EN)ABLE KEYS|DEFAULT (CHAR|ENC)|IF NOT EXISTS|DROP DATABASE|'\+'|(?<=80000 )INVISIBLE|TABLESPACE|(?<=50013 )DEFINER)/i;
/** The parts of a view's definition in a dump. */
const OF_VIEW = /^\/\*!50001\s([^]*)\*\/$/;

function unquote(token: string): string {
  const text = token.slice(1, -1);
  if (!text.includes("\\") && !text.includes(token[0])) return text;
  return text.replace(token[0] === "'" ? /\\[^]|''/g : /\\[^]|""/g, (pair) => ESCAPES[pair[1]] ?? pair[1]);
}

export function lift(sql: string): Lifted {
  const literals: Cell[] = [];
  let shape = "";
  let end = 0;
  LIFTED.lastIndex = 0;
  for (let match = LIFTED.exec(sql); match; match = LIFTED.exec(sql)) {
    shape += sql.slice(end, match.index) + liftToken(match[0], literals);
    end = LIFTED.lastIndex;
  }
  return { shape: shape + sql.slice(end), literals };
}

function liftToken(token: string, literals: Cell[]): string {
  const first = token[0];
  if (first === "`") return token;
  if (first === "\0")
    refuse("A NUL character outside a string", "if the text comes from a UTF-16 file, save that as UTF-8");
  if (first === "/" || first === "-" || first === "#") {
    return /^\/\*M?!/.test(token) ? refuse(`The versioned comment ${token.slice(0, 60)}`) : " ";
  }
  if (first === "'" || first === '"') return (literals.push(unquote(token)), "\0s");
  if (/^0?x/i.test(token)) return (literals.push(token.replace(/^0?x|'/gi, "").toLowerCase()), "\0x");
  const value = Number(token);
  if (Number.isSafeInteger(value) && !/[.e]/i.test(token)) return (literals.push(value), "\0i");
  if (/e/i.test(token)) return (literals.push(Number.isFinite(value) ? value : refuse(`The number ${token}`)), "\0e");
  const scale = token.split(".")[1]?.length ?? 0;
  literals.push(rescale(token, scale));
  return `\0d${scale}\0`;
}

/** The statements of a file, without its comments. */
export function splitScript(script: string): string[] {
  const statements = [""];
  let end = 0;
  for (const { 0: token, index } of script.matchAll(BOUNDARY)) {
    const kept = /^([`'"]|\/\*M?!)/.test(token) && !HARMLESS.test(token);
    statements[statements.length - 1] += script.slice(end, index) + (kept ? (OF_VIEW.exec(token)?.[1] ?? token) : " ");
    if (token === ";") statements.push("");
    end = index + token.length;
  }
  statements[statements.length - 1] += script.slice(end);
  return statements.map((statement) => statement.trim()).filter(Boolean);
}
