import seedrandom from "seedrandom";
import { replayForReal } from "#lab/sim/real/replay";
import { withServers } from "#lab/sim/real/servers";
import { Model } from "#lab/sim/model/model";
import { entriesOf } from "#lab/sim/model/schedule";
import { synchronously } from "#lab/sim/process/turn";
import { STARTS } from "#lab/sim/scenario";
import { enabledMoves } from "#lab/sim/world/enabled";
import { applyMove } from "#lab/sim/world/next";

/** Servers that all the tests of one file share. */
export function sharedServers(test, replicas, databases) {
  return new Promise((resolve, reject) => {
    const ended = withServers(
      replicas,
      (servers) => {
        resolve(servers);
        return new Promise((release) => test.after(() => (release(), ended)));
      },
      databases,
    ).catch(reject);
  });
}

/** A schedule of moves drawn at random, faults included, that runs until the system has settled. */
export function randomWitness(lab, scenario, seed) {
  return lab.attempt(({ system }) =>
    synchronously(() => {
      const model = new Model(system, scenario, { fuse: false });
      const random = seedrandom.alea(String(seed));
      const witness = { scenario, start: STARTS[seed % STARTS.length], entropy: 0, schedule: [] };
      const state = model.start(witness.start);
      for (;;) {
        const { status, moves: listed } = enabledMoves(model.world, state);
        if (status === "settled" || status === "stuck" || listed.length === 0) return witness;
        // Faults are always on offer, so an even draw would spend them all at the first steps.
        const ordinary = listed.filter(({ budget }) => budget < 0);
        const moves = ordinary.length > 0 && random() < 0.7 ? ordinary : listed;
        const move = moves[Math.floor(random() * moves.length)];
        witness.schedule.push(...entriesOf(move));
        applyMove(model.world, state, move);
      }
    }),
  );
}

/** Runs that many random schedules on the real servers, and gives their entries and their races. */
export async function sampleForReal(lab, servers, scenario, count, firstSeed = 0) {
  const found = { entries: [], races: [] };
  for (let seed = firstSeed; seed < firstSeed + count; seed++) {
    const witness = await randomWitness(lab, scenario, seed);
    found.entries.push(...witness.schedule);
    found.races.push(...(await replayForReal(lab, servers, witness)));
  }
  return found;
}

export const FULL = process.env.CONFORMANCE === "full";
