import { present } from "../../assert.ts";
import { fail } from "../errors.ts";
import type { Expression } from "../syntax/ast.ts";
import { keyOf } from "../values/convert.ts";
import { decimalKey } from "../values/decimal.ts";
import type { Cell, Key, Row } from "../values/types.ts";
import type { Encoding, TypedField } from "./column.ts";

/** An expression in the schema, with the literals of the statement that it came from. */
export interface Formula {
  expression: Expression;
  literals: Cell[];
  text: string;
}

export interface TableColumn extends TypedField {
  initial?: Formula;
  onUpdate?: Formula;
  generated?: Formula & { stored: boolean };
  autoIncrement?: true;
  /** Of a text column. */
  encoding?: Encoding;
  comment?: string;
}

export interface Index {
  name: string;
  columns: number[];
  unique: boolean;
  /** It was made for a foreign key, and goes when another index can serve that. */
  implicit?: true;
  fulltext?: true;
}

export type Rule = "restrict" | "no action" | "cascade" | "set null";

/** A foreign key as it was declared. Its parent need not exist while foreign key checks are off. */
export interface Reference {
  name: string;
  columns: string[];
  parent: string;
  targets: string[];
  onDelete?: Rule;
  onUpdate?: Rule;
}

/** All that the schema says of one table. It never changes: DDL makes a new one. */
export interface Definition {
  name: string;
  columns: TableColumn[];
  /** The clustered index, then the unique ones, then the rest: the order in which InnoDB writes a row. */
  indexes: Index[];
  /** Without a key of its own, a row ends in a hidden counter, as in InnoDB. */
  hiddenKey: boolean;
  references: Reference[];
  checks: (Formula & { name: string })[];
  encoding: Encoding;
  comment: string;
}

export interface View {
  name: string;
  names?: string[];
  /** The statement that defined it, and the place of the query among its tokens. */
  sql: string;
  position: number;
}

export interface ForeignKey {
  name: string;
  child: Table;
  /** Over the referring columns. */
  index: Index;
  parent: Table;
  /** The place in the parent's `indexes` of the unique index referred to. */
  target: number;
  onDelete: Exclude<Rule, "no action">;
  onUpdate: Exclude<Rule, "no action">;
}

export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/** A definition in its place in a catalog. */
export class Table {
  readonly id: number;
  readonly definition: Definition;
  readonly name: string;
  readonly columns: TableColumn[];
  readonly indexes: Index[];
  readonly hiddenKey: boolean;
  /** The AUTO_INCREMENT column, or -1. */
  readonly serial: number;
  readonly parents: ForeignKey[] = [];
  readonly children: ForeignKey[] = [];

  constructor(id: number, definition: Definition) {
    this.id = id;
    this.definition = definition;
    ({ name: this.name, columns: this.columns, indexes: this.indexes, hiddenKey: this.hiddenKey } = definition);
    this.serial = this.columns.findIndex(({ autoIncrement }) => autoIncrement);
  }

  column(name: string): number {
    const at = this.columns.findIndex((column) => sameName(column.name, name));
    return at >= 0 ? at : fail("ER_BAD_FIELD_ERROR", name);
  }

  /** The row's key in an index over these columns. It has none if one of them is NULL. */
  key(columns: number[], row: Row): Key | null {
    if (columns.length === 1) return this.part(columns[0], row);
    const parts = columns.map((column) => this.part(column, row));
    if (parts.includes(null)) return null;
    return parts.map((part) => (typeof part === "number" ? decimalKey(part) : part)).join("\x01");
  }

  primaryKey(row: Row): Key {
    return present(this.key(this.indexes[0].columns, row), "a primary key in each row");
  }

  private part(column: number, row: Row): Key | null {
    const cell = row[column];
    return cell === null || typeof cell === "number" ? cell : keyOf(cell, this.columns[column].type);
  }
}

/** An index that only speeds up the model, and has no bearing on locks. */
export const lookupIndex = (columns: number[]): Index => ({ name: columns.join(), columns, unique: false });

/** Whether a change adds, removes or alters the row's entry in an index. */
export function moves({ columns }: Index, before: Row | null, after: Row | null): boolean {
  return !before || !after || columns.some((column) => before[column] !== after[column]);
}

export const sameRow = (a: Row, b: Row): boolean => a.every((cell, column) => cell === b[column]);
