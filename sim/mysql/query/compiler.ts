/** Translates MySQL expressions into typed SQLite ones. */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import type { Run } from "../innodb/write.ts";
import type { Listed } from "../schema/information.ts";
import type { Table } from "../schema/table.ts";
import {
  isCall,
  isConstant,
  type Call,
  type ColumnName,
  type Expression,
  type Listing,
  type Ordering,
  type Subquery,
  type TableReference,
} from "../syntax/ast.ts";
import type { Touches } from "../touches.ts";
import { DOUBLE, type Cell, type Type } from "../values/types.ts";
import { AGGREGATES, FUNCTIONS, WINDOWS } from "./functions.ts";
import { helper, query } from "./sqlite.ts";
import { orderKey, sortKey, truth, type Caller, type Environment, type Getter, type Term } from "./term.ts";
import { shift } from "./times.ts";

/** What is known of a statement while it is planned. */
export interface Planning {
  table(name: string): Table;
  /** The query that a name stands for, if it is a view's. */
  view(name: string): Pick<TableReference, "from" | "names"> | undefined;
  database(): string;
  describe(listing: Listing): Listed;
  /** Plans a subquery of a statement that writes. */
  subquery(subquery: Subquery, outer: Scope, isCertain: boolean): Evaluator;
  /** The steps that a writing statement takes first, each time that it starts or resumes. Its subqueries add them. */
  preludes: ((run: Run) => void)[];
  /** Below REPEATABLE READ, the statement reads other tables without locks. */
  mayReadUnlocked?: boolean;
  touches: Touches;
  literals: Cell[];
  strict: boolean;
  /** The plan depends on a literal's value, so other statements of this shape cannot share it. */
  readValue: boolean;
  readsClock: boolean;
}

/** Where an expression stands. */
export interface Scope {
  column(name: ColumnName, compiler: Compiler): Term;
  /** Present where aggregates are allowed: the scope of their arguments. */
  ungrouped?: Scope;
  /** MySQL is sure to evaluate the expression, as it is with a value to store. */
  isCertain?: boolean;
  subquery?(subquery: Subquery, compiler: Compiler): Term;
  /** VALUES(column) in an upsert. */
  proposed?(name: ColumnName, compiler: Compiler): Term;
}

export const clause = (keyword: string, terms: string[], separator = ", "): string =>
  terms.length > 0 ? `${keyword} ${terms.join(separator)}` : "";

/** The caller of the statement that SQLite is evaluating. */
let activeCaller: Caller;

function effect(name: string, type: Type, body: (caller: Caller, ...args: Cell[]) => Cell, ...terms: Term[]): Term {
  const sql = helper(
    name,
    (...args) => body(activeCaller, ...args),
    terms.map((term) => term.sql),
  );
  return { sql, type, get: terms.length === 0 ? ({ caller }) => body(caller) : undefined };
}

/** Builds one SQLite statement, and collects what to bind to it. */
export class Compiler {
  readonly planning: Planning;
  private readonly inputs: Getter[] = [];

  constructor(planning: Planning) {
    this.planning = planning;
  }

  input(type: Type, get: Getter): Term {
    return { sql: `?${this.inputs.push(get)}`, type, get, given: true };
  }

  /** A function that runs `sql`, which is made of this compiler's terms. */
  runner(sql: string): (environment: Environment) => ReturnType<typeof query> {
    // A translation may drop a term, and SQLite rejects a value for a parameter past the last that it has seen.
    const used = (sql.match(/(?<=\?)\d+/g) ?? []).reduce((most, number) => Math.max(most, Number(number)), 0);
    const inputs = this.inputs.slice(0, used);
    return (environment) => {
      const parameters = inputs.map((get) => get(environment));
      activeCaller = environment.caller;
      return query(sql, parameters);
    };
  }

  /** The terms of an ORDER BY. */
  sorted(order: Ordering, scope: Scope): string[] {
    return order.map(({ by, descending }) => orderKey(this.term(by, scope)) + (descending ? " DESC" : ""));
  }

  constant(expression: Expression): Cell {
    if (expression.kind !== "literal") refuse("An expression in place of a literal precision, type or escape");
    this.planning.readValue = true;
    return this.planning.literals[expression.index];
  }

