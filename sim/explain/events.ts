/** Turns the moves of a run into events, and links each reply and each piece of a store's work to its command. */
import type { Request } from "../messages.ts";
import type { Played } from "../model/schedule.ts";
import { FIRST_STAGED_REQUEST } from "../process/types.ts";
import { callOf } from "../slots.ts";
import { processOf } from "../store.ts";
import { CACHE } from "../world/layout.ts";
import { NONE, opOf } from "../world/move.ts";
import { deadlineOf } from "../world/process-state.ts";
import type { MoveRecord } from "../world/step.ts";
import type { World } from "../world/world.ts";
import type { TraceEvent } from "./trace.ts";

export function eventsOf(world: World, played: Played, probe: MoveRecord[]): TraceEvent[] {
  const log = new EventLog(world);
  for (const record of played.warming) log.add(record, "warming");
  for (const record of played.records) log.add(record, "run");
  // The probe and the aftermath both continue from the end of the run, so the probe's ops must not replace the run's.
  const underWay = new Map(log.ops);
  for (const record of probe) log.add(record, "probe");
  for (const [deadline, op] of underWay) log.ops.set(deadline, op);
  for (const record of played.aftermath) log.add(record, "aftermath");
  return log.events;
}

class EventLog {
  readonly events: TraceEvent[] = [];
  /** The ops under way, by deadline. */
  readonly ops = new Map<string, { sent: TraceEvent; origin: TraceEvent["origin"]; effect?: TraceEvent }>();
  /** The command that each pending task of a store is working for, by deadline. */
  private readonly tasks = new Map<string, TraceEvent>();
  private readonly requests = new Map<string, Request>();
  private unanswered: TraceEvent[] = [];

  constructor(private readonly world: World) {}

  add(record: MoveRecord, part: TraceEvent["part"]): void {
    const { move, reactions } = record;
    const op = move.kind === "timeout" ? undefined : opOf(move);
    const state = "process" in move && move.kind !== "timeout" ? move.process : undefined;
    const process = op && op.kind !== "timer" ? processOf(op.connection) : state?.fields.history?.identity.name;
    if (move.kind === "start" && move.stimulus.kind === "request")
      this.requests.set(`${process} ${move.stimulus.request}`, move.stimulus.call);
    const known = op && process !== undefined ? this.ops.get(deadlineOf(process, op)) : undefined;
    const add = (kind: TraceEvent["kind"], owner: number | undefined, ...fields: Partial<TraceEvent>[]): TraceEvent => {
      const call = state && owner !== undefined ? callOf(state.slot, owner) : undefined;
      const actor = call?.actor ?? (state ? actorOf(state.slot.name, owner, part) : "");
      const event = {
        index: this.events.length,
        kind,
        part,
        record,
        actor,
        process,
        owner,
        call,
        request: this.requests.get(`${process} ${owner}`),
        slot: state?.slot,
        touches: [],
        ran: true,
      };
      this.events.push(Object.assign(event, ...fields));
      return event;
    };
    const fault = this.world.budgets[move.budget];
    const command = op?.kind === "command" ? op.command : undefined;
    const about = { op, command, sent: known?.sent, origin: known?.origin, fault };

    const event = ((): TraceEvent => {
      switch (move.kind) {
        case "execute":
        case "reject":
        case "close":
        case "disconnect": {
          if (!op) return add("background", undefined, { fault });
          const made = add("command", op.owner, about, { ran: move.kind === "execute" });
          if (known) known.effect = made;
          return made;
        }
        case "task":
        case "expire":
        case "timeout":
          return add("background", undefined, { fault });
        case "crash":
          return add("crash", undefined, { fault });
        case "start":
          return add("start", move.stimulus.kind === "request" ? move.stimulus.request : undefined, {
            stimulus: move.stimulus,
          });
        case "timer":
          return add("timer", op?.owner, about);
        case "pause":
        case "late-send":
          return add("pause", op?.owner, about);
        case "deliver": {
          const made = move.deliveries.map(({ stimulus, op: answered, deadline }) => {
            if (stimulus.kind === "push") return add("message", undefined, { stimulus });
            const { sent, origin, effect } = this.ops.get(deadline) ?? {};
            return add("reply", answered?.owner, {
              op: answered,
              command: answered?.command,
              sent,
              origin,
              effect,
              reply: stimulus.reply,
            });
          });
          return made[made.length - 1];
        }
      }
    })();

    this.linkStoreWork(event);
    for (const reaction of reactions) {
      const { identity, added, endings } = reaction;
      added.forEach((it, index) =>
        this.ops.set(deadlineOf(identity.name, it), { sent: event, origin: { reaction, index } }),
      );
      for (const ending of endings) add("end", ending.kind === "uncaught" ? op?.owner : ending.request, { ending });
    }
  }

  /** A store may work on a command, and answer it, in later moves than the one in which it took the command. */
  private linkStoreWork(event: TraceEvent): void {
    const { move, stores } = event.record;
    const connectionOf = ({ op }: TraceEvent): string | undefined =>
      op?.kind === "command" ? op.connection : undefined;
    if (move.kind === "execute") this.unanswered.push(event);
    const served =
      move.kind === "task" && move.budget === NONE && move.fire ? this.tasks.get(move.fire.key) : undefined;
    if (served) {
      const { actor, process, owner, call, request, slot } = served;
      Object.assign(event, { actor, process, owner, call, request, slot, effect: served });
    }
    for (const { place, step } of stores) {
      if (place === CACHE) event.touches.push(...step.touches);
      for (const effect of step.effects) {
        const worksFor = move.kind === "execute" ? event : served;
        if (effect.kind === "schedule" && "within" in effect.delay && effect.delay.within === "round-trip") {
          if (worksFor) this.tasks.set(effect.key, worksFor);
        }
        if (effect.kind !== "reply") continue;
        const command = this.unanswered.findLast((it) => connectionOf(it) === effect.connection);
        if (!command) continue;
        command.reply = effect.reply;
        this.unanswered = this.unanswered.filter((it) => it !== command);
        if (command === event || event.effect === command || command.command?.store !== "database") continue;
        // It had waited for a lock, so this is where it really ran.
        this.events.push({
          ...command,
          index: this.events.length,
          record: event.record,
          part: event.part,
          effect: command,
          fault: undefined,
        });
      }
    }
  }
}

function actorOf(slot: string, owner: number | undefined, part: TraceEvent["part"]): string {
  return part === "probe" && (owner ?? 0) >= FIRST_STAGED_REQUEST ? "probe" : slot.replace("-", " ");
}
