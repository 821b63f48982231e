/** Names the events of a trace in a sentence. */
import { WORKER_NAMES } from "../slots.ts";
import { verbOf } from "./phrases.ts";
import { operationOf, type TraceEvent } from "./trace.ts";

const ORDINALS = ["first", "second", "third", "fourth", "fifth"];

const SUFFIXES: Partial<Record<Intl.LDMLPluralRule, string>> = { one: "st", two: "nd", few: "rd" };

function ordinalOf(number: number): string {
  return (
    ORDINALS.at(number - 1) ??
    `${number}${SUFFIXES[new Intl.PluralRules("en", { type: "ordinal" }).select(number)] ?? "th"}`
  );
}

export function verb(event: TraceEvent): string {
  const command = event.command ?? event.effect?.command;
  return command ? verbOf(command) : "step";
}

export function who({ actor, part, request, slot }: TraceEvent): string {
  if (part === "warming" && request) return "an earlier read";
  const isOnlyOne = (part === "probe" && request !== undefined) || slot?.name === WORKER_NAMES[0];
  return isOnlyOne ? `the ${actor}` : actor;
}

/** "writer 1's DEL", "writer 1's second DEL" if it has several, or "writer 1's DEL in rename". */
export function act(event: TraceEvent): string {
  const { nth } = event.effect ?? event;
  const ordinal = nth === undefined ? "" : `${ordinalOf(nth + 1)} `;
  const operation = operationOf(event);
  return `${who(event)}'s ${ordinal}${verb(event)}${operation === undefined ? "" : ` in ${operation}`}`;
}
