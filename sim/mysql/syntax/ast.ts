import type { Type } from "../values/types.ts";

/** `index` counts the statement's lifted literals. */
export type Literal = { kind: "literal"; index: number; type: Type };
export type ColumnName = { kind: "column"; table?: string; name: string };
/** A function or an operator, named in lower case. `option` is a CAST's type, an interval's unit, or "distinct". */
export type Call = { kind: "call"; name: string; args: Expression[]; option?: string };
export type Subquery = { kind: "subquery"; use: "scalar" | "exists" | "in"; select: Select; operand?: Expression };
export type Expression = Literal | ColumnName | Call | Subquery;

export const call = (name: string, ...args: Expression[]): Call => ({ kind: "call", name, args });

export const isCall = <Name extends string>(expression: Expression, name: Name): expression is Call & { name: Name } =>
  expression.kind === "call" && expression.name === name;

/** An expression and everything in it, down to its subqueries. */
export function parts(expression: Expression | undefined): Expression[] {
  if (!expression) return [];
  if (expression.kind === "subquery") return [expression, ...parts(expression.operand)];
  return [expression, ...(expression.kind === "call" ? expression.args.flatMap(parts) : [])];
}

export const isConstant = (expression: Expression): boolean =>
  parts(expression).every(({ kind }) => kind === "call" || kind === "literal");

export function conjuncts(expression: Expression | undefined): Expression[] {
  if (!expression) return [];
  return expression.kind === "call" && expression.name === "and" ? expression.args.flatMap(conjuncts) : [expression];
}

export interface TableReference {
  from: string | Select;
  alias: string;
  /** The derived table sees the tables before it. */
  lateral?: boolean;
  left?: boolean;
  on?: Expression;
}

export interface Filter {
  where?: Expression;
  order: { by: Expression; descending: boolean }[];
  limit?: Literal;
  offset?: Literal;
}

export interface Locking {
  mode: "S" | "X";
  busy?: "nowait" | "skip locked";
}

export interface Select extends Filter {
  kind: "select";
  distinct: boolean;
  items: ({ value: Expression; name: string } | { all: true; table?: string })[];
  /** The last item of `SELECT *, ROW_NUMBER() OVER (ORDER BY ...)`, by which Drizzle sorts a derived table. */
  numbering?: { order: Filter["order"]; name: string };
  tables: TableReference[];
  group: Expression[];
  having?: Expression;
  locking?: Locking;
}

export interface Assignment {
  column: ColumnName;
  value: Expression;
}

export interface Insert {
  kind: "insert";
  table: string;
  columns?: string[];
  rows: Expression[][];
  replace: boolean;
  ignore: boolean;
  /** The name by which `updates` refer to the row that could not be inserted. */
  alias?: string;
  updates?: Assignment[];
}

/** An UPDATE, or without assignments a DELETE. */
export interface Modify extends Filter {
  kind: "modify";
  table: string;
  alias: string;
  assignments?: Assignment[];
}

export type Isolation = "read uncommitted" | "read committed" | "repeatable read" | "serializable";

export interface Characteristics {
  isolation?: Isolation;
  readOnly?: boolean;
}

export type Control = { kind: "control" } & (
  | { action: "begin"; readOnly?: boolean; snapshot?: boolean }
  | { action: "commit" | "rollback" }
  | { action: "savepoint" | "rollback to" | "release"; name: string }
  | { action: "set"; session?: Characteristics; next?: Characteristics; autocommit?: boolean }
);

export type Statement = Select | Insert | Modify | Control;
