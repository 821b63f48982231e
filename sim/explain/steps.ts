import { isFromStartUp } from "../memo/history.ts";
import type { Memo } from "../memo/memo.ts";
import { readable } from "../redis/answer.ts";
import type { Step, Values } from "../result.ts";
import { isBounded } from "../time/deadlines.ts";
import { proxyName } from "../topology/tiers.ts";
import { routesOf } from "../topology/topology.ts";
import { BROKER, CACHE, type State } from "../world/layout.ts";
import { routeText } from "./copies.ts";
import { mentions } from "./evidence.ts";
import { brief, commandText, durationText, pushText, replyText, requestText, valueText } from "./phrases.ts";
import type { Beat, Story } from "./story.ts";
import type { Timing } from "./timing.ts";

/** The row and the value that a race is about. */
export interface Focus {
  check: string;
  id: number;
  value: string | null | undefined;
}

/** A story as the steps that a person is shown. Beats that tell nothing new are left out. */
export class Steps {
  readonly steps: Step[] = [];
  readonly initial: Values;
  private readonly shown: Beat[];
  private readonly keys: Set<string>;
  private readonly times: Map<Beat["event"], number> | undefined;

  constructor(
    private readonly story: Story,
    private readonly focus: Focus,
    timing: Timing,
  ) {
    const { beats, played, world } = story;
    const run = beats.filter(({ part }) => part === "run");
    const aboutRow = ({ call, actor }: Beat): boolean =>
      call ? call.request.id === focus.id : actor === "probe" || world.ids.length === 1;
    this.keys = new Set(beats.filter(aboutRow).flatMap(({ touches }) => touches.map(({ key }) => key)));
    this.times = isBounded(world.memo.settings.bounds) && run.length > 0 ? timing.times(run[0].event) : undefined;
    this.initial = this.values(run[0]?.event.before ?? played.state);
    this.shown = run.filter((beat) => this.matters(beat, run));
    for (const beat of this.shown) this.steps.push(this.stepOf(beat));
    const { violation } = story;
    if (violation?.probed !== undefined) {
      const slot = world.slots[violation.probed];
      const where = slot.role === "visitor" ? "" : ` in ${slot.name.replace("-", " ")}`;
      const via = routesOf(world.memo.settings.topology) > 1 ? ` via ${proxyName(violation.route!)}` : "";
      const outcome = violation.stuck
        ? "never ends"
        : violation.error
          ? `throws ${brief(violation.error)}`
          : `→ ${valueText(violation.value)}`;
      this.steps.push({
        actor: "probe",
        kind: "probe",
        text: `read(${focus.id})${where}${via} ${outcome}`,
        values: this.values(played.state),
      });
    }
  }

  /** Gives each step the line of the user's that it came from. */
  locate(memo: Memo): void {
    this.shown.forEach(({ origin }, at) => {
      if (origin) this.steps[at].site = memo.sitesOf(origin.reaction)[origin.index];
    });
  }

  /** The step that shows a beat, or the nearest before it. None for what lies outside the run. */
  indexOf(beat: Beat | undefined): number[] {
    if (beat?.part === "probe") return [this.steps.length - 1];
    const index = beat?.part === "run" ? this.shown.findLastIndex((it) => it.index <= beat.index) : -1;
    return index < 0 ? [] : [index];
  }

  private matters(beat: Beat, run: Beat[]): boolean {
    const { kind, command, effect, event, process } = beat;
    if (kind === "start" || kind === "end") {
      if (beat.ending && beat.ending.kind !== "end") return true;
      const silent = !run.some((it) => it.kind === "command" && it.call === beat.call);
      return this.focus.check !== "converges" || silent;
    }
    if (kind === "background") return event.move.store !== BROKER;
    if (kind === "command")
      return command !== undefined && !(command.store === "broker" && command.action === "ack" && beat.ran);
    if (kind !== "reply") return true;
    if (!effect || !this.matters(effect, run)) return false;
    if (this.times && this.times.get(event) !== this.times.get(effect.event)) return true;
    // A reply shows only if something else reached its process while it was on the way.
    const between = run.filter(({ index }) => index > effect.index && index < beat.index);
    return between.some((it) => it.process === process && ["start", "message", "timer"].includes(it.kind));
  }

