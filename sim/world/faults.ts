/** The ways in which a connection can fail, for the search to list and for a load to draw from. */
import { type Command, type Push, type Reply, type StoreName, SUBSCRIPTION } from "../messages.ts";
import type { TimerOp } from "../memo/op.ts";

/** A dropped connection can be made again at once. In an outage, not until the driver has given up. */
export type Disconnection = "drop" | "outage";

/** The budget from which each store's connections fail, and the ways in which they do, before or after a command. */
export const CONNECTION_FAULTS: Record<StoreName, { budget: string; ways: Disconnection[] }> = {
  cache: { budget: "fail", ways: ["outage", "drop"] },
  database: { budget: "db-fail", ways: ["drop"] },
  broker: { budget: "", ways: [] },
};

/** The answer to a command that is rejected, and takes no effect. */
export const REJECTION: Reply = { failure: "Connection is closed." };

/** Redis takes a subscription even while it refuses all else. */
export const mayBeRejected = (command: Command): boolean =>
  command.store === "cache" && !command.calls.some(([verb]) => SUBSCRIPTION.test(verb));

/** How a process hears that its connection has failed. */
export const noticeOf = (how: Disconnection): Push =>
  how === "outage" ? { kind: "disconnected", outage: true } : { kind: "disconnected" };

/** Whether the timer only makes a connection, for code that cannot tell when. It then takes no time. */
export const isUnseen = (world: { hidesConnections: boolean }, op: TimerOp): boolean =>
  world.hidesConnections && (op.reconnects ?? op.connecting) === true;
