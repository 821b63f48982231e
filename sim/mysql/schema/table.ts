import { fail } from "../errors.ts";
import type { Expression } from "../syntax/ast.ts";
import { keyOf } from "../values/convert.ts";
import { decimalKey } from "../values/decimal.ts";
import type { Field } from "../values/store.ts";
import type { Cell, Key, Row } from "../values/types.ts";

/** An expression in the schema, with the literals of the statement that it came from. */
export interface Formula {
  expression: Expression;
  literals: Cell[];
}

export interface TableColumn extends Field {
  initial?: Formula;
  onUpdate?: Formula;
}

export interface Index {
  name: string;
  columns: number[];
  unique: boolean;
}

export interface ForeignKey {
  name: string;
  child: Table;
  /** Over the referring columns. */
  index: Index;
  parent: Table;
  /** The place in the parent's `indexes` of the unique index referred to. */
  target: number;
  onDelete: string;
  onUpdate: string;
}

export class Table {
  readonly id: number;
  readonly name: string;
  readonly columns: TableColumn[] = [];
  /** The clustered index, then the unique ones, then the rest: the order in which InnoDB writes a row. */
  readonly indexes: Index[] = [];
  readonly checks: (Formula & { name: string })[] = [];
  readonly parents: ForeignKey[] = [];
  readonly children: ForeignKey[] = [];
  /** The AUTO_INCREMENT column, or -1. */
  serial = -1;
  firstSerial = 1;
  /** What ALTER TABLE sets the counter to once the starting rows are in. */
  laterSerial = 1;
  /** Without a key of its own, a row ends in a hidden counter, as in InnoDB. */
  hiddenKey = false;
  private readonly lookups = new Map<string, Index>();

  constructor(id: number, name: string) {
    this.id = id;
    this.name = name;
  }

  column(name: string): number {
    const at = this.columns.findIndex((column) => column.name.toLowerCase() === name.toLowerCase());
    return at >= 0 ? at : fail("ER_BAD_FIELD_ERROR", name);
  }

  /** An index that only speeds up the model, and has no bearing on locks. */
  lookupIndex(columns: number[]): Index {
    const name = columns.join();
    if (!this.lookups.has(name)) this.lookups.set(name, { name, columns, unique: false });
    return this.lookups.get(name)!;
  }

  /** The row's key in an index over these columns. It has none if one of them is NULL. */
  key(columns: number[], row: Row): Key | null {
    if (columns.length === 1) return this.part(columns[0], row);
    const parts = columns.map((column) => this.part(column, row));
    if (parts.includes(null)) return null;
    return parts.map((part) => (typeof part === "number" ? decimalKey(part) : part)).join("\x01");
  }

  primaryKey(row: Row): Key {
    return this.key(this.indexes[0].columns, row)!;
  }

  private part(column: number, row: Row): Key | null {
    const cell = row[column];
    return cell === null || typeof cell === "number" ? cell : keyOf(cell, this.columns[column].type);
  }
}

/** Whether a change adds, removes or alters the row's entry in an index. */
export function moves({ columns }: Index, before: Row | null, after: Row | null): boolean {
  return !before || !after || columns.some((column) => before[column] !== after[column]);
}
