/** A schema's tables, and the plans of the statements that have run against them. */
import { fail } from "./errors.ts";
import type { Run } from "./innodb/write.ts";
import type { Planning } from "./query/compiler.ts";
import type { Table } from "./schema/table.ts";
import { Inserter } from "./statements/insert.ts";
import { planModify } from "./statements/modify.ts";
import { Query } from "./statements/select.ts";
import type { Control, Statement } from "./syntax/ast.ts";
import { Cursor } from "./syntax/cursor.ts";
import { lift } from "./syntax/lexer.ts";
import { parseStatement } from "./syntax/statement.ts";
import { Touches } from "./touches.ts";
import type { Cell } from "./values/types.ts";

const MAX_PLANS = 1000;

export type Work = { kind: "query"; query: Query } | { kind: "write"; run: (run: Run) => void };

export interface Plan {
  action: Work | Control;
  planning: Planning;
}

function plan(statement: Statement, planning: Planning): Plan["action"] {
  if (statement.kind === "control") return statement;
  if (statement.kind === "select") return { kind: "query", query: new Query(statement, planning) };
  if (statement.kind === "modify") return { kind: "write", run: planModify(statement, planning) };
  const inserter = new Inserter(statement, planning);
  return { kind: "write", run: (run) => inserter.run(run) };
}

export class Catalog {
  readonly tables: Table[];
  /** By shape, or by whole text where a plan depends on a literal's value. */
  private readonly byShape = new Map<string, Plan>();
  private readonly byText = new Map<string, Plan>();

  constructor(tables: Table[]) {
    this.tables = tables;
  }

  prepare(sql: string): { plan: Plan; literals: Cell[] } {
    const lifted = lift(sql);
    const { shape, literals } = lifted;
    const known = this.byShape.get(shape) ?? this.byText.get(sql);
    if (known) return { plan: known, literals };
    const cursor = new Cursor(lifted);
    const statement = parseStatement(cursor);
    const planning: Planning = {
      table: (name) => {
        const found = this.tables.find((table) => table.name === name) ?? fail("ER_NO_SUCH_TABLE", name);
        planning.touches.read(found);
        return found;
      },
      touches: new Touches(),
      literals,
      strict: statement.kind !== "select",
      readValue: cursor.readValue,
      readsClock: false,
    };
    const made = { action: plan(statement, planning), planning };
    const plans = planning.readValue ? this.byText : this.byShape;
    if (plans.size >= MAX_PLANS) plans.clear();
    plans.set(planning.readValue ? sql : shape, made);
    return { plan: made, literals };
  }
}
