/** UNION and recursive common table expressions, as derived tables. */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import { isCall, type Expression } from "../syntax/ast.ts";
import type { Cell, Type } from "../values/types.ts";
import { helper } from "./sqlite.ts";
import { sortKey, unify, type Term } from "./term.ts";

/** At a depth of 1,000, MySQL fails and MariaDB stops. A recursion with no more rows than this cannot go deeper. */
const MAX_RECURSIVE_ROWS = 1000;

export interface Derived {
  /** Its columns are c0, c1 and so on. */
  sql: string;
  items: { name: string; type: Type; value: Expression }[];
}

const columnOf = ({ items }: Derived, at: number): Term => ({ sql: `c${at}`, type: items[at].type });

function requireSameWidth(parts: Derived[]): void {
  if (parts.some(({ items }) => items.length !== parts[0].items.length)) fail("ER_WRONG_NUMBER_OF_COLUMNS_IN_SELECT");
}

/** The first `distinctParts` parts lose their duplicates. Rows keep the order in which they first came. */
export function union(parts: Derived[], distinctParts: number): Derived {
  requireSameWidth(parts);
  const columns = parts[0].items.map((_, at) => {
    const terms = parts.map((part) => columnOf(part, at));
    const [{ type }] = terms;
    const isSame = !type.members && terms.every((term) => term.type === type);
    return isSame ? { branches: terms.map(({ sql }) => sql), type } : unify(terms);
  });
  const selects = parts.map(
    ({ sql }, part) =>
      `SELECT ${columns.map(({ branches }, at) => `${branches[part]} AS c${at}`).join()} FROM (${sql})`,
  );
  const items = parts[0].items.map((item, at) => ({ ...item, type: columns[at].type }));
  if (distinctParts > 0) {
    const names = items.map((_, at) => `c${at}`).join();
    const keys = items.map(({ type }, at) => sortKey({ sql: `c${at}`, type })).join();
    const numbered = `SELECT *, row_number() OVER () AS n FROM (${selects.splice(0, distinctParts).join(" UNION ALL ")})`;
    // The other columns of a group come from the row that has its least number.
    const firsts = `SELECT ${names}, min(n) AS first FROM (${numbered}) GROUP BY ${keys} ORDER BY first LIMIT -1`;
    selects.unshift(`SELECT ${names} FROM (${firsts})`);
  }
  return { sql: selects.join(" UNION ALL "), items };
}

/** The first part alone decides the columns' types, so the others must not need wider ones. */
function requireFit(first: Derived["items"][number], later: Derived["items"][number]): void {
  const [a, b] = [first.type, later.type];
  const isBounded = later.value.kind === "column" && first.value.kind === "column";
  const hasRoom = a.kind !== "text" || isBounded || (isCall(first.value, "cast") && first.value.args.length > 1);
  if (b.kind !== "null" && (a.kind !== b.kind || a.scale !== b.scale || !hasRoom))
    refuse(
      `The recursive column ${first.name}, whose type may change,`,
      "CAST it in the first SELECT, as in CAST(name AS CHAR(200))",
    );
}

const bounded = (rows: Cell, distinctRows: Cell, isDistinct: Cell): Cell => {
  if (Number(rows) > MAX_RECURSIVE_ROWS) refuse(`A recursion with more than ${MAX_RECURSIVE_ROWS} rows`);
  return isDistinct && rows !== distinctRows ? refuse("A recursive UNION of texts that differ only in case") : 1;
};

/**
 * `name` is the table that the later parts read. They are plain SELECTs, since SQLite takes no recursion inside a
 * subquery. `widths` are those of the texts that the first part casts.
 */
export function recursiveUnion(
  name: string,
  parts: Derived[],
  isDistinct: boolean,
  widths: (number | undefined)[],
): Derived {
  requireSameWidth(parts);
  const { items } = parts[0];
  for (const part of parts.slice(1)) for (const [at, item] of items.entries()) requireFit(item, part.items[at]);
  const names = items.map((_, at) => `c${at}`).join();
  const body = [`SELECT * FROM (${parts[0].sql})`, ...parts.slice(1).map(({ sql }) => sql)].join(
    isDistinct ? " UNION " : " UNION ALL ",
  );
  const keys = isDistinct ? items.map((_, at) => sortKey(columnOf(parts[0], at))).join() : "1";
  const counts = [`(SELECT count(*) FROM ${name})`, `(SELECT count(*) FROM (SELECT DISTINCT ${keys} FROM ${name}))`];
  const tests = [helper("bounded", bounded, [...counts, String(Number(isDistinct))])];
  for (const [at, width] of widths.entries()) {
    const fits = (text: Cell): Cell =>
      Array.from(String(text ?? "")).length > Number(width) ? refuse("A recursion whose text outgrows its CAST") : 1;
    if (width !== undefined) tests.push(helper(`fits ${width}`, fits, [`c${at}`]));
  }
  const definition = `WITH RECURSIVE ${name} (${names}) AS (${body} LIMIT ${MAX_RECURSIVE_ROWS + 1})`;
  return { sql: `${definition} SELECT ${names} FROM ${name} WHERE ${tests.join(" AND ")}`, items };
}
