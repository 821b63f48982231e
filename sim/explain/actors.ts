/** Names the events of a trace in a sentence. */
import { verbOf } from "./phrases.ts";
import type { TraceEvent } from "./trace.ts";

export function verb(event: TraceEvent): string {
  const command = event.command ?? event.effect?.command;
  return command ? verbOf(command) : "step";
}

const ORDINALS = ["first", "second", "third", "fourth", "fifth"];

export function who({ actor }: TraceEvent): string {
  return actor === "worker" || actor === "probe" ? `the ${actor}` : actor;
}

/** "writer 1's DEL", or "writer 1's second DEL" if it has several. */
export function act(event: TraceEvent): string {
  const { nth } = event.command ? event : (event.effect ?? event);
  return `${who(event)}'s ${nth === undefined ? "" : `${ORDINALS[nth] ?? "later"} `}${verb(event)}`;
}
