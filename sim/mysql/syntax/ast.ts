import type { Type } from "../values/types.ts";

/** `index` counts the statement's lifted literals. */
export type Literal = { kind: "literal"; index: number; type: Type };
/** `position` picks a column by its place, where the lab itself has made the name up. */
export type ColumnName = { kind: "column"; table?: string; name: string; position?: number };
export type Ordering = { by: Expression; descending: boolean }[];
/** A function or an operator, named in lower case. `option` is a CAST's type, an interval's unit, or "distinct". */
export type Call = {
  kind: "call";
  name: string;
  args: Expression[];
  option?: string;
  /** Of GROUP_CONCAT. */
  order?: Ordering;
  over?: { partition: Expression[]; order: Ordering };
};
export type Subquery = { kind: "subquery"; use: "scalar" | "exists" | "in"; select: Select; operand?: Expression };
export type Expression = Literal | ColumnName | Call | Subquery;

export const call = (name: string, ...args: Expression[]): Call => ({ kind: "call", name, args });

export const isCall = <Name extends string>(expression: Expression, name: Name): expression is Call & { name: Name } =>
  expression.kind === "call" && expression.name === name;

/** An expression and everything in it, down to its subqueries. */
export function parts(expression: Expression | undefined): Expression[] {
  if (!expression) return [];
  if (expression.kind === "subquery") return [expression, ...parts(expression.operand)];
  return [expression, ...(expression.kind === "call" ? operands(expression).flatMap(parts) : [])];
}

export function operands({ args, order = [], over }: Call): Expression[] {
  return [...args, ...(over?.partition ?? []), ...[...order, ...(over?.order ?? [])].map(({ by }) => by)];
}

export const isConstant = (expression: Expression): boolean =>
  parts(expression).every(({ kind }) => kind === "call" || kind === "literal");

export function conjuncts(expression: Expression | undefined): Expression[] {
  if (!expression) return [];
  return expression.kind === "call" && expression.name === "and" ? expression.args.flatMap(conjuncts) : [expression];
}

export interface Union {
  kind: "union";
  parts: Select[];
  /** How many of the first parts lose their duplicates. */
  distinctParts: number;
  /** How its later parts refer to it. */
  self?: Recursion;
}

export interface Recursion {
  kind: "recursion";
  isUsed: boolean;
}

/** A table of information_schema or, if it is `shown`, the result of SHOW. */
export interface Listing {
  kind: "listing";
  name: string;
  shown?: true;
  full?: boolean;
  /** The table or variable that it is about. */
  subject?: string;
}

export interface TableReference {
  /** An array is a join in parentheses. */
  from: string | Select | Union | Recursion | Listing | TableReference[];
  alias: string;
  /** The names that WITH gives to the columns. */
  names?: string[];
  /** The derived table sees the tables before it. */
  lateral?: boolean;
  outer?: "left" | "right";
  on?: Expression;
  using?: string[];
}

export interface Filter {
  where?: Expression;
  order: Ordering;
  limit?: Literal;
  offset?: Literal;
}

export interface Locking {
  mode: "S" | "X";
  busy?: "nowait" | "skip locked";
  /** The tables to lock, if not all. */
  of?: string[];
}

export interface Select extends Filter {
  kind: "select";
  distinct: boolean;
  items: ({ value: Expression; name: string } | { all: true; table?: string })[];
  tables: TableReference[];
  group: Expression[];
  having?: Expression;
  locking?: Locking;
}

export function selectAll(from?: TableReference["from"]): Select {
  const tables = from ? [{ from, alias: "" }] : [];
  return { kind: "select", distinct: false, items: [{ all: true }], tables, group: [], order: [] };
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
  /** In place of `rows`. */
  select?: Select;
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

export interface JoinedModify {
  kind: "joined modify";
  tables: TableReference[];
  /** The tables that a DELETE names. */
  targets: string[];
  assignments?: Assignment[];
  where?: Expression;
}

/** DDL is parsed only when it runs, since what it means depends on the tables. */
export interface Ddl {
  kind: "ddl";
}

export type Isolation = "read uncommitted" | "read committed" | "repeatable read" | "serializable";

export interface Characteristics {
  isolation?: Isolation;
  readOnly?: boolean;
}

export interface Settings {
  session?: Characteristics;
  next?: Characteristics;
  autocommit?: boolean;
  foreignKeyChecks?: boolean;
}

export type Control = { kind: "control" } & (
  | { action: "begin"; readOnly?: boolean; snapshot?: boolean }
  | { action: "commit" | "rollback" }
  | { action: "savepoint" | "rollback to" | "release"; name: string }
  | ({ action: "set" } & Settings)
);

export type Statement = Select | Insert | Modify | JoinedModify | Control | Ddl;
