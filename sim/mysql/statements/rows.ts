/** Computes the cells of a row that is being written. */
import { fail } from "../errors.ts";
import type { Run } from "../innodb/write.ts";
import { evaluator, rowScope, tester, type Planning, type Scope } from "../query/compiler.ts";
import type { Getter } from "../query/term.ts";
import type { Formula, Table } from "../schema/table.ts";
import { isCall, type Assignment, type Expression } from "../syntax/ast.ts";
import { store } from "../values/store.ts";
import type { Cell, Row } from "../values/types.ts";

/** A formula has literals of its own, which are part of the schema and so fixed. */
function compileFormula({ literals }: Formula, planning: Planning, compile: (planning: Planning) => Getter): Getter {
  const own = { ...planning, literals };
  const get = compile(own);
  planning.readsClock ||= own.readsClock;
  return (environment) =>
    get({ literals, row: environment.row, proposed: [], lastInsertId: 0, nowMs: () => environment.nowMs() });
}

function columnFormula(table: Table, column: number, formula: Formula, planning: Planning): Getter {
  return compileFormula(formula, planning, (own) =>
    cellOf(table, column, formula.expression, rowScope(table, table.name), own),
  );
}

export function defaultOf(table: Table, column: number, planning: Planning): Getter {
  const { initial, nullable, name, type } = table.columns[column];
  if (initial) return columnFormula(table, column, initial, planning);
  if (nullable || column === table.serial) return () => null;
  return () => type.members?.[0] ?? fail("ER_NO_DEFAULT_FOR_FIELD", name);
}

/** An expression's value as the column stores it. */
export function cellOf(
  table: Table,
  column: number,
  expression: Expression,
  scope: Scope,
  planning: Planning,
  field = table.columns[column],
): Getter {
  if (isCall(expression, "default") && expression.args.length === 0) return defaultOf(table, column, planning);
  const { type, get } = evaluator(expression, scope, planning);
  return (environment) => store(get(environment), type, field);
}

/** Fails unless `run.row` meets the table's CHECK constraints. */
export function planChecks(table: Table, planning: Planning): (run: Run) => void {
  const checks = table.checks.map((check) => ({
    name: check.name,
    test: compileFormula(check, planning, (own) => tester(check.expression, rowScope(table, table.name), own)),
  }));
  return (run) => {
    for (const { name, test } of checks) if (test(run) === 0) fail("ER_CHECK_CONSTRAINT_VIOLATED", name);
  };
}

export const sameRow = (a: Row, b: Row): boolean => a.every((cell, column) => cell === b[column]);

/** The row after a SET clause, or undefined if it stays as it is. Each assignment sees those before it. */
export function planAssignments(
  table: Table,
  alias: string,
  assignments: Assignment[],
  scope: Scope,
  planning: Planning,
): (run: Run, before: Row) => Row | undefined {
  const steps = assignments.map(({ column: { table: qualifier = alias, name }, value }) => {
    if (qualifier !== alias) fail("ER_BAD_FIELD_ERROR", `${qualifier}.${name}`);
    return { column: table.column(name), get: cellOf(table, table.column(name), value, scope, planning) };
  });
  planning.touches.update(
    table,
    steps.map(({ column }) => column),
  );
  const stamps = table.columns.flatMap(({ onUpdate }, column) =>
    onUpdate && !steps.some((step) => step.column === column)
      ? [{ column, get: columnFormula(table, column, onUpdate, planning) }]
      : [],
  );
  const check = planChecks(table, planning);
  return (run, before) => {
    const row: Cell[] = (run.row = before.slice());
    for (const { column, get } of steps) row[column] = get(run);
    if (sameRow(before, row)) return undefined;
    for (const { column, get } of stamps) row[column] = get(run);
    check(run);
    return row;
  };
}

/** A value written to an AUTO_INCREMENT column moves the counter past it. */
export function passSerial({ server: { serials } }: Run, table: Table, row: Row): void {
  if (table.serial >= 0) serials[table.id] = Math.max(serials[table.id], Number(row[table.serial]) + 1);
}
