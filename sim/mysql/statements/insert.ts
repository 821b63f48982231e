/** INSERT, INSERT IGNORE, ON DUPLICATE KEY UPDATE and REPLACE. */
import { refuse } from "../../errors.ts";
import { fail, SqlError } from "../errors.ts";
import { failDuplicate, finishRow, foundRow, recordLock, writeRow, type Duplicate, type Run } from "../innodb/write.ts";
import { rowScope, type Planning, type Scope } from "../query/compiler.ts";
import type { TableSource } from "../query/sources.ts";
import type { Getter } from "../query/term.ts";
import { sameName, sameRow, type Table } from "../schema/table.ts";
import type { Expression, Insert, Locking } from "../syntax/ast.ts";
import { store } from "../values/store.ts";
import { INT, type Cell, type Row } from "../values/types.ts";
import { updateRow } from "./modify.ts";
import {
  defaultOf,
  givenCell,
  passSerial,
  planAssignments,
  planCompletion,
  proposedColumn,
  proposedScope,
  type Assign,
} from "./rows.ts";
import { Query, SHARED } from "./select.ts";
import { readInWrite } from "./subquery.ts";

const NO_COLUMNS: Scope = { column: ({ name }) => refuse(`The column name ${name} among the VALUES of an INSERT`) };

/** For each row, how to get each column: those left out first, since MySQL looks for a missing default first. */
function planRows(
  table: Table,
  names: string[] | undefined,
  rows: Expression[][],
  scope: Scope,
  planning: Planning,
): [column: number, get: Getter][][] {
  const all = table.columns.map((_, column) => column);
  const listed = names?.length || rows[0].length === 0 ? (names ?? []).map((name) => table.column(name)) : all;
  if (rows.some((row) => row.length !== listed.length)) fail("ER_WRONG_VALUE_COUNT_ON_ROW");
  const twice = listed.find((column, at) => listed.indexOf(column) !== at);
  if (twice !== undefined) fail("ER_FIELD_SPECIFIED_TWICE", table.columns[twice].name);
  const defaults = all
    .filter((column) => !listed.includes(column))
    .map((column): [number, Getter] => [column, defaultOf(table, column, planning)]);
  const given = (value: Expression, at: number): [number, Getter] => {
    const column = listed[at];
    const field = column === table.serial ? { ...table.columns[column], nullable: true } : undefined;
    return [column, givenCell(table, column, value, scope, planning, field)];
  };
  return rows.map((row) => [...defaults, ...row.map(given)]);
}

/** The columns that ON DUPLICATE KEY UPDATE can read. */
function upsertScope(table: Table, { alias, select }: Insert): Scope {
  const scope = rowScope(table, table.name, { alias });
  return {
    ...scope,
    column(name, compiler) {
      const isOwn =
        (name.table ?? table.name) === table.name && table.columns.some((it) => sameName(it.name, name.name));
      if (select && !isOwn) refuse("A column of the SELECT in ON DUPLICATE KEY UPDATE", "use VALUES(column)");
      return scope.column(name, compiler);
    },
  };
}

export class Inserter {
  private readonly statement: Insert;
  private readonly table: Table;
  private readonly rows: ReturnType<typeof planRows>;
  private readonly complete: ReturnType<typeof planCompletion>;
  private readonly select?: (run: Run) => Row[];
  private readonly assign?: Assign;

  constructor(statement: Insert, planning: Planning) {
    const { columns, rows, select, updates } = (this.statement = statement);
    const table = (this.table = planning.table(statement.table));
    planning.touches.insert(table);
    if (statement.replace) planning.touches.delete(table);
    if (select) {
      planning.mayReadUnlocked = !select.locking;
      if (select.locking?.busy ?? select.locking?.of) refuse("NOWAIT, SKIP LOCKED or OF in INSERT ... SELECT");
      const query = new Query({ ...select, locking: undefined }, planning);
      const lockingOf = (source: TableSource): Locking => (query.own.includes(source) && select.locking) || SHARED;
      this.select = (run) => readInWrite(query, run, planning, lockingOf);
      this.rows = planRows(
        table,
        columns,
        [query.types.map((_, at) => proposedColumn(at))],
        proposedScope(query.types),
        planning,
      );
    } else this.rows = planRows(table, columns, rows, NO_COLUMNS, planning);
    this.complete = planCompletion(table, planning);
    this.assign = updates && planAssignments(table, table.name, updates, upsertScope(table, statement), planning);
    if (statement.ignore && updates) refuse("INSERT IGNORE with ON DUPLICATE KEY UPDATE");
  }

