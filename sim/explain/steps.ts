import { isFromStartUp } from "../memo/op.ts";
import type { Memo } from "../memo/memo.ts";
import { readable } from "../redis/answer.ts";
import { queuePrefixes } from "../redis/bullmq.ts";
import type { Step, Values } from "../result.ts";
import { isBounded } from "../time/deadlines.ts";
import { proxyName } from "../topology/tiers.ts";
import { routesOf } from "../topology/topology.ts";
import { BROKER, CACHE, type State } from "../world/layout.ts";
import { routeOf, routeText } from "./copies.ts";
import { mentions } from "./evidence.ts";
import { brief, commandText, durationText, pushText, replyText, valueText, verbOf } from "./phrases.ts";
import { requestText, targetOf } from "../scenario.ts";
import type { TraceEvent, Trace } from "./trace.ts";
import type { Timing } from "./timing.ts";

/** The row and the value that a race is about. */
export interface Focus {
  check: string;
  value: string | null | undefined;
}

/** A trace as the steps that a person is shown. TraceEvent that tell nothing new are left out. */
export class Steps {
  readonly steps: Step[] = [];
  readonly initial: Values;
  private readonly shown: TraceEvent[];
  private readonly keys: Set<string>;
  private readonly times: Map<TraceEvent["record"], number> | undefined;

  constructor(
    private readonly trace: Trace,
    private readonly focus: Focus,
    timing: Timing,
  ) {
    const { events, played, world } = trace;
    const run = events.filter(({ part }) => part === "run");
    const aboutRow = ({ call, actor }: TraceEvent): boolean =>
      call
        ? trace.read !== undefined && (!("id" in call.request) || targetOf(call.request) === targetOf(trace.read))
        : actor === "probe" || world.reads.length === 1;
    this.keys = new Set(events.filter(aboutRow).flatMap(({ touches }) => touches.map(({ key }) => key)));
    this.times = isBounded(world.memo.settings.bounds) && run.length > 0 ? timing.times(run[0].record) : undefined;
    this.initial = this.values(run[0]?.record.before ?? played.state);
    this.shown = run.filter((event) => this.matters(event, run));
    for (const event of this.shown) this.steps.push(this.stepOf(event));
    const { violation } = trace;
    if (violation?.probe && trace.read) {
      const slot = world.slots[violation.probe.slot];
      const where = slot.role === "visitor" ? "" : ` in ${slot.name.replace("-", " ")}`;
      const via = routesOf(world.memo.settings.topology) > 1 ? ` via ${proxyName(violation.probe.route)}` : "";
      const outcome = violation.stuck
        ? "never ends"
        : violation.error
          ? `throws ${brief(violation.error)}`
          : `→ ${valueText(violation.value)}`;
      this.steps.push({
        actor: "probe",
        kind: "probe",
        text: `${requestText(trace.read)}${where}${via} ${outcome}`,
        values: this.values(played.state),
      });
    }
  }

  /** Gives each step the line of the user's that it came from. */
  locate(memo: Memo): void {
    this.shown.forEach(({ origin }, at) => {
      if (origin) this.steps[at].site = memo.traced(origin.reaction).sites[origin.index];
    });
  }

  /** The step that shows an event, or the nearest before it. None for what lies outside the run. */
  indexOf(event: TraceEvent | undefined): number[] {
    if (event?.part === "probe") return [this.steps.length - 1];
    const index = event?.part === "run" ? this.shown.findLastIndex((it) => it.index <= event.index) : -1;
    return index < 0 ? [] : [index];
  }

  private matters(event: TraceEvent, run: TraceEvent[]): boolean {
    const { kind, command, effect, record, process } = event;
    // A loop that ran on alone is shown by its first step.
    if (record.within && kind !== "end") return run.find((it) => it.record.within === record.within) === event;
    if (kind === "start" || kind === "end") {
      if (event.ending && event.ending.kind !== "end") return true;
      const silent = !run.some((it) => it.kind === "command" && it.call === event.call);
      return this.focus.check !== "converges" || silent || this.trace.world.scenario.turns !== undefined;
    }
    if (kind === "background") return !("store" in record.move) || record.move.store !== BROKER;
    if (kind === "command")
      return command !== undefined && !(command.store === "broker" && command.action === "ack" && event.ran);
    if (kind !== "reply") return true;
    if (!effect || !this.matters(effect, run)) return false;
    if (this.times && this.times.get(record) !== this.times.get(effect.record)) return true;
    // A reply shows only if something else reached its process while it was on the way.
    const between = run.filter(({ index }) => index > effect.index && index < event.index);
    return between.some((it) => it.process === process && ["start", "message", "timer"].includes(it.kind));
  }

