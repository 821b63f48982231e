/** Runs single requests with nothing else going on: to see that a strategy works at all, and what it costs. */
import { valueText } from "../explain/phrases.ts";
import { isFromStartUp } from "../memo/history.ts";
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

/** What a client's requests did, and the row's value once all had settled. */
interface Solo {
  cost: Cost;
  ops: Request["op"][];
  /** By the last request. */
  returned: string | null;
  truth: string | null;
  committed: boolean;
}

async function solo(subject: Subject, requests: Request[], start: "cold" | "warm"): Promise<Solo> {
  const scenario: Scenario = { name: "alone", clients: [requests], keys: 1, replicas: 0, faults: {} };
  const arena = new Arena({ ...subject, invariants: {} }, scenario);
  const { events, state } = await arena.complete(() => play(arena, { start, schedule: [] }, "", true));
  const endings = events.flatMap(({ reactions }) => reactions.flatMap((it) => it.endings));
  const what = requests.at(-1)!.op === "read" ? "read(1)" : "write(1, v1)";
  const failed = endings.find((it) => it.kind !== "end");
  if (failed) throw failsAlone(`${what} ${failed.kind === "threw" ? "threw" : "left unhandled"} ${failed.error}`);
  const ending = endings[requests.length - 1];
  if (ending?.kind !== "end") throw failsAlone(`${what} never ended`);
  const { world } = arena;
  return {
    cost: costOf(events, start === "cold"),
    ops: world.situation(state, 0).fields.history!.methods!,
    returned: ending.value,
    truth: world.truth(world.stores.database.states[state[DATABASE]], 0, 1),
    committed: events.some(({ stores }) =>
      stores.some(({ step }) => step.effects.some(({ kind }) => kind === "commit")),
    ),
  };
}

async function readAlone(subject: Subject, start: "cold" | "warm"): Promise<Solo> {
  const read = await solo(subject, [READ], start);
  if (read.returned === read.truth) return read;
  throw failsAlone(
    `read(1) returned ${valueText(read.returned)} from a ${start} cache, but the row's value is ${valueText(read.truth)}`,
  );
}

export async function runAlone(subject: Subject): Promise<Alone> {
  const miss = await readAlone(subject, "cold");
  const hit = await readAlone(subject, "warm");
  const write = await solo(subject, [WRITE], "warm");
  // A write to another column, or to a row that is missing, would pass whatever the cache did.
  if (write.truth === miss.truth && (write.committed || write.truth === null)) {
    const { returned } = await solo(subject, [WRITE, READ], "warm");
    if (returned === miss.truth) {
      throw failsAlone(
        `after write(1, v1) and the settle time, the row's value is still ${valueText(returned)}, so nothing could ` +
          "go stale. The row must exist, and write() must change the column that truth selects",
      );
    }
  }
  return { ops: miss.ops, costs: { hit: hit.cost, miss: miss.cost, write: write.cost } };
}

/** A cold run includes the start-up, which is no cost of a request. */
function costOf(events: Event[], cold: boolean): Cost {
  const cost = { cache: 0, database: 0, queue: 0, background: 0 };
  let ended = false;
  for (const { identity, added, endings } of events.flatMap(({ reactions }) => reactions)) {
    ended ||= endings.length > 0;
    for (const op of added) {
      if (op.kind !== "command" || (op.command.store === "broker" && op.command.action !== "send")) continue;
      if (cold && isFromStartUp(op)) continue;
      cost[ended || identity.role === "worker" ? "background" : op.store === "broker" ? "queue" : op.store]++;
    }
  }
  return cost;
}
