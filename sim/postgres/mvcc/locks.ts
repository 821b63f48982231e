/** Who holds and who awaits row locks, advisory locks and unique keys. A lock is an entry in its holder's log. */
import type { Connection } from "../../store.ts";
import { EXCLUSIVE } from "../pglite/observer.ts";
import { type Change, entries, type Lock, type Row, type Session, type State, type Wait } from "../state.ts";

const ADVISORY = "advisory ";

export const rowName = (table: number, row: Row | null): string => `${table} ${row}`;
export const advisoryName = (key: string): string => ADVISORY + key;
export const isAdvisory = (name: string): boolean => name.startsWith(ADVISORY);

/** With the four modes numbered from 0 to 3, this gives PostgreSQL's table of conflicts between row locks. */
const conflict = (one: number, other: number): boolean => one + other >= EXCLUSIVE;

/** The strongest mode in which a session holds a lock, or -Infinity. */
export function heldMode({ transaction, advisory, running }: Session, name: string): number {
  const granted = running?.wait?.granted ? [running.wait] : [];
  const locks = [...entries(transaction?.log ?? [], "lock"), ...advisory, ...granted];
  return Math.max(...locks.filter((lock) => lock.name === name).map(({ mode }) => mode));
}

/** The other sessions on the same server. */
export function othersOf({ sessions }: State, connection: Connection): [Connection, Session][] {
  const { server } = sessions[connection];
  return Object.entries(sessions).filter(([other, session]) => other !== connection && session.server === server);
}

export function holders(state: State, connection: Connection, name: string, mode: number): Connection[] {
  return othersOf(state, connection)
    .filter(([, session]) => conflict(heldMode(session, name), mode))
    .map(([other]) => other);
}

/** The waiters that a request in this mode must let go first. */
export function ahead(state: State, connection: Connection, name: string, mode: number): Connection[] {
  const { queue, sessions } = state;
  return queue.slice(0, queue.includes(connection) ? queue.indexOf(connection) : undefined).filter((other) => {
    const { server, running } = sessions[other];
    const wait = server === sessions[connection].server ? running?.wait : undefined;
    return wait?.queued && wait.name === name && conflict(wait.mode, mode);
  });
}

/** The entries of another connection's log that stand in the way of a wait. */
function obstacles({ name, mode, writer }: Wait, other: Connection, { transaction }: Session): (Change | Lock)[] {
  const log = transaction?.log ?? [];
  if (!writer) return entries(log, "lock").filter((lock) => lock.name === name && conflict(lock.mode, mode));
  const touches = ({ table, before, after }: Change): boolean =>
    [before, after].some((row) => rowName(table, row) === name);
  return other === writer ? entries(log, "change").filter(touches) : [];
}

/** The connections that this one waits for. If there are none, it may go on. */
function blockers(state: State, connection: Connection): Connection[] {
  const wait = state.sessions[connection].running?.wait;
  if (!wait) return [];
  const { name, mode, writer, queued } = wait;
  const blocks = ([other, session]: [Connection, Session]): boolean | undefined =>
    session.transaction?.awaitedBy.includes(connection) ||
    (writer ? obstacles(wait, other, session).length > 0 : conflict(heldMode(session, name), mode));
  const others = othersOf(state, connection).filter(blocks);
  return [...others.map(([other]) => other), ...(queued ? ahead(state, connection, name, mode) : [])];
}

/** A waiter for a row waits for the subtransaction that has it. Once that is released, it waits for the whole one. */
export function escalate(state: State): void {
  for (const waiter of state.queue) {
    const wait = state.sessions[waiter].running?.wait;
    if (!wait || isAdvisory(wait.name) || (wait.queued && ahead(state, waiter, wait.name, wait.mode).length > 0))
      continue;
    for (const [other, session] of othersOf(state, waiter)) {
      const awaitedBy = session.transaction?.awaitedBy ?? [];
      if (obstacles(wait, other, session)[0]?.released && !awaitedBy.includes(waiter)) awaitedBy.push(waiter);
    }
  }
}

/** The waiters that may go on. */
export function grant(state: State): Connection[] {
  return state.queue.filter((waiter) => {
    if (blockers(state, waiter).length > 0) return false;
    const wait = state.sessions[waiter].running?.wait;
    if (wait && isAdvisory(wait.name)) Object.assign(wait, { granted: true, queued: false });
    return true;
  });
}

export function isDeadlocked(state: State, connection: Connection): boolean {
  const reached = new Set(blockers(state, connection));
  for (const other of reached) for (const next of blockers(state, other)) reached.add(next);
  return reached.has(connection);
}

/** Locks and waits follow a row to its committed version. The queue does not: its waiters race for the new one. */
export function followChanges({ sessions }: State, changes: Change[]): void {
  for (const { table, before, after } of changes) {
    if (before === null) continue;
    const [old, name] = [rowName(table, before), rowName(table, after)];
    for (const { transaction, running } of Object.values(sessions)) {
      for (const lock of entries(transaction?.log ?? [], "lock")) if (lock.name === old) lock.name = name;
      if (running?.wait?.name === old && !running.wait.writer) Object.assign(running.wait, { name, queued: false });
    }
  }
}