  term(expression: Expression, scope: Scope): Term {
    if (expression.kind === "literal") return this.input(expression.type, ({ literals }) => literals[expression.index]);
    if (expression.kind === "column") return scope.column(expression, this);
    if (expression.kind === "call") return this.call(expression, scope);
    if (scope.subquery) return scope.subquery(expression, this);
    const { type, get } = this.planning.subquery(expression, scope, scope.isCertain ?? false);
    return { ...this.input(type, get), given: undefined };
  }

  private call({ name, args, option, order, over }: Call, scope: Scope): Term {
    if (name === "values" && args[0]?.kind === "column" && scope.proposed) return scope.proposed(args[0], this);
    if (["+", "-", "date_add", "date_sub"].includes(name) && args.length === 2 && isCall(args[1], "interval")) {
      const sign = name === "+" || name === "date_add" ? 1n : -1n;
      return shift(this.term(args[0], scope), this.term(args[1].args[0], scope), args[1].option, sign);
    }
    if (name === "row") refuse("A row such as (a, b) anywhere but in = and IN (...)");
    const known = over ? WINDOWS : Object.hasOwn(AGGREGATES, name) ? AGGREGATES : FUNCTIONS;
    if (!Object.hasOwn(known, name)) refuse(`The SQL function ${name.toUpperCase()}${over ? " with OVER" : ""}`);
    if (option === "distinct" && (over || !["count", "group_concat"].includes(name)))
      refuse(`${name.toUpperCase()}(DISTINCT ...)`);
    const [min, max, translate] = known[name];
    if (args.length < min || args.length > max) refuse(`${name.toUpperCase()} with ${args.length} arguments`);
    const inner = known === AGGREGATES ? (scope.ungrouped ?? fail("ER_INVALID_GROUP_FUNC_USE")) : scope;
    // Most functions skip their later arguments once the result is settled.
    const later = inner.isCertain && !["+", "-", "*"].includes(name) ? { ...inner, isCertain: false } : inner;
    const partition = over?.partition.map((key) => sortKey(this.term(key, scope))) ?? [];
    return translate(
      args.map((arg, at) => this.term(arg, at === 0 ? inner : later)),
      {
        option,
        order: clause(" ORDER BY", this.sorted(order ?? [], inner)),
        over: over
          ? ` OVER (${clause("PARTITION BY", partition)} ${clause("ORDER BY", this.sorted(over.order, scope))})`
          : "",
        effect,
        database: () => this.planning.database(),
        strict: this.planning.strict,
        constant: (argument) => this.constant(args[argument]),
        foldsConstants: args.every((arg) => arg.kind === "call" && isConstant(arg)),
        input: (type, get) => this.input(type, get),
        clock: () => {
          this.planning.readsClock = true;
          return this.input(DOUBLE, (environment) => environment.caller.nowMs());
        },
      },
    );
  }
}

/** The columns of `environment.row`, and with `upsert` those of `environment.proposed`. */
export function rowScope(table: Table, alias: string, upsert?: { alias?: string }): Scope {
  const cell = (row: "row" | "proposed", name: string, compiler: Compiler): Term => {
    const at = table.column(name);
    return compiler.input(table.columns[at].type, (environment) => environment[row][at]);
  };
  return {
    column({ table: qualifier = alias, name }, compiler) {
      if (qualifier !== alias && qualifier !== upsert?.alias) fail("ER_BAD_FIELD_ERROR", `${qualifier}.${name}`);
      return cell(qualifier === alias ? "row" : "proposed", name, compiler);
    },
    proposed: upsert && (({ name }, compiler) => cell("proposed", name, compiler)),
  };
}

export interface Evaluator {
  type: Type;
  get: Getter;
}

/** One expression on its own. `finish` turns its term into the SQL to evaluate. */
export function evaluator(
  expression: Expression,
  scope: Scope,
  planning: Planning,
  finish = (term: Term) => term.sql,
): Evaluator {
  const compiler = new Compiler(planning);
  const term = compiler.term(expression, scope);
  const sql = finish(term);
  if (term.get && sql === term.sql) return { type: term.type, get: term.get };
  const run = compiler.runner(`SELECT ${sql}`);
  return { type: term.type, get: (environment) => run(environment)[0][0] };
}

export const tester = (expression: Expression, scope: Scope, planning: Planning): Getter =>
  evaluator(expression, scope, planning, truth).get;
