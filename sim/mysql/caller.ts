/** What a statement can learn from its connection and its server, or do to them, besides tables. */
import { refuse } from "../errors.ts";
import type { Server } from "./innodb/server.ts";
import type { Caller } from "./query/term.ts";
import type { Session } from "./session.ts";
import type { Cell } from "./values/types.ts";
import { uuidOf } from "./values/uuid.ts";
import { readVariable } from "./variables.ts";

export interface CallerContext {
  primary: Server;
  sessions: Map<string, Session>;
  nowMs(): number;
}

export class SessionCaller implements Caller {
  constructor(
    private readonly context: CallerContext,
    private readonly session: Session,
    /** The server that runs the statement. */
    private readonly server: number,
    /** Keeps the time, which stands still during a statement. */
    private readonly statement: { nowMs?: number } = {},
  ) {}

  nowMs(): number {
    return (this.statement.nowMs ??= this.context.nowMs());
  }

  lastInsertId(): number {
    return this.session.lastInsertId;
  }

  uuid(): string {
    const { primary } = this.context;
    return uuidOf(primary.base.uuids + ++primary.uuids);
  }

  variable(name: string): Cell {
    return readVariable(name, this.session);
  }

  getLock(name: string, waits: boolean): Cell {
    this.requirePrimary("GET_LOCK");
    if (this.isHeldElsewhere(name)) return waits ? refuse("Waiting in GET_LOCK", "only a timeout of 0 is") : 0;
    this.session.namedLocks = [...(this.session.namedLocks ?? []), name].toSorted();
    return 1;
  }

  releaseLock(name: string): Cell {
    this.requirePrimary("RELEASE_LOCK");
    const held = this.session.namedLocks ?? [];
    if (!held.includes(name)) return this.isHeldElsewhere(name) ? 0 : null;
    this.session.namedLocks = held.length > 1 ? held.toSpliced(held.indexOf(name), 1) : undefined;
    return 1;
  }

  /** Each real server has named locks of its own, and the model keeps only the primary's. */
  private requirePrimary(call: string): void {
    if (this.server > 0) refuse(`${call} on a replica`, "take named locks on the primary");
  }

  private isHeldElsewhere(name: string): boolean {
    return [...this.context.sessions.values()].some(
      (other) => other !== this.session && other.namedLocks?.includes(name),
    );
  }
}
