import type { Memo } from "../memo/memo.ts";
import type { Step, Values } from "../result.ts";
import { requestText } from "../scenario.ts";
import { isBounded } from "../time/deadlines.ts";
import { proxyName } from "../topology/tiers.ts";
import { routesOf } from "../topology/topology.ts";
import type { MoveRecord } from "../world/step.ts";
import { commandText, replyText, valueText } from "./phrases.ts";
import { type Shown, shownOf } from "./shown.ts";
import { storeOf, textOf } from "./step-text.ts";
import type { Timing } from "./timing.ts";
import type { Trace, TraceEvent } from "./trace.ts";
import { type Focus, StoreValues } from "./values.ts";

/** A trace as the steps that a person is shown. */
export class Steps {
  readonly steps: Step[] = [];
  readonly initial: Values;
  /** What each step shows, but for the probe's. */
  readonly shown: Shown[];
  private readonly storeValues: StoreValues;
  private readonly times: Map<MoveRecord, number> | undefined;

  constructor(
    private readonly trace: Trace,
    focus: Focus,
    timing: Timing,
  ) {
    const { events, played, world } = trace;
    const first = events.find(({ part }) => part === "run");
    const { source, fill, commit, invalidations = [] } = focus.evidence ?? {};
    const needed = [source, fill, commit, ...invalidations.filter((it) => !it.record.within)];
    this.storeValues = new StoreValues(trace, focus);
    this.times = first && isBounded(world.memo.settings.bounds) ? timing.times(first.record) : undefined;
    this.initial = this.storeValues.at(first?.record.before ?? played.state, (first?.index ?? 0) - 1);
    this.shown = shownOf(trace, focus.check, new Set(needed.filter((it) => it !== undefined)), this.times);
    this.shown.forEach((it, at) => this.steps.push(this.stepOf(it, this.shown.at(at + 1)?.event)));
    this.addProbe();
  }

  /** Gives each step the line of the user's that it came from. */
  locate(memo: Memo): void {
    this.shown.forEach(({ event: { origin } }, at) => {
      if (origin) this.steps[at].site = memo.traced(origin.reaction).sites[origin.index];
    });
  }

  /** The step that shows an event, or the nearest before it. None for what lies outside the run. */
  indexOf(event: TraceEvent | undefined): number[] {
    if (event?.part === "probe") return [this.steps.length - 1];
    const index = event?.part === "run" ? this.shown.findLastIndex((it) => it.event.index <= event.index) : -1;
    return index < 0 ? [] : [index];
  }

  private addProbe(): void {
    const { violation, read, world, played, events } = this.trace;
    if (!violation?.probe || !read) return;
    const { probe, stuck, error, value } = violation;
    const slot = world.slots[probe.slot];
    const where = slot.role === "visitor" ? "" : ` in ${slot.name.replace("-", " ")}`;
    const via = routesOf(world.memo.settings.topology) > 1 ? ` via ${proxyName(probe.route)}` : "";
    const outcome = stuck ? "never ends" : error ? `throws ${error}` : `→ ${valueText(value)}`;
    const values = this.storeValues.at(played.state, events.findIndex(({ part }) => part === "probe") - 1);
    this.steps.push({ actor: "probe", kind: "probe", text: `${requestText(read)}${where}${via} ${outcome}`, values });
  }

  private stepOf({ event, folded }: Shown, next: TraceEvent | undefined): Step {
    const { trace } = this;
    const { actor, kind, command, record, fault, sent, effect } = event;
    // A reply that is not shown has arrived by the next step that is.
    const upTo = (next ?? trace.events.find(({ part }) => part === "probe"))?.index ?? Infinity;
    const values = this.storeValues.at(record.after, upTo - 1);
    const atMs = this.times?.get(record);
    if (folded) {
      const text = record.within ? "while all else stalls, until it does something new" : "with the same result";
      return { actor, kind: "timer", text: `its loop goes round ${text}`, values, atMs };
    }
    const step: Step = { actor, kind, text: textOf(trace, event), values };
    if (kind === "background") step.actor = storeOf(trace, event);
    if (kind === "command" || kind === "reply" || kind === "message") step.store = storeOf(trace, effect ?? event);
    if (command && kind !== "pause")
      Object.assign(step, { command: commandText(command), reply: event.reply && replyText(event.reply) });
    if (kind === "reply") step.answers = this.indexOf(effect)[0];
    else if (sent?.part === "run") step.sentAfter = this.indexOf(sent)[0];
    return { ...step, fault, atMs };
  }
}
