import { LabError } from "../errors.ts";
import { Cluster } from "../topology/cluster.ts";
import { nodeName } from "../topology/nodes.ts";
import { parseTask } from "../topology/task.ts";
import type { Cache } from "../topology/topology.ts";
import type { Agenda } from "./agenda.ts";
import type { Fleet } from "./fleet.ts";
import type { TimedEvent } from "./load.ts";
import type { EventRecord, MeasureRow } from "./result.ts";
import { rounded } from "./statistics.ts";

const NEEDS: Record<string, string> = {
  "node-down": "a node that is up",
  "node-return": "a node that is down",
  "node-restart": "a node that is down",
  "node-add": "a running manager, and as its number none or that of a node that was removed",
  "node-remove": "a running manager, and a node in the ring that is not the last",
  "manager-stop": "a running manager",
  "manager-start": "a stopped manager",
};

/** An event is one of the faults that the search would be offered. Without a node it is the first of its kind. */
function taskFor(cluster: Cluster, { atMs, kind, node }: TimedEvent): string {
  const found = cluster.faults().find(({ task }) => {
    const [offered, subject] = parseTask(task);
    return offered === kind && (node === undefined || Number(subject) === node);
  });
  if (found) return found.task;
  const event = node === undefined ? kind : `${kind}=${node}`;
  throw new LabError(`The event ${event} cannot happen at ${atMs / 1000} s: it needs ${NEEDS[kind]}.`);
}

/** Sets the events going from now. The list that it returns grows as they, and the manager's reactions, happen. */
export function scheduleEvents(events: TimedEvent[], agenda: Agenda, fleet: Fleet, cache: Cache): EventRecord[] {
  const originMs = agenda.nowMs;
  const records: EventRecord[] = [];
  const record = (text: string): number => records.push({ atMs: rounded(agenda.nowMs - originMs), text });
  let ordered = false;
  if (cache instanceof Cluster) {
    cache.onRingChange = (members, keysMoved) => {
      if (!ordered) record(`the manager changes the ring to nodes ${members.join(", ") || "(none)"}`);
      records[records.length - 1].keysMoved = rounded(keysMoved);
    };
  }
  for (const event of events) {
    agenda.after(event.atMs, () => {
      if (event.kind === "restart") {
        record("the application restarts");
        return fleet.restartApplication();
      }
      const task = taskFor(cache as Cluster, event);
      record(cache.describe(task));
      ordered = true;
      cache.run(task);
      ordered = false;
    });
  }
  return records;
}

export function clusterFigures(cache: Cache): Pick<MeasureRow, "tiers" | "nodes"> {
  if (!(cache instanceof Cluster)) return {};
  const { options, usage, nodes } = cache;
  const sizes = { client: options.clientSize, proxy: options.proxySize, node: options.nodeSize };
  const tiers = (["client", "proxy", "node"] as const).filter((name) => sizes[name] > 0);
  return {
    tiers: tiers.map((name) => ({ name, ...usage.tiers[name] })),
    nodes: nodes.all.map(({ number, shard, up, wanted }) => ({
      name: nodeName(number) + (!up ? " (down)" : wanted ? "" : " (removed)"),
      keys: shard.size,
      commands: usage.commands[number] ?? 0,
    })),
  };
}
