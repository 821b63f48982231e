/** The tables that a statement reads or tries to change, as far as its text and the schema tell. */
import type { Table } from "./schema/table.ts";

export class Touches {
  readonly byTable = new Map<string, "hit" | "store">();
  private readonly followed = new Set<string>();

  read({ name }: Table): void {
    if (!this.byTable.has(name)) this.byTable.set(name, "hit");
  }

  insert(table: Table): void {
    this.byTable.set(table.name, "store");
    for (const { parent } of table.parents) this.read(parent);
  }

  update(table: Table, columns: number[]): void {
    if (!this.change(table, `update ${columns.join()}`)) return;
    const isAssigned = (column: number): boolean => columns.includes(column);
    for (const { parent, index } of table.parents) if (index.columns.some(isAssigned)) this.read(parent);
    for (const { child, index, target, onUpdate } of table.children) {
      if (!table.indexes[target].columns.some(isAssigned)) continue;
      if (onUpdate === "restrict") this.read(child);
      else this.update(child, index.columns);
    }
  }

  delete(table: Table): void {
    if (!this.change(table, "delete")) return;
    for (const { child, index, onDelete } of table.children) {
      if (onDelete === "restrict") this.read(child);
      else if (onDelete === "cascade") this.delete(child);
      else this.update(child, index.columns);
    }
  }

  /** Whether this change is new, since foreign keys may form a cycle. */
  private change({ name }: Table, how: string): boolean {
    this.byTable.set(name, "store");
    return !this.followed.has(`${how} ${name}`) && Boolean(this.followed.add(`${how} ${name}`));
  }
}
