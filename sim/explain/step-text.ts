/** One event as the line that a person is shown, and the store at its other end. */
import { present } from "../assert.ts";
import { feedOf } from "../broker/broker.ts";
import { isFromStartUp } from "../memo/op.ts";
import type { Command } from "../messages.ts";
import { requestText } from "../scenario.ts";
import { proxyName } from "../topology/tiers.ts";
import { CACHE } from "../world/layout.ts";
import { commandText, durationText, queueWork, pushText, replyText, valueText, verbOf } from "./phrases.ts";
import { routeOf, type Trace, type TraceEvent } from "./trace.ts";
import { entryAt, isLocal } from "./trail.ts";

export function textOf(trace: Trace, event: TraceEvent): string {
  const { kind, command, reply, op, ending, stimulus, request, record } = event;
  const { move } = record;
  const asked = (): string => requestText(present(request, "a request behind each start and answer"));
  if (kind === "command" && command) return ofCommand(trace, event, command);
  if (stimulus?.kind === "push") return pushText(stimulus.push);
  if (ending?.kind === "end")
    return request?.op === "read" ? `returns ${valueText(ending.value)}` : `acknowledges ${asked()}`;
  if (ending) return `${ending.kind === "threw" ? "throws" : "leaves unhandled"} ${ending.error}`;
  switch (kind) {
    case "reply": {
      const text = reply && command && !queueWork(command) && replyText(reply);
      return `the reply arrives${text ? `: ${text}` : ""}`;
    }
    case "timer":
      if (op?.kind === "timer" && op.connecting) return "connects";
      return op?.kind === "timer" && !op.immediate
        ? `its ${durationText(op.delayMs)} timer fires`
        : "setImmediate runs";
    case "pause":
      if (move.kind === "late-send") return `stalls before it sends its ${verbOf(move.op.command)}`;
      if (move.kind !== "pause" || !move.behind) return "stalls";
      return `${op ? (op.kind === "timer" ? "a timer" : "a reply") : "a message"} is due, and waits for the stall`;
    case "crash":
      if (!event.fault) return "that error ends its process";
      return event.slot?.role === "worker" ? "crashes and restarts" : "its process crashes";
    case "start":
      return request ? `starts ${asked()}` : "starts";
    default: {
      if (!("store" in move) || move.input.kind !== "run") return `an idle connection of ${event.process} drops`;
      const { store, input } = move;
      const graph = trace.world.graphs[store];
      return graph.inspect(graph.states[record.before[store]], (it) => it.describe(input.task));
    }
  }
}

function ofCommand(trace: Trace, event: TraceEvent, command: Command): string {
  const { reply, op, record, slot } = event;
  const text = commandText(command);
  if (record.move.kind === "disconnect")
    return `${text} is lost as its connection ${record.move.how === "drop" ? "drops" : "goes down"}`;
  if (!event.ran) return event.fault ? `${text} fails before it takes effect` : `${text} is lost`;
  if (event.fault) return `${text} takes effect, but its reply is lost`;
  if (!event.effect && record.stores[0].step.effects.some(({ kind }) => kind === "block"))
    return `${text} waits${command.store === "database" ? " for a lock" : ""}`;
  const answer = reply && !queueWork(command) && replyText(reply);
  const isFromCreate = op && isFromStartUp(op) && slot?.role === "app";
  const notes = [routeText(trace, event), isFromCreate && "begun by create"].filter(Boolean).join(", ");
  return `${text}${answer ? ` → ${answer}` : ""}${notes ? ` (${notes})` : ""}`;
}

export function storeOf({ world }: Trace, event: TraceEvent): string {
  const { command, stimulus, record } = event;
  const { move, stores } = record;
  const { replicas } = world.scenario;
  const replica = (number: number): string => (replicas > 1 ? `replica ${number}` : "replica");
  if (stimulus?.kind === "push" && stimulus.push.kind === "delivery") return feedOf(stimulus.push.delivery);
  if (move.kind === "deliver") return move.deliveries[0].store === "cache" ? "cache" : "primary";
  if (command?.store === "broker")
    return "delivery" in command ? feedOf(command.delivery) : command.action === "follow" ? "binlog" : "queue";
  if (command?.store === "database")
    return command.server === "replica" && replicas > 0 ? replica(routeOf(event) + 1) : "primary";
  if (command || stores[0].place === CACHE) return "cache";
  const server = stores[0].step.effects.find((effect) => effect.kind === "commit")?.server ?? 0;
  return server === 0 ? "primary" : replica(server);
}

/** "node 2 via proxy 1", for a command in a cluster. */
function routeText(trace: Trace, event: TraceEvent): string | undefined {
  if (trace.world.memo.settings.topology.kind !== "cluster" || event.command?.store !== "cache") return undefined;
  const [touch, proxy] = [event.touches.at(0), proxyName(routeOf(event))];
  if (touch?.copy === undefined) return `via ${proxy}`;
  const entry = entryAt(trace, event.record.before, touch);
  return entry && isLocal(entry) ? touch.copy : `${touch.copy} via ${proxy}`;
}
