import type { Command } from "../messages.ts";
import type { Connection, Port } from "../store.ts";
import type { Cue } from "./cue.ts";

/** Where a real store reports what it has sent and committed. */
export type Outlet = Pick<Port, "reply" | "push" | "commit">;

/** A store that takes its time. `cue` is the event that the call belongs to. */
export interface RealStore<C extends Command> {
  execute(connection: Connection, command: C, route: number, cue: Cue): Promise<void> | void;
  run(task: string, cue: Cue): Promise<void> | void;
  disconnect(connection: Connection): Promise<void> | void;
  /** Waits until all that follows from those calls has reached the outlet. */
  settle?(cue: Cue): Promise<void>;
}
