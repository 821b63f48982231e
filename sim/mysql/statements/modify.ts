/** UPDATE and DELETE. */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import { currentRow, failDuplicate, finishRow, recordLock, writeRow, type Run } from "../innodb/write.ts";
import { rowScope, type Planning, type Scope } from "../query/compiler.ts";
import { locate, type TableSource } from "../query/sources.ts";
import { sameName, type Table } from "../schema/table.ts";
import { call, isCall, parts, selectAll, type Assignment, type JoinedModify, type Modify } from "../syntax/ast.ts";
import type { Row } from "../values/types.ts";
import { passSerial, planAssignments, proposedColumn, proposedScope } from "./rows.ts";
import { Search } from "./search.ts";
import { keyColumns, keyFrom, Query, SHARED } from "./select.ts";
import { readInWrite } from "./subquery.ts";

export function updateRow(run: Run, table: Table, before: Row, after: Row): void {
  const duplicate = writeRow(run, table, before, after);
  if (duplicate) failDuplicate(table, after, duplicate);
  passSerial(run, table, after);
}

/** The counts are those of mysql2's default, FOUND_ROWS: a row that matches is affected even if it stays the same. */
function planChange(
  table: Table,
  alias: string,
  assignments: Assignment[] | undefined,
  scope: Scope,
  planning: Planning,
): (run: Run, before: Row) => void {
  const assign = assignments && planAssignments(table, alias, assignments, scope, planning);
  if (!assign) planning.touches.delete(table);
  return (run, before) => {
    const { progress } = run;
    const after = assign?.(run, before);
    if (!assign) writeRow(run, table, before, null);
    else if (after) updateRow(run, table, before, after);
    progress.affectedRows++;
    if (!after) return;
    progress.changedRows++;
    const key = table.primaryKey(after);
    if (key !== table.primaryKey(before)) (progress.moved ??= []).push(key);
  };
}

export function planModify(statement: Modify, planning: Planning): (run: Run) => void {
  const { alias, assignments } = statement;
  const table = planning.table(statement.table);
  planning.mayReadUnlocked = assignments !== undefined;
  const search = new Search(assignments ? "update" : "delete", table, alias, statement, { mode: "X" }, planning);
  const change = planChange(table, alias, assignments, rowScope(table, alias), planning);
  return (run) => search.visit(run, (before) => change(run, before));
}

function targetOf({ tables, targets, assignments }: JoinedModify, planning: Planning): TableSource {
  const { own } = new Query({ ...selectAll(), tables, items: [{ value: call("true"), name: "" }] }, planning);
  const found = new Set([
    ...targets.map((name) => own.find(({ alias }) => alias === name) ?? fail("ER_UNKNOWN_TABLE", name)),
    ...(assignments ?? []).map(
      ({ column }) => locate([own], column)?.source ?? fail("ER_BAD_FIELD_ERROR", column.name),
    ),
  ]);
  const target = own.find((source) => found.has(source));
  if (found.size > 1 || !target) refuse("Changing several tables in one UPDATE or DELETE");
  if (target.table.hiddenKey) refuse(`Changing ${target.alias}, which has no primary key, through a join`);
  return target;
}

/** The join runs first, and gives each row's key and new values. */
export function planJoinedModify(statement: JoinedModify, planning: Planning): (run: Run) => void {
  const { tables, where, assignments = [] } = statement;
  const target = targetOf(statement, planning);
  const { table, alias } = target;
  for (const [at, { value }] of assignments.entries()) {
    const earlier = assignments.slice(0, at).map(({ column }) => column.name);
    for (const part of parts(value))
      if (
        part.kind === "column" &&
        (part.table ?? alias) === alias &&
        earlier.some((name) => sameName(name, part.name))
      )
        refuse(`Using ${part.name} after assigning it, in an UPDATE with a join,`);
  }
  const keys = keyColumns(target);
  const values = assignments.map(({ value }) => (isCall(value, "default") ? call("null") : value));
  const items = [...keys, ...values].map((value) => ({ value, name: "" }));
  const query = new Query({ ...selectAll(), tables, where, items }, planning);
  const assigned = statement.assignments?.map(({ column, value }, at) => ({
    column: { ...column, table: alias },
    value: isCall(value, "default") ? value : proposedColumn(keys.length + at),
  }));
  const change = planChange(table, alias, assigned, proposedScope(query.types), planning);
  const own = query.own.find((source) => source.alias === alias);
  return (run) => {
    const { progress, transaction, locks } = run;
    progress.rows ??= readInWrite(query, run, planning, (source) => (source === own ? { mode: "X" } : SHARED));
    for (const row of progress.rows) {
      const key = keyFrom(target, row);
      if (key === null || progress.done.includes(key)) continue;
      locks.acquire(transaction, recordLock(table, key, "X"));
      const before = currentRow(run, table, key);
      run.proposed = row;
      if (before) change(run, before);
      finishRow(run, key);
    }
  };
}