  run(run: Run): void {
    const { progress, transaction } = run;
    const selected = this.select && (progress.rows ??= this.select(run));
    for (let at = progress.done.length; at < (selected ?? this.rows).length; at++) {
      if (selected) run.proposed = selected[at];
      try {
        this.insert(run, at);
      } catch (error) {
        if (!this.statement.ignore || !(error instanceof SqlError)) throw error;
        if (error.code !== "ER_NO_REFERENCED_ROW_2")
          refuse(`INSERT IGNORE of a value that MySQL would adjust (${error.message})`);
        transaction.undo(progress.rowMark);
      }
      // Checking a row against all the uncommitted ones of a dump's long INSERT would take quadratic time.
      if (run.seeding) {
        run.server.apply(transaction.log);
        transaction.undo(0);
      }
      finishRow(run, at);
    }
    progress.insertId = progress.firstSerial ?? (progress.affectedRows > 0 ? progress.insertId : 0);
  }

  private insert(run: Run, at: number): void {
    const { table } = this;
    const { progress } = run;
    const row: Cell[] = (run.row = table.columns.map(() => null));
    for (const [column, get] of this.rows[this.select ? 0 : at]) row[column] = get(run);
    this.complete(run, row);
    run.locks.intend(run.transaction, table, "X");
    const generates = table.hiddenKey || (table.serial >= 0 && !row[table.serial]);
    // A dump sets NO_AUTO_VALUE_ON_ZERO, under which the 0 would stay, and the lab skips a schema's SET statements.
    if (run.seeding && row[table.serial] === 0) refuse("A starting row with 0 in its AUTO_INCREMENT column");
    if (at > 0 && generates !== (progress.nextSerial !== undefined))
      refuse("An INSERT that gives some rows an AUTO_INCREMENT value and not others");
    const serial = generates ? this.generate(run, row) : undefined;
    const written = this.write(run, row);
    if (written === row && serial !== undefined) progress.nextSerial = serial + 1;
    if (table.serial < 0) return;
    if (written === row && generates) progress.firstSerial ??= Number(row[table.serial]);
    if (written) progress.insertId = Number(written[table.serial]);
  }

  /**
   * Gives the row the next AUTO_INCREMENT value, and returns that. A statement reserves a value for each of its rows at
   * once, or in batches of 1, 2, 4 and so on if a SELECT gives the rows. Values that it does not use are lost.
   */
  private generate({ server, progress }: Run, row: Cell[]): number {
    const { table } = this;
    if (progress.nextSerial === undefined || progress.nextSerial === progress.reserved?.end) {
      const count = progress.reserved ? 2 * progress.reserved.count : this.rows.length;
      progress.nextSerial = server.nextSerial(table.id);
      server.passSerial(table.id, progress.nextSerial + count - 1);
      if (this.select) progress.reserved = { count, end: progress.nextSerial + count };
    }
    if (table.hiddenKey) row.push(progress.nextSerial);
    else row[table.serial] = store(progress.nextSerial, INT, table.columns[table.serial]);
    return progress.nextSerial;
  }

  /** Gives `row` if it went in, the row that was updated instead, or nothing. */
  private write(run: Run, row: Row): Row | undefined {
    const { table, assign } = this;
    const { replace, ignore } = this.statement;
    const { progress, transaction } = run;
    let deleted = 0;
    for (;;) {
      const mark = transaction.log.length;
      const duplicate = writeRow(run, table, null, row, replace || assign ? "X" : "S");
      if (!duplicate) break;
      transaction.undo(mark);
      if (ignore) return undefined;
      if (!replace && !assign) failDuplicate(table, row, duplicate);
      run.locks.acquire(transaction, recordLock(table, duplicate.key, "X"));
      const before = foundRow(run, table, duplicate.key);
      if (assign) return this.update(run, assign, before, row);
      if (this.replacesInPlace(duplicate) && table.primaryKey(row) === duplicate.key) {
        if (sameRow(before, row)) break;
        updateRow(run, table, before, row);
        deleted++;
        break;
      }
      writeRow(run, table, before, null);
      deleted++;
    }
    passSerial(run, table, row);
    progress.affectedRows += deleted + 1;
    return row;
  }

  /** MySQL turns REPLACE into an update when no further unique key or foreign key could object. */
  private replacesInPlace({ index }: Duplicate): boolean {
    return this.table.children.length === 0 && !this.table.indexes[index + 1]?.unique;
  }

  private update(run: Run, assign: Assign, before: Row, proposed: Row): Row | undefined {
    run.proposed = proposed;
    const after = assign(run, before);
    if (after) updateRow(run, this.table, before, after);
    run.progress.affectedRows += after ? 2 : 1;
    if (!after) run.progress.keptRows = (run.progress.keptRows ?? 0) + 1;
    return after;
  }
}
