import { present } from "../assert.ts";
import { differenceOf, matches, shapeDifference, shown, THROWS } from "../checks/answers.ts";
import { brief } from "../explain/phrases.ts";
import type { Lab } from "../lab.ts";
import { readable } from "../redis/answer.ts";
import type { Race, RealOutcome, Row, Witness } from "../result.ts";
import { requestText, rowIds } from "../scenario.ts";
import { slotsOf } from "../slots.ts";
import type { Violation } from "../violation.ts";
import { cannotReplay } from "./instruction.ts";
import { record, type Recording } from "./recording.ts";
import { type Outcome, type RealEnding, runForReal } from "./run.ts";
import type { Servers } from "./servers.ts";

/** How the request or probe that breaks the check ended, if it gave an answer. */
function faultyEnding({ scenario }: Recording, { call, probe, stuck }: Violation, endings: RealEnding[]) {
  const home = slotsOf(scenario, false).find(({ clients }) =>
    clients.flat().some(({ index }) => index === call?.index),
  );
  const ending = probe
    ? endings.at(-1)
    : endings.find(({ process, request }) => process === home?.name && request === call?.number);
  return ending?.kind === "end" && !stuck ? ending : undefined;
}

/** What the real servers held at the end of the race, and what the faulty read returned from them. */
function realOutcomeOf(recording: Recording, { cache, rows, endings, uncached }: Outcome): RealOutcome {
  const { scenario, read } = recording;
  const violation = present(recording.violation, "a violation behind each race");
  const ending = faultyEnding(recording, violation, endings);
  const entries = cache.map(({ key, value }) => ({ key: readable(key), value: brief(value) }));
  if (rows.length > 0) {
    const at = violation.read ?? 0;
    const [primary, ...replicas] = rows.map((values) => values[at]);
    return { id: rowIds(scenario)[at], returned: ending?.value, primary, replicas, cache: entries };
  }
  if (!read || !uncached) return { primary: null, replicas: [], cache: entries };
  const [right, shape] = uncached.kind === "end" ? [uncached.value, uncached.shape] : [THROWS, undefined];
  // The model's right answer marks the fields that vary from one uncached read to the next.
  const { expected = right } = violation;
  const field = ending && differenceOf(ending.value, matches(right, expected) ? expected : right);
  const difference = violation.shapes ? ending && shapeDifference(ending.shape ?? {}, shape ?? {}, right) : field;
  const answers = { read: requestText(read), returned: ending?.value, primary: shown(right) };
  return { ...answers, ...(difference && { difference }), replicas: [], cache: entries };
}

async function reproduce(lab: Lab, servers: Servers, race: Race): Promise<Race> {
  const { witness, check, cause } = race;
  const recording = await record(lab, witness, check);
  const outcome = await runForReal(servers, recording, `${recording.program.name}'s ${cause} race (${check})`);
  return { ...race, real: realOutcomeOf(recording, outcome) };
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
