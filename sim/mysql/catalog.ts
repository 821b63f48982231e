/** A schema's tables, and the plans of the statements that have run against them. */
import { refuse } from "../errors.ts";
import { cached } from "../intern.ts";
import { fail } from "./errors.ts";
import type { Run } from "./innodb/write.ts";
import type { Planning } from "./query/compiler.ts";
import type { Encoding } from "./schema/column.ts";
import { describe } from "./schema/information.ts";
import {
  lookupIndex,
  Table,
  type Definition,
  type ForeignKey,
  type Reference,
  type Rule,
  type View,
} from "./schema/table.ts";
import { Inserter } from "./statements/insert.ts";
import { planJoinedModify, planModify } from "./statements/modify.ts";
import { Query } from "./statements/select.ts";
import { planSubquery } from "./statements/subquery.ts";
import type { Control, Ddl, Statement } from "./syntax/ast.ts";
import { Cursor } from "./syntax/cursor.ts";
import { lift } from "./syntax/lexer.ts";
import { queryExpression } from "./syntax/query.ts";
import { parseStatement } from "./syntax/statement.ts";
import { Touches } from "./touches.ts";
import type { Cell } from "./values/types.ts";

const MAX_PLANS = 1000;
/** The database's name, for a connection that gives none. */
const DEFAULT_DATABASE = "lab";

export type Work = { kind: "query"; query: Query } | { kind: "write"; run: (run: Run) => void };

export interface Plan {
  action: Work | Control | Ddl;
  planning: Planning;
}

function plan(statement: Statement, planning: Planning): Plan["action"] {
  if (statement.kind === "control" || statement.kind === "ddl") return statement;
  if (statement.kind === "select") return { kind: "query", query: new Query(statement, planning) };
  if (statement.kind === "modify") return { kind: "write", run: planModify(statement, planning) };
  if (statement.kind === "joined modify") return { kind: "write", run: planJoinedModify(statement, planning) };
  const inserter = new Inserter(statement, planning);
  return { kind: "write", run: (run) => inserter.run(run) };
}

/** A plan's views have literals of their own, which follow the statement's. */
const withViews = (literals: Cell[], { planning }: Plan): Cell[] =>
  planning.literals.length > literals.length ? [...literals, ...planning.literals.slice(literals.length)] : literals;

const actionOf = (rule: Rule = "restrict"): ForeignKey["onDelete"] => (rule === "no action" ? "restrict" : rule);

function link(child: Table, parent: Table, { name, columns, targets, onDelete, onUpdate }: Reference): void {
  const wanted = targets.map((column) => parent.column(column)).join();
  const target = parent.indexes.findIndex((index) => index.unique && index.columns.join() === wanted);
  if (target < 0 || columns.length !== targets.length)
    refuse(`The foreign key ${name}, which does not refer to a whole unique key,`);
  const index = lookupIndex(columns.map((column) => child.column(column)));
  const key = { name, child, index, parent, target, onDelete: actionOf(onDelete), onUpdate: actionOf(onUpdate) };
  child.parents.push(key);
  parent.children.push(key);
}

export class Catalog {
  readonly tables: Table[];
  private readonly byName: Map<string, Table>;
  /** A plan is kept by the statement's shape, unless it depends on a literal's value or on the database's name. */
  private readonly byShape = new Map<string, Plan>();
  private readonly byText = new Map<string, Plan>();

  constructor(
    definitions: Definition[],
    readonly views: View[],
    readonly encoding: Encoding,
  ) {
    this.tables = definitions.map((definition, id) => new Table(id, definition));
    this.byName = new Map(this.tables.map((table) => [table.name, table]));
    for (const child of this.tables) {
      for (const reference of child.definition.references) {
        const parent = this.find(reference.parent);
        if (parent) link(child, parent, reference);
      }
    }
  }

  find(name: string): Table | undefined {
    return this.byName.get(name);
  }

  prepare(sql: string, database = DEFAULT_DATABASE): { plan: Plan; literals: Cell[] } {
    const lifted = lift(sql);
    const { shape, literals } = lifted;
    const known = this.byShape.get(shape) ?? this.byText.get(`${database}\0${sql}`);
    if (known) return { plan: known, literals: withViews(literals, known) };
    const cursor = new Cursor(lifted);
    const statement = parseStatement(cursor);
    const planning = this.planning(literals, database);
    Object.assign(planning, { strict: statement.kind !== "select", readValue: cursor.readValue });
    const made = { action: plan(statement, planning), planning };
    const plans = planning.readValue ? this.byText : this.byShape;
    if (plans.size >= MAX_PLANS) plans.clear();
    plans.set(planning.readValue ? `${database}\0${sql}` : shape, made);
    return { plan: made, literals: planning.literals };
  }

  planning(literals: Cell[] = [], database = DEFAULT_DATABASE): Planning {
    const expanded = new Map<string, ReturnType<Planning["view"]>>();
    const expand = ({ sql, position, names }: View): ReturnType<Planning["view"]> => {
      const cursor = Object.assign(new Cursor(lift(sql), literals), { position });
      literals.push(...cursor.literals.slice(literals.length));
      const from = queryExpression(cursor);
      cursor.end();
      return { from, names };
    };
    const planning: Planning = {
      view: (name) => {
        const view = this.views.find((it) => it.name === name);
        return view && cached(expanded, name, () => expand(view));
      },
      table: (name) => {
        if (planning.view(name)) refuse(`Writing to the view ${name}`);
        const found = this.find(name) ?? fail("ER_NO_SUCH_TABLE", `${database}.${name}`);
        planning.touches.read(found);
        return found;
      },
      database: () => ((planning.readValue = true), database),
      describe: (listing) => describe(this, planning.database(), listing),
      subquery: (subquery, outer, isCertain) => planSubquery(subquery, outer, isCertain, planning),
      preludes: [],
      touches: new Touches(),
      literals,
      strict: true,
      readValue: false,
      readsClock: false,
    };
    return planning;
  }
}
