/** Which events of a run a person is shown. Those that tell nothing new are left out. */
import { isFromStartUp, outlineOf } from "../memo/op.ts";
import { isBookkeeping } from "../redis/bullmq.ts";
import { BROKER, CACHE, DATABASE } from "../world/layout.ts";
import type { MoveRecord } from "../world/step.ts";
import type { Trace, TraceEvent } from "./trace.ts";

/** A step that changes nothing is shown this many times in a loop, or in a process's start-up. */
const LAPS = 2;

export interface Shown {
  event: TraceEvent;
  /** Set if it stands for further laps of a loop, which are left out. */
  folded?: true;
}

/** `needed` are shown even inside a loop. With `times`, a reply that takes time is shown too. */
export function shownOf(
  trace: Trace,
  check: string,
  needed: ReadonlySet<TraceEvent>,
  times?: Map<MoveRecord, number>,
): Shown[] {
  const run = trace.events.filter(({ part }) => part === "run");
  const shown: Shown[] = [];
  const plain = new Set<TraceEvent>();
  const laps = new Map<string, number>();
  /** The processes whose loop has been folded since the last plain step. */
  let folding = new Set<string | undefined>();
  const isRepeat = ({ kind, op, process, owner, reply, record, fault }: TraceEvent): boolean => {
    if (fault || kind === "end") return false;
    if (record.within) return true;
    if (
      !op ||
      (op.lap <= 1 && !isFromStartUp(op)) ||
      [CACHE, DATABASE].some((it) => record.before[it] !== record.after[it])
    )
      return false;
    const lap = JSON.stringify([kind, process, owner, outlineOf(op), reply]);
    laps.set(lap, (laps.get(lap) ?? 0) + 1);
    return (laps.get(lap) ?? 0) > LAPS;
  };
  for (const event of run) {
    if (!needed.has(event) && !matters(trace, check, event, plain, times)) continue;
    if (needed.has(event) || !isRepeat(event)) {
      shown.push({ event });
      plain.add(event);
      folding = new Set();
    } else if (!folding.has(event.process) && event.kind !== "background") {
      shown.push({ event, folded: true });
      folding.add(event.process);
    }
  }
  return shown;
}

function matters(
  trace: Trace,
  check: string,
  event: TraceEvent,
  shown: Set<TraceEvent>,
  times?: Map<MoveRecord, number>,
): boolean {
  const { events, world } = trace;
  const { kind, command, effect, record, process, op, ending, fault, call } = event;
  const { move } = record;
  if (fault) return true;
  if (kind === "start" || kind === "end") {
    if (ending && ending.kind !== "end") return true;
    const isSilent = !events.some((it) => it.kind === "command" && it.part === "run" && it.call === call);
    const isNamed = call !== undefined && "name" in call.request;
    return check !== "converges" || isSilent || isNamed || world.scenario.turns !== undefined;
  }
  if (move.loop === "upkeep" || (command && isBookkeeping(command))) return false;
  if (kind === "background") return !("store" in move) || move.store !== BROKER;
  if (kind === "command") {
    if (command?.store === "database") return command.postgres?.step !== "describe";
    return command !== undefined && !(command.store === "broker" && command.action === "ack" && event.ran);
  }
  // Where requests take turns, nothing can come between a request's steps.
  if (kind === "timer") return !(op?.kind === "timer" && op.immediate && world.scenario.turns);
  if (kind !== "reply") return true;
  if (!effect || !shown.has(effect)) return false;
  if (times && times.get(record) !== times.get(effect.record)) return true;
  // A reply shows only if something else reached its process while it was on the way.
  const between = events.slice(effect.index + 1, event.index);
  return between.some(
    (it) => it.process === process && shown.has(it) && ["start", "message", "timer"].includes(it.kind),
  );
}
