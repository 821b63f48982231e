import { brief } from "../explain/phrases.ts";
import type { Lab } from "../lab.ts";
import { readable } from "../redis/answer.ts";
import type { Race, Row, Witness } from "../result.ts";
import { rowIds } from "../scenario.ts";
import { slotsOf } from "../slots.ts";
import { runForReal } from "./run.ts";
import { record } from "./recording.ts";
import { cannotReplay } from "./instruction.ts";
import type { Servers } from "./servers.ts";

/** Repeats a race on the real servers, and reads its harm from them. */
async function reproduce(lab: Lab, servers: Servers, race: Race): Promise<Race> {
  const { witness, check, cause } = race;
  const { scenario } = witness;
  const recording = await record(lab, witness, check);
  const { program, violation } = recording;
  const { cache, rows, ends } = await runForReal(servers, recording, `${program.name}'s ${cause} race (${check})`);
  const ids = rowIds(scenario);
  const { read: judged = 0, call, probe, stuck, error } = violation!;
  const id = ids[judged];
  const [primary, ...replicas] = rows.map((values) => values[ids.indexOf(id)]);
  const home = slotsOf(scenario, false).find(({ clients }) =>
    clients.flat().some(({ index }) => index === call?.index),
  );
  const read =
    probe === undefined
      ? ends.find(({ process, request }) => process === home?.name && request === call!.number)
      : ends.at(-1);
  const returned = read && !stuck && error === undefined ? read.value : undefined;
  const entries = cache.map(({ key, value }) => ({ key: readable(key), value: brief(value) }));
  return { ...race, real: { id, returned, primary, replicas, cache: entries } };
}

/** As `Lab.replay`, with the schedule also run on the real servers, whether or not it still gives a race. */
export async function replayForReal(lab: Lab, servers: Servers, witness: Witness): Promise<Race[]> {
  const races: Race[] = [];
  for (const race of await lab.replay(witness)) races.push(await reproduce(lab, servers, race));
  if (races.length === 0) {
    const recording = await record(lab, witness, "converges");
    await runForReal(servers, recording, `a schedule that ${recording.program.name} passes`);
  }
  return races;
}

/** How many replicas the races of these rows need. It refuses a row that no real server could stand for. */
export function replicasFor(rows: Row[]): number {
  const kind = rows.map(({ settings }) => settings.topology.kind).find((it) => it !== "single");
  if (kind) cannotReplay(`The ${kind} topology`, "its cache is the lab's own design, and only one Redis is real");
  return Math.max(...rows.flatMap(({ races }) => races.map(({ witness }) => witness.scenario.replicas)));
}
