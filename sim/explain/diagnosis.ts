import type { Cause } from "../causes.ts";
import type { Evidence } from "./evidence.ts";
import type { TraceEvent } from "./trace.ts";

/** A statement, and the events that show it. */
export type Point = [text: string, ...events: (TraceEvent | undefined)[]];

export interface Diagnosis {
  cause: Cause;
  evidence?: Evidence;
  /** The decisive event: the invalidation that missed, the fault that lost it, the eviction. */
  pivot?: TraceEvent;
  /** Where entries are invalidated through an index, such as a set for each tag: the command that listed this one. */
  listing?: TraceEvent;
  /** In a collision, the command with which the other request stored or loaded what they share. */
  sharer?: TraceEvent;
  /** Why the invalidation missed, where the cause alone does not say. */
  why?: Point;
}