  private stepOf(beat: Beat): Step {
    const { kind, command, event, fault, sent, effect } = beat;
    const step: Step = { actor: beat.actor, kind, text: this.textOf(beat), values: this.values(event.after) };
    if (kind === "background") step.actor = effect ? "cache" : this.storeOf(beat);
    if (kind === "command" || kind === "reply" || kind === "message") step.store = this.storeOf(effect ?? beat);
    if (command && kind !== "pause")
      Object.assign(step, { command: commandText(command), reply: beat.reply && replyText(beat.reply) });
    if (kind === "reply") step.answers = this.indexOf(effect)[0];
    else if (sent && sent.part === "run") step.sentAfter = this.indexOf(sent)[0];
    return { ...step, fault, atMs: this.times?.get(event) };
  }

  private textOf(beat: Beat): string {
    const { kind, command, reply, op, ending, stimulus, call, event } = beat;
    switch (kind) {
      case "command": {
        const text = commandText(command!);
        if (!beat.ran) return beat.fault ? `${text} fails before it takes effect` : `${text} is lost`;
        if (beat.fault) return `${text} takes effect, but its reply is lost`;
        const blocked = !beat.effect && event.stores[0].step.effects.some(({ kind }) => kind === "block");
        const answer = blocked ? undefined : reply && replyText(reply);
        if (blocked) return `${text} waits for a lock`;
        const fromCreate = isFromStartUp(op!) && event.move.situation!.slot.role === "app";
        const notes = [routeText(this.story, beat), fromCreate && "begun by create"].filter(Boolean).join(", ");
        return `${text}${answer ? ` → ${answer}` : ""}${notes ? ` (${notes})` : ""}`;
      }
      case "reply":
        return `the reply arrives${replyText(reply!) ? `: ${replyText(reply!)}` : ""}`;
      case "message":
        return stimulus?.kind === "push" ? pushText(stimulus.push) : "";
      case "timer":
        return op?.kind === "timer" && !op.immediate
          ? `its ${durationText(op.delayMs)} timer fires`
          : "setImmediate runs";
      case "pause":
        if (!event.move.behind) return "stalls";
        return `${op ? (op.kind === "timer" ? "a timer" : "a reply") : "a message"} is due, and waits for the stall`;
      case "crash":
        if (!beat.fault) return "that error ends its process";
        return beat.actor === "worker" ? "crashes and restarts" : "its process crashes";
      case "start":
        return `starts ${requestText(call!.request)}`;
      case "end":
        if (ending!.kind !== "end")
          return `${ending!.kind === "threw" ? "throws" : "leaves unhandled"} ${brief(ending!.error)}`;
        return call?.request.op === "read"
          ? `returns ${valueText(ending!.value)}`
          : `acknowledges ${requestText(call!.request)}`;
      default: {
        const { store, input } = event.move;
        const graph = this.story.world.graphs[store];
        return brief(
          graph.inspect(graph.states[event.before[store]], (it) =>
            it.describe(input!.kind === "run" ? input!.task : ""),
          ),
        );
      }
    }
  }

  private storeOf({ command, stimulus, event }: Beat): string {
    const { replicas } = this.story.world.scenario;
    const replica = (number: number): string => (replicas > 1 ? `replica ${number}` : "replica");
    if (stimulus?.kind === "push")
      return stimulus.push.kind === "delivery" ? stimulus.push.delivery.split(" ")[0] : "cache";
    if (command?.store === "broker")
      return command.action === "follow" || ("delivery" in command && command.delivery.startsWith("binlog"))
        ? "binlog"
        : "queue";
    if (command?.store === "database") {
      const route = event.move.input?.kind === "execute" ? event.move.input.route : 0;
      return command.server === "replica" && replicas > 0 ? replica(route + 1) : "primary";
    }
    if (command || event.move.store === CACHE) return "cache";
    return replica(event.stores[0].step.effects.find((effect) => effect.kind === "commit")?.server ?? 1);
  }

  private values(state: State): Values {
    const { story, focus } = this;
    const primary = story.truth(state, 0, focus.id);
    const entries = story.entries(state).filter(({ key }) => this.keys.has(key));
    const { value } = focus;
    const isHarmful = (text: string): boolean =>
      value !== undefined && (value === null ? !mentions(text, primary) : mentions(text, value));
    return {
      primary,
      replicas: Array.from({ length: story.world.scenario.replicas }, (_, index) =>
        story.truth(state, index + 1, focus.id),
      ),
      cache: entries.map(({ key, value, place }) => ({ key: readable(key), value: brief(value), place })),
      stale: primary !== value && entries.some((entry) => isHarmful(entry.value)),
    };
  }
}
