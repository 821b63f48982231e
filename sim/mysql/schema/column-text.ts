/** A column's type and default, as information_schema and SHOW COLUMNS print them. */
import { isCall } from "../syntax/ast.ts";
import { wireText } from "../values/convert.ts";
import { store } from "../values/store.ts";
import { isNumeric, isTemporal, TEXT, type Cell } from "../values/types.ts";
import type { Formula, TableColumn } from "./table.ts";

const SYNONYMS: Record<string, string | undefined> = {
  bool: "tinyint",
  boolean: "tinyint",
  integer: "int",
  serial: "bigint",
  numeric: "decimal",
};
const INTEGER_DIGITS: Record<number, number> = { 8: 3, 16: 5, 24: 7, 32: 10, 64: 19 };

export function dataType({ declared: { name }, type }: TableColumn): string {
  return ["FLOAT", "DOUBLE"].includes(type.wire) ? type.wire.toLowerCase() : (SYNONYMS[name] ?? name);
}

function typeArguments(column: TableColumn): Cell[] {
  const { declared, type, size } = column;
  const name = dataType(column);
  if (type.members) return type.members.map((member) => `'${member.replaceAll("'", "''")}'`);
  if (name === "decimal") return [size, type.scale];
  if (/char|binary/.test(name)) return [size];
  if (name === "tinyint") return declared.name !== name || declared.args[0] === 1 ? [1] : [];
  if (isTemporal(type)) return type.scale > 0 ? [type.scale] : [];
  return declared.args.length === 2 ? declared.args : [];
}

export function fullType(column: TableColumn): string {
  const args = typeArguments(column);
  return dataType(column) + (args.length > 0 ? `(${args.join()})` : "") + (column.type.unsigned ? " unsigned" : "");
}

export function maximumLength({ type, size }: TableColumn): number | undefined {
  if (type.members) return Math.max(...type.members.map(({ length }) => length));
  return type.kind === "text" || type.kind === "binary" ? size : undefined;
}

export function precision({ declared, type, size }: TableColumn): [digits?: Cell, scale?: Cell] {
  if (type.kind === "int") return [INTEGER_DIGITS[size] + Number(size === 64 && type.unsigned === true), 0];
  if (type.kind === "decimal") return [size, type.scale];
  if (type.wire !== "FLOAT" && type.wire !== "DOUBLE") return [];
  return declared.args.length === 2 ? [declared.args[0], declared.args[1]] : [type.wire === "FLOAT" ? 12 : 22];
}

function clockText({ expression, literals }: Formula): string | undefined {
  if (!isCall(expression, "now") && !isCall(expression, "current_timestamp")) return undefined;
  const [digits] = expression.args;
  return `CURRENT_TIMESTAMP${digits?.kind === "literal" && literals[digits.index] ? `(${literals[digits.index]})` : ""}`;
}

/** The default as its column would hold it, or undefined if it is calculated for each row. */
function constantDefault(column: TableColumn, { expression, literals }: Formula): string | null | undefined {
  const [sign, value] = isCall(expression, "negate") ? ["-", expression.args[0]] : ["", expression];
  if (isCall(value, "null")) return null;
  if (isCall(value, "true") || isCall(value, "false")) return value.name === "true" ? "1" : "0";
  if (value.kind !== "literal") return undefined;
  const text = sign + String(literals[value.index]);
  return isNumeric(column.type) ? wireText(store(text, TEXT, column), column.type) : text;
}

export function defaultText(column: TableColumn): string | null {
  const { initial } = column;
  if (!initial) return null;
  const constant = constantDefault(column, initial);
  return constant === undefined ? (clockText(initial) ?? initial.text.replace(/^\((.*)\)$/s, "$1")) : constant;
}

export function extra(column: TableColumn): string {
  const { autoIncrement, initial, onUpdate, generated } = column;
  return [
    autoIncrement && "auto_increment",
    initial && constantDefault(column, initial) === undefined && "DEFAULT_GENERATED",
    onUpdate && `on update ${clockText(onUpdate)}`,
    generated && `${generated.stored ? "STORED" : "VIRTUAL"} GENERATED`,
  ]
    .filter(Boolean)
    .join(" ");
}
