import type { Command, DatabaseCommand } from "../messages.ts";
import type { Program } from "../process/types.ts";
import type { Scenario } from "../scenario.ts";
import type { Connection, Port } from "../store.ts";
import type { Holdings, Instruction } from "./instruction.ts";

/** Where a real store reports what it has sent and committed. */
export type Outlet = Pick<Port, "reply" | "push" | "commit" | "binlog" | "follow">;

/** An asynchronous store. `instruction` is the event that a call belongs to, with the effects of that call alone. */
export interface RealStore<C extends Command> {
  execute(connection: Connection, command: C, route: number, instruction: Instruction): Promise<void> | void;
  run(task: string, instruction: Instruction): Promise<void> | void;
  disconnect(connection: Connection, instruction: Instruction): Promise<void> | void;
  /** Waits until all that follows from those calls has reached the outlet. */
  settle?(instruction: Instruction): Promise<void>;
}

/** A real primary and its replicas for the length of one run. */
export interface RealDatabase extends RealStore<DatabaseCommand> {
  /** Gives every server the schema and its starting rows, and nothing else. */
  seed(): Promise<void>;
  /** From now on the model shows each commit to a subscriber before it is visible. */
  follow(): void;
  /** For a strategy whose rows `truth` gives. */
  holdings(): Promise<Holdings["rows"]>;
  /** Ends every session, and has the replicas apply all that the primary has committed. */
  catchUp(): Promise<void>;
  close(): Promise<void>;
}

/** The running servers of one kind of database, which serve one run after another. */
export interface DatabaseServers {
  /** "MariaDB 10.11.19". */
  version(): Promise<string>;
  open(program: Program, scenario: Scenario, outlet: Outlet): RealDatabase;
  stop(): Promise<void>;
}
