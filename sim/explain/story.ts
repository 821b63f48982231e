import type { Violation } from "../checks/ledger.ts";
import type { Ending, History, Op, Stimulus } from "../memo/history.ts";
import type { Touch } from "../memo/store-graph.ts";
import type { Command, Reply } from "../messages.ts";
import type { Step } from "../result.ts";
import type { Played } from "../search/schedule.ts";
import { type CacheEntry, processOf } from "../store.ts";
import { type Call, callOf, STAGED } from "../world/cast.ts";
import { CACHE, DATABASE, type State } from "../world/layout.ts";
import { deadlineOf } from "../world/situation.ts";
import { probe } from "../world/staging.ts";
import type { Event, World } from "../world/world.ts";
import { verb } from "./phrases.ts";

/** One thing that happened, with all that an explanation may want to know about it. */
export interface Beat {
  index: number;
  kind: Step["kind"];
  part: "warming" | "run" | "probe" | "aftermath";
  event: Event;
  actor: string;
  /** The process and its request, if it is theirs. `owner` also tells warming and probing reads apart. */
  process?: string;
  owner?: number;
  call?: Call;
  op?: Op;
  command?: Command;
  reply?: Reply;
  /** The beat at which the op was started, and for a reply, at which the command took effect. */
  sent?: Beat;
  effect?: Beat;
  stimulus?: Stimulus;
  ending?: Ending;
  /** The reaction that started the op, and the op's place among those that it added. */
  origin?: { reaction: History; index: number };
  touches: Touch[];
  /** False for a command that failed or was lost before it reached its store. */
  ran: boolean;
  fault?: string;
  /** Its place among its actor's commands with the same verb, if there are several. */
  nth?: number;
}

/** A recorded run as a list of beats, with a way to look into the stores at each. */
export class Story {
  readonly beats: Beat[] = [];
  readonly violation: Violation | undefined;
  /** The ops under way, by deadline. */
  private readonly ops = new Map<string, { sent: Beat; origin: Beat["origin"]; effect?: Beat }>();

  /** Needs `Arena.complete`, to run the probe that failed. */
  constructor(
    readonly world: World,
    readonly played: Played,
  ) {
    this.violation = played.violation;
    for (const event of played.warming) this.tell(event, "warming");
    for (const event of played.events) this.tell(event, "run");
    const underWay = new Map(this.ops);
    for (const event of this.probeEvents()) this.tell(event, "probe");
    for (const [deadline, op] of underWay) this.ops.set(deadline, op);
    for (const event of played.aftermath) this.tell(event, "aftermath");
    const commands = this.beats.filter(
      (it) => it.kind === "command" && it.command && !it.effect && it.part !== "warming",
    );
    for (const beat of commands) {
      const alike = commands.filter((it) => it.actor === beat.actor && verb(it) === verb(beat));
      if (alike.length > 1) beat.nth = alike.indexOf(beat);
    }
  }

  truth(state: State, server: number, id: number): string | null {
    return this.world.truth(this.world.stores.database.states[state[DATABASE]], server, id);
  }

  entries(state: State): CacheEntry[] {
    const { cache } = this.world.stores;
    return cache.view(cache.states[state[CACHE]], "entries", (store) => store.entries());
  }

  private probeEvents(): Event[] {
    const { world, violation } = this;
    const slot = world.slots[violation?.probed ?? -1];
    return slot
      ? world.record(() => probe(world, this.played.state.slice(), slot, violation!.id!, violation!.route!))
      : [];
  }

  private tell(event: Event, part: Beat["part"]): void {
    const { move, reactions } = event;
    const { kind, op, situation, stimulus } = move;
    const process = move.sent ? processOf(move.sent.op.connection) : situation?.fields.history?.identity.name;
    const known = op && this.ops.get(deadlineOf(process!, op));
    const add = (kind: Beat["kind"], owner: number | undefined, fields?: Partial<Beat>, more?: Partial<Beat>): Beat => {
      const call = owner === undefined ? undefined : callOf(situation!.slot, owner);
      const actor = call?.actor ?? (situation ? actorOf(situation.slot.name, owner, part) : "");
      const index = this.beats.length;
      this.beats.push(
        Object.assign({ index, kind, part, event, actor, process, owner, call, touches: [], ran: true }, fields, more),
      );
      return this.beats.at(-1)!;
    };
    const fault = this.world.budgets[move.budget];
    const about = {
      op,
      command: op?.kind === "command" ? op.command : undefined,
      sent: known?.sent,
      origin: known?.origin,
      fault,
    };

    let beat: Beat;
    if (kind === "effect" || kind === "fail" || kind === "lose") {
      beat = add("command", op!.owner, about, { ran: kind === "effect" });
      if (known) known.effect = beat;
    } else if (kind === "task" || kind === "expire") beat = add("background", undefined, { fault });
    else if (kind === "crash") beat = add("crash", undefined, { fault });
    else if (kind === "start")
      beat = add("start", stimulus!.kind === "request" ? stimulus!.request : undefined, { stimulus });
    else if (kind !== "deliver") beat = add(kind, op?.owner, about);
    else if (stimulus!.kind !== "reply") beat = add("message", undefined, { stimulus });
    else beat = add("reply", op!.owner, about, { effect: known?.effect, reply: stimulus!.reply });

    this.credit(beat);
    for (const reaction of reactions) {
      const { identity, added, endings } = reaction;
      added.forEach((op, index) =>
        this.ops.set(deadlineOf(identity.name, op), { sent: beat, origin: { reaction, index } }),
      );
      for (const ending of endings) add("end", ending.kind === "uncaught" ? op?.owner : ending.request, { ending });
    }
  }

  /** A store may work on a command, and answer it, in later events than the one in which it took the command. */
  private credit(beat: Beat): void {
    const unanswered = this.beats.filter(
      (it) => it.kind === "command" && it.ran && !it.reply && it.op!.kind === "command",
    );
    const connectionOf = ({ op }: Beat): string => (op!.kind === "timer" ? "" : op!.connection);
    const { move, stores } = beat.event;
    if (move.kind === "task" && move.budget < 0) {
      const command = unanswered.findLast((it) => move.label.includes(connectionOf(it)));
      if (command)
        Object.assign(beat, {
          actor: command.actor,
          process: command.process,
          owner: command.owner,
          call: command.call,
          effect: command,
        });
    }
    for (const { place, step } of stores) {
      if (place === CACHE) beat.touches.push(...step.touches);
      for (const effect of step.effects) {
        if (effect.kind !== "reply") continue;
        const command = unanswered.findLast((it) => connectionOf(it) === effect.connection);
        if (!command) continue;
        command.reply = effect.reply;
        if (command === beat || beat.effect === command) continue;
        // It had waited for a lock, so this is where it really ran.
        const resumed = {
          ...command,
          index: this.beats.length,
          event: beat.event,
          part: beat.part,
          effect: command,
          fault: undefined,
        };
        if (command.command!.store === "database") this.beats.push(resumed);
      }
    }
  }
}

function actorOf(slot: string, owner: number | undefined, part: Beat["part"]): string {
  return part === "probe" && (owner ?? 0) >= STAGED ? "probe" : slot.replace("-", " ");
}