  private stepOf(event: TraceEvent): Step {
    const { kind, command, record, fault, sent, effect } = event;
    const step: Step = { actor: event.actor, kind, text: this.textOf(event), values: this.values(record.after) };
    if (kind === "background") step.actor = this.storeOf(event);
    if (kind === "command" || kind === "reply" || kind === "message") step.store = this.storeOf(effect ?? event);
    if (command && kind !== "pause")
      Object.assign(step, { command: commandText(command), reply: event.reply && replyText(event.reply) });
    if (kind === "reply") step.answers = this.indexOf(effect)[0];
    else if (sent && sent.part === "run") step.sentAfter = this.indexOf(sent)[0];
    return { ...step, fault, atMs: this.times?.get(record) };
  }

  private textOf(event: TraceEvent): string {
    const { kind, command, reply, op, ending, stimulus, call, record } = event;
    const { move, within } = record;
    if (within && kind !== "end") return "its loop goes round while all else stalls, until it does something new";
    switch (kind) {
      case "command": {
        const text = commandText(command!);
        if (move.kind === "disconnect")
          return `${text} is lost as its connection ${move.how === "drop" ? "drops" : "goes down"}`;
        if (!event.ran) return event.fault ? `${text} fails before it takes effect` : `${text} is lost`;
        if (event.fault) return `${text} takes effect, but its reply is lost`;
        const blocked = !event.effect && record.stores[0].step.effects.some(({ kind }) => kind === "block");
        const answer = blocked ? undefined : reply && replyText(reply);
        if (blocked) return `${text} waits for a lock`;
        const fromCreate = isFromStartUp(op!) && "process" in move && move.process.slot.role === "app";
        const notes = [routeText(this.trace, event), fromCreate && "begun by create"].filter(Boolean).join(", ");
        return `${text}${answer ? ` → ${answer}` : ""}${notes ? ` (${notes})` : ""}`;
      }
      case "reply":
        return `the reply arrives${replyText(reply!) ? `: ${replyText(reply!)}` : ""}`;
      case "message":
        return stimulus?.kind === "push" ? pushText(stimulus.push) : "";
      case "timer":
        if (op?.kind === "timer" && op.connecting) return "connects";
        return op?.kind === "timer" && !op.immediate
          ? `its ${durationText(op.delayMs)} timer fires`
          : "setImmediate runs";
      case "pause":
        if (move.kind === "late-send") return `stalls before it sends its ${verbOf(command!)}`;
        if (move.kind !== "pause" || !move.behind) return "stalls";
        return `${op ? (op.kind === "timer" ? "a timer" : "a reply") : "a message"} is due, and waits for the stall`;
      case "crash":
        if (!event.fault) return "that error ends its process";
        return event.actor === "worker" ? "crashes and restarts" : "its process crashes";
      case "start":
        return `starts ${requestText(call!.request)}`;
      case "end":
        if (ending!.kind !== "end")
          return `${ending!.kind === "threw" ? "throws" : "leaves unhandled"} ${brief(ending!.error)}`;
        return call?.request.op === "read"
          ? `returns ${valueText(ending!.value)}`
          : `acknowledges ${requestText(call!.request)}`;
      default: {
        if (!("store" in move) || move.input.kind !== "run") return "an idle connection drops";
        const { store, input } = move;
        const graph = this.trace.world.graphs[store];
        return brief(graph.inspect(graph.states[record.before[store]], (it) => it.describe(input.task)));
      }
    }
  }

  private storeOf(event: TraceEvent): string {
    const { command, stimulus, record } = event;
    const { replicas } = this.trace.world.scenario;
    const replica = (number: number): string => (replicas > 1 ? `replica ${number}` : "replica");
    if (stimulus?.kind === "push")
      return stimulus.push.kind === "delivery"
        ? stimulus.push.delivery.split(" ")[0]
        : (/\/([a-z]+)\d+$/.exec(stimulus.connection)?.[1] ?? "cache");
    if (command?.store === "broker")
      return command.action === "follow" || ("delivery" in command && command.delivery.startsWith("binlog"))
        ? "binlog"
        : "queue";
    if (command?.store === "database") {
      return command.server === "replica" && replicas > 0 ? replica(routeOf(event) + 1) : "primary";
    }
    if (command || record.stores[0].place === CACHE) return "cache";
    const server = record.stores[0].step.effects.find((effect) => effect.kind === "commit")?.server ?? 0;
    return server === 0 ? "primary" : replica(server);
  }

  private values(state: State): Values {
    const { trace, focus } = this;
    const primary = trace.answer(state);
    const held = trace.entries(state);
    const queues = queuePrefixes(held);
    const entries = held.filter(({ key }) => this.keys.has(key) && !queues.some((prefix) => key.startsWith(prefix)));
    const { value } = focus;
    const isHarmful = (text: string): boolean =>
      value !== undefined && (value === null ? !mentions(text, primary) : mentions(text, value));
    return {
      primary,
      replicas: Array.from({ length: trace.world.scenario.replicas }, (_, index) => trace.answer(state, index + 1)),
      cache: entries.map(({ key, value, place }) => ({ key: readable(key), value: brief(value), place })),
      stale: primary !== value && entries.some((entry) => isHarmful(entry.value)),
    };
  }
}
