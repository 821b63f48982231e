/** What the stores hold of a race's data at each step, and which of it carries the wrong answer. */
import { matches, shown } from "../checks/answers.ts";
import { cached } from "../intern.ts";
import { readable } from "../redis/answer.ts";
import { queuePrefixes } from "../redis/bullmq.ts";
import type { Values } from "../result.ts";
import { isNamed } from "../scenario.ts";
import type { CacheEntry } from "../store.ts";
import type { Answer } from "../violation.ts";
import type { State } from "../world/layout.ts";
import type { Evidence } from "./evidence.ts";
import { valueText } from "./phrases.ts";
import { isOfRead, type Trace, type TraceEvent } from "./trace.ts";
import { entryAt, rootOf } from "./trail.ts";
import { placeText } from "./wording.ts";

/** The check and the value that a race is about, and where that value came from. */
export interface Focus {
  check: string;
  value?: Answer;
  evidence?: Evidence;
  /** The trace that the evidence is from, if it is not the one that is shown. */
  of?: Trace;
}

export class StoreValues {
  private readonly keys: Set<string>;
  /** By key, the values that it had while it carried the wrong answer. */
  private readonly carriers = new Map<string, Set<string>>();

  constructor(
    private readonly trace: Trace,
    private readonly focus: Focus,
  ) {
    const { evidence, of: failing = trace } = focus;
    for (const { key, value } of evidence ? carriersIn(failing, evidence) : [])
      cached(this.carriers, key, () => new Set()).add(value);
    this.keys = new Set([...this.carriers.keys(), ...keysInView(trace, this.carriers.size > 0)]);
  }

  /** `index` is that of the last event so far. */
  at(state: State, index: number): Values {
    const { trace, focus } = this;
    const mark = this.isWrongIn(state) ? { stale: true as const } : {};
    const held = trace.entries(state);
    const queues = queuePrefixes(held);
    const entries = held.filter(({ key }) => this.keys.has(key) && !queues.some((prefix) => key.startsWith(prefix)));
    const carries = ({ key, value }: CacheEntry): boolean => this.carriers.get(key)?.has(value) ?? false;
    const cache: Values["cache"] = entries.map((entry) => {
      return { key: readable(entry.key), value: entry.value, place: entry.place, ...(carries(entry) && mark) };
    });
    // Memory cannot be looked into, so a copy there is known only in the run that went on to use it.
    const stages = focus.of ? [] : (focus.evidence?.stages ?? []);
    const places = stages.flatMap((it) => (it.holder === "memory" && it.arrival.index <= index ? placeText(it) : []));
    for (const place of new Set(places)) cache.push({ key: "", value: valueText(focus.value), place, ...mark });
    const answerOf = (server: number): Answer => shown(trace.answer(state, server));
    return {
      primary: answerOf(0),
      replicas: Array.from({ length: trace.world.scenario.replicas }, (_, replica) => answerOf(replica + 1)),
      cache,
      stale: cache.some(({ stale }) => stale),
    };
  }

  private isWrongIn(state: State): boolean {
    const { check, value = null, evidence } = this.focus;
    if (!evidence) return false;
    if (check === "same-shape") return true;
    const { source, commit, commits } = evidence;
    if (matches(value, this.trace.answer(state))) return false;
    // One part of an answer is not stale for as long as its own query would still give it.
    return !source || !commit || commits.wasRight || !commits.isCurrent(source, this.trace.dataIn(state));
  }
}

/** The entries that the answer came through, and those that the same read went on to build from them. */
function carriersIn(trace: Trace, { stages, commit, flow }: Evidence): CacheEntry[] {
  const passed = stages.flatMap((stage) => {
    if (stage.holder === "memory") return [];
    // Other fields of a hash may have changed since the fill.
    const { entry } = rootOf(stage.trail);
    return [entry, stage.fill && entryAt(trace, stage.fill.record.after, entry)];
  });
  const built = trace.events.flatMap((event) => {
    const stored = event.touches.filter(({ access }) => access === "store");
    if (!commit || stored.length !== 1 || event.part === "aftermath" || !trace.isAbout(event.request)) return [];
    const found = flow.into(event.effect ?? event);
    return found?.commit === commit && found.outcome().kind === "changed"
      ? entryAt(trace, event.record.after, stored[0])
      : [];
  });
  return [...passed, ...built].filter((it) => it !== undefined);
}

/** The keys that the read touches. If a named read's stale entry is known, only those that a write touches too. */
function keysInView(trace: Trace, hasCarrier: boolean): string[] {
  const { events, world } = trace;
  const keysOf = (test: (event: TraceEvent) => boolean): string[] =>
    events.filter(test).flatMap(({ touches }) => touches.map(({ key }) => key));

  if (!isNamed(world.scenario)) {
    const ofRequests = keysOf((it) => trace.isAbout(it.request));
    return ofRequests.length > 0 || world.reads.length > 1 ? ofRequests : keysOf(() => true);
  }
  const ofRead = keysOf((it) => isOfRead(it) && trace.isAbout(it.request));
  const ofWrites = new Set(keysOf((it) => !isOfRead(it)));
  return hasCarrier ? ofRead.filter((key) => ofWrites.has(key)) : ofRead;
}
