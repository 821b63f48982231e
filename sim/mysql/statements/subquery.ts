/** Reading inside a write. It sees the latest rows as they were before the statement, and takes shared locks on them. */
import { cached } from "../../intern.ts";
import type { Overlay } from "../innodb/transaction.ts";
import type { Run } from "../innodb/write.ts";
import type { Evaluator, Planning, Scope } from "../query/compiler.ts";
import { selectAll, type Select, type Subquery } from "../syntax/ast.ts";
import { fail } from "../errors.ts";
import type { Cell, Row } from "../values/types.ts";
import { JoinLocks, type LockingOf } from "./locking.ts";
import { Query, SHARED } from "./select.ts";

const shared: LockingOf = () => SHARED;

/** Below REPEATABLE READ, a plain UPDATE and INSERT ... SELECT read without locks. */
const takesLocks = ({ transaction }: Run, { mayReadUnlocked }: Planning): boolean =>
  transaction.locksGaps || !mayReadUnlocked;

function overlays(run: Run, planning: Planning): Overlay[] {
  const { server, transaction, progress } = run;
  const before = transaction.writesBefore(progress.mark);
  if (takesLocks(run, planning)) return [before];
  if (transaction.isolation === "read committed") return [before, (transaction.view ??= [])];
  return [before, ...server.uncommitted().filter((writes) => writes !== transaction.writes)];
}

/** For a query that is sure to run. */
export function readInWrite(query: Query, run: Run, planning: Planning, lockingOf = shared): Row[] {
  const visible = (): Overlay[] => overlays(run, planning);
  return takesLocks(run, planning) ? query.readLocked(run, lockingOf, visible) : query.read(run, run.server, visible);
}

/** `isCertain` if MySQL is sure to evaluate it whenever the lab does. */
export function planSubquery(subquery: Subquery, outer: Scope, isCertain: boolean, planning: Planning): Evaluator {
  const isDirect = isCertain && subquery.use === "scalar" && !subquery.select.locking;
  const wrapped: Select = { ...selectAll(), items: [{ value: subquery, name: "" }] };
  const query = new Query(isDirect ? subquery.select : wrapped, planning, outer);
  if (query.types.length > 1) fail("ER_OPERAND_COLUMNS");
  const locks = new JoinLocks(isDirect && !query.isCorrelated ? query.own : [], query.tables, planning);
  planning.preludes.push((run) => {
    // MySQL may run any other subquery early, late or never, so none of its locks is certain.
    if (!isDirect && takesLocks(run, planning)) locks.take(run, shared);
    // The optimiser fetches rows by constant keys before the statement looks for rows of its own.
    else if (locks.hasLookups && takesLocks(run, planning)) locks.lookUp(run, shared);
    else if (locks.hasLookups) overlays(run, planning);
  });
  const evaluate = (run: Run): Cell => {
    const rows = isDirect
      ? readInWrite(query, run, planning)
      : query.read(run, run.server, () => overlays(run, planning));
    return rows.length > 1 ? fail("ER_SUBQUERY_NO_1_ROW") : (rows[0]?.[0] ?? null);
  };
  const values = new WeakMap<Run, Cell>();
  return {
    type: query.types[0],
    get(environment) {
      // Only statements that write have such a subquery.
      const run = environment as Run;
      return query.isCorrelated ? evaluate(run) : cached(values, run, () => evaluate(run));
    },
  };
}
