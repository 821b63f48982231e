/** Where each step goes in a sequence diagram. Positions are indexes of lanes, and the style sheet does the rest. */
import type { Step } from "../../../sim/result.ts";
import { distinct } from "../../wording/phrases.ts";

export interface Lane {
  name: string;
  store: boolean;
}

interface Arrow {
  from: number;
  to: number;
  kind: "call" | "answer" | "push";
}

/** A stretch of an actor's lifeline: at work, with a command or reply on its way, or waiting for a timer. */
type Activity = "busy" | "flying" | "sleeping";

export interface Placed {
  lane: number;
  /** Where the step takes effect. */
  effect: number;
  arrows: Arrow[];
  /** By lane, above and below the step's arrow. */
  above: (Activity | undefined)[];
  below: (Activity | undefined)[];
  /** The lanes that send, after this step, a command that takes effect later. */
  sends: number[];
}

const STORE_ORDER = ["cache", "primary", "replica", "binlog", "queue"];

const rank = (name: string): number => STORE_ORDER.findLastIndex((store) => name.startsWith(store));

/** Reads come from the left and writes from the right, so they meet at the stores and arrows stay short. */
export function lanesOf(steps: readonly Step[]): Lane[] {
  const stores = distinct(
    steps.flatMap(({ actor, kind, store }) => [
      ...(store ? [store] : []),
      ...(kind === "background" && rank(actor) >= 0 ? [actor] : []),
    ]),
  ).toSorted((a, b) => rank(a) - rank(b) || a.localeCompare(b));
  const actors = distinct(steps.map(({ actor }) => actor))
    .filter((actor) => !stores.includes(actor))
    .toSorted((a, b) => Number(b === "probe") - Number(a === "probe") || a.localeCompare(b, "en", { numeric: true }));
  const writing = actors.filter((actor) => actor.startsWith("writer"));
  const working = actors.filter((actor) => actor.startsWith("worker"));
  const reading = actors.filter((actor) => !writing.includes(actor) && !working.includes(actor));
  return [...reading, ...stores, ...writing, ...working].map((name) => ({ name, store: stores.includes(name) }));
}

export function place(steps: readonly Step[], lanes: readonly Lane[]): Placed[] {
  const laneOf = (name?: string): number => lanes.findIndex((lane) => lane.name === name);

  const placed = steps.map((step, at): Placed => {
    const lane = laneOf(step.actor);
    const replicates = step.kind === "background" && step.actor.startsWith("replica") && !step.fault;
    const other = laneOf(step.store ?? (replicates ? "primary" : undefined));
    const alone = { lane, effect: lane, arrows: [], above: [], below: [], sends: [] };
    if (other < 0 || other === lane) return alone;
    const answer: Arrow = { from: other, to: lane, kind: "answer" };
    if (step.kind === "reply") return { ...alone, arrows: [answer] };
    if (step.kind !== "command" && step.kind !== "probe") return { ...alone, arrows: [{ ...answer, kind: "push" }] };
    // A write has no reply to show, but its sender's next command proves that one came.
    const resumed = steps.some(({ actor, sentAfter }) => actor === step.actor && sentAfter === at);
    const answeredNow = (step.reply !== undefined || resumed) && !steps.some(({ answers }) => answers === at);
    return {
      ...alone,
      effect: other,
      arrows: [{ from: lane, to: other, kind: "call" }, ...(answeredNow ? [answer] : [])],
    };
  });

  const span = (lane: number, from: number, to: number, activity: Activity): void => {
    for (let at = from; at < to; at++) placed[at].below[lane] = placed[at + 1].above[lane] = activity;
  };
  for (const [at, { actor }] of steps.entries()) {
    const previous = steps.findLastIndex((step, index) => index < at && step.actor === actor);
    const resumes = previous >= 0 && !["end", "crash"].includes(steps[previous].kind);
    if (resumes && !lanes[placed[at].lane].store) span(placed[at].lane, previous, at, "busy");
  }
  for (const [at, { kind, sentAfter, answers }] of steps.entries()) {
    const { lane } = placed[at];
    const from = answers ?? sentAfter ?? at;
    if (kind === "timer" || kind === "pause") span(lane, from, at, "sleeping");
    // A command's time on the way is worth drawing only if something else happens meanwhile.
    else if (kind === "reply" || from < at - 1) {
      span(lane, from, at, "flying");
      if (kind === "command") placed[from].sends.push(lane);
    }
  }
  return placed;
}
