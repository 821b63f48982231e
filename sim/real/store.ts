import type { Command } from "../messages.ts";
import type { Connection, Port } from "../store.ts";
import type { Instruction } from "./instruction.ts";

/** Where a real store reports what it has sent and committed. */
export type Outlet = Pick<Port, "reply" | "push" | "commit" | "binlog" | "follow">;

/** A store that takes its time. `instruction` is the event that the call belongs to. */
export interface RealStore<C extends Command> {
  execute(connection: Connection, command: C, route: number, instruction: Instruction): Promise<void> | void;
  run(task: string, instruction: Instruction): Promise<void> | void;
  disconnect(connection: Connection, instruction: Instruction): Promise<void> | void;
  /** Waits until all that follows from those calls has reached the outlet. */
  settle?(instruction: Instruction): Promise<void>;
}
