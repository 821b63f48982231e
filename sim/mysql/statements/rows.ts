/** Computes the cells of a row that is being written. */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import type { Run } from "../innodb/write.ts";
import { evaluator, rowScope, tester, type Planning, type Scope } from "../query/compiler.ts";
import type { Environment, Getter } from "../query/term.ts";
import { sameRow, type Formula, type Table } from "../schema/table.ts";
import { isCall, type Assignment, type ColumnName, type Expression } from "../syntax/ast.ts";
import { store } from "../values/store.ts";
import type { Cell, Row, Type } from "../values/types.ts";

/** A formula has literals of its own, which are part of the schema and so fixed. */
function compileFormula({ literals }: Formula, planning: Planning, compile: (planning: Planning) => Getter): Getter {
  const own = { ...planning, literals, subquery: () => refuse("A subquery in a table's definition") };
  const get = compile(own);
  planning.readsClock ||= own.readsClock;
  return (environment) => get({ literals, row: environment.row, proposed: [], caller: environment.caller });
}

function columnFormula(table: Table, column: number, formula: Formula, planning: Planning): Getter {
  return compileFormula(formula, planning, (own) =>
    cellOf(table, column, formula.expression, rowScope(table, table.name), own),
  );
}

export function defaultOf(table: Table, column: number, planning: Planning): Getter {
  const { initial, nullable, name, type, generated } = table.columns[column];
  if (initial) return columnFormula(table, column, initial, planning);
  if (nullable || generated || column === table.serial) return () => null;
  return () => type.members?.[0] ?? fail("ER_NO_DEFAULT_FOR_FIELD", name);
}

/** An expression's value as the column stores it. */
function cellOf(
  table: Table,
  column: number,
  expression: Expression,
  scope: Scope,
  planning: Planning,
  field = table.columns[column],
): Getter {
  if (isCall(expression, "default") && expression.args.length === 0) return defaultOf(table, column, planning);
  const { type, get } = evaluator(expression, { ...scope, isCertain: true }, planning);
  return (environment) => store(get(environment), type, field);
}

type RowStep = (environment: Environment, row: Cell[]) => void;

function planGenerated(table: Table, planning: Planning): RowStep {
  const steps = table.columns.flatMap(({ generated }, column) =>
    generated ? { column, get: columnFormula(table, column, generated, planning) } : [],
  );
  return (environment, row) => {
    for (const { column, get } of steps) row[column] = get(environment);
  };
}

/** Fills the generated columns of the environment's row, and fails unless it meets the table's CHECK constraints. */
export function planCompletion(table: Table, planning: Planning): RowStep {
  const generate = planGenerated(table, planning);
  const checks = table.definition.checks.map((check) => ({
    name: check.name,
    test: compileFormula(check, planning, (own) => tester(check.expression, rowScope(table, table.name), own)),
  }));
  return (environment, row) => {
    generate(environment, row);
    for (const { name, test } of checks) if (test(environment) === 0) fail("ER_CHECK_CONSTRAINT_VIOLATED", name);
  };
}

/** Stands for a value that a query has already worked out, and that is in `proposed`. */
export const proposedColumn = (position: number): ColumnName => ({ kind: "column", name: "", position });

export const proposedScope = (types: Type[]): Scope => ({
  column: ({ position = 0 }, compiler) => compiler.input(types[position], ({ proposed }) => proposed[position]),
});

/** `cellOf` for a value that a statement gives. A dump lists those of generated columns too. */
export function givenCell(...[table, column, value, ...rest]: Parameters<typeof cellOf>): Getter {
  const { generated, name } = table.columns[column];
  if (!generated || isCall(value, "default")) return cellOf(table, column, value, ...rest);
  return (environment) =>
    (environment as Run).seeding ? null : fail("ER_NON_DEFAULT_VALUE_FOR_GENERATED_COLUMN", name, table.name);
}

/** Gives the row after a SET clause, or undefined if it stays as it is. */
export type Assign = (run: Run, before: Row) => Row | undefined;

/** Each assignment sees those before it. */
export function planAssignments(
  table: Table,
  alias: string,
  assignments: Assignment[],
  scope: Scope,
  planning: Planning,
): Assign {
  const steps = assignments.map(({ column: { table: qualifier = alias, name }, value }) => {
    if (qualifier !== alias) fail("ER_BAD_FIELD_ERROR", `${qualifier}.${name}`);
    return { column: table.column(name), get: givenCell(table, table.column(name), value, scope, planning) };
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
  const [generate, complete] = [planGenerated(table, planning), planCompletion(table, planning)];
  return (run, before) => {
    const row: Cell[] = (run.row = before.slice());
    for (const { column, get } of steps) row[column] = get(run);
    generate(run, row);
    if (sameRow(before, row)) return undefined;
    for (const { column, get } of stamps) row[column] = get(run);
    complete(run, row);
    return row;
  };
}

/** A value written to an AUTO_INCREMENT column moves the counter past it. */
export function passSerial({ server }: Run, table: Table, row: Row): void {
  if (table.serial >= 0) server.passSerial(table.id, Number(row[table.serial]));
}
