/** UPDATE and DELETE. */
import { failDuplicate, writeRow, type Run } from "../innodb/write.ts";
import { rowScope, type Planning } from "../query/compiler.ts";
import type { Table } from "../schema/table.ts";
import type { Modify } from "../syntax/ast.ts";
import type { Row } from "../values/types.ts";
import { passSerial, planAssignments } from "./rows.ts";
import { Search } from "./search.ts";

export function updateRow(run: Run, table: Table, before: Row, after: Row): void {
  const duplicate = writeRow(run, table, before, after);
  if (duplicate) failDuplicate(table, after, duplicate);
  passSerial(run, table, after);
}

/** The counts are those of mysql2's default, FOUND_ROWS: a row that matches is affected even if it stays the same. */
export function planModify(statement: Modify, planning: Planning): (run: Run) => void {
  const { alias, assignments } = statement;
  const table = planning.table(statement.table);
  const search = new Search(assignments ? "update" : "delete", table, alias, statement, { mode: "X" }, planning);
  const assign = assignments && planAssignments(table, alias, assignments, rowScope(table, alias), planning);
  if (!assign) planning.touches.delete(table);
  return (run) =>
    search.visit(run, (before) => {
      const after = assign?.(run, before);
      if (!assign) writeRow(run, table, before, null);
      else if (after) updateRow(run, table, before, after);
      run.progress.affectedRows++;
      if (after) run.progress.changedRows++;
    });
}
