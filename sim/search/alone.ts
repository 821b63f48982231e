/** Runs single requests with nothing else going on: to see that a strategy works at all, and what it costs. */
import { valueText } from "../explain/phrases.ts";
import type { Request } from "../messages.ts";
import type { Cost } from "../result.ts";
import type { Scenario } from "../scenario.ts";
import { DATABASE } from "../world/layout.ts";
import { failsAlone } from "../world/staging.ts";
import type { Event } from "../world/world.ts";
import { Arena, type Subject } from "./arena.ts";
import { play } from "./schedule.ts";

const READ: Request = { op: "read", id: 1 };
const WRITE: Request = { op: "write", id: 1, value: "v1" };

export interface Alone {
  ops: Request["op"][];
  costs: { hit: Cost; miss: Cost; write: Cost };
}

export async function runAlone(subject: Subject): Promise<Alone> {
  const run = async (request: Request, start: "cold" | "warm"): Promise<{ cost: Cost; ops: Request["op"][] }> => {
    const scenario: Scenario = { name: "alone", clients: [[request]], keys: 1, replicas: 0, faults: {} };
    const arena = new Arena({ ...subject, invariants: {} }, scenario);
    const { events, state } = await arena.complete(() => play(arena, { start, schedule: [] }, "", true));
    const endings = events.flatMap(({ reactions }) => reactions.flatMap((it) => it.endings));
    const what = request.op === "read" ? "read(1)" : "write(1, v1)";
    const failed = endings.find((it) => it.kind !== "end");
    if (failed) throw failsAlone(`${what} ${failed.kind === "threw" ? "threw" : "left unhandled"} ${failed.error}`);
    const [ending] = endings;
    if (ending?.kind !== "end") throw failsAlone(`${what} never ended`);
    const { database } = arena.world.stores;
    const truth = arena.world.truth(database.states[state[DATABASE]], 0, 1);
    if (request.op === "read" && ending.value !== truth) {
      throw failsAlone(
        `${what} returned ${valueText(ending.value)} from a ${start} cache, but the row's value is ${valueText(truth)}`,
      );
    }
    return { cost: costOf(events), ops: arena.world.situation(state, 0).fields.history!.methods! };
  };
  const miss = await run(READ, "cold");
  const hit = await run(READ, "warm");
  const write = await run(WRITE, "warm");
  return { ops: miss.ops, costs: { hit: hit.cost, miss: miss.cost, write: write.cost } };
}

function costOf(events: Event[]): Cost {
  const cost = { cache: 0, database: 0, queue: 0, background: 0 };
  let ended = false;
  for (const { identity, added, endings } of events.flatMap(({ reactions }) => reactions)) {
    ended ||= endings.length > 0;
    for (const op of added) {
      if (op.kind !== "command" || (op.command.store === "broker" && op.command.action !== "send")) continue;
      cost[ended || identity.role === "worker" ? "background" : op.store === "broker" ? "queue" : op.store]++;
    }
  }
  return cost;
}
