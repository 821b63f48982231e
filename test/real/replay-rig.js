import seedrandom from "seedrandom";
import { replayForReal } from "#lab/sim/real/replay";
import { withServers } from "#lab/sim/real/servers";
import { STARTS } from "#lab/sim/scenario";
import { Arena } from "#lab/sim/search/arena";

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
  return lab.attempt((subject) => {
    const arena = new Arena(subject, scenario, { fuse: false });
    const { scheduler } = arena;
    return arena.complete(() => {
      const random = seedrandom.alea(String(seed));
      const witness = { scenario, start: STARTS[seed % STARTS.length], entropy: 0, schedule: [] };
      const state = arena.start(witness.start);
      while (scheduler.list(state) > 0 && !["settled", "stuck"].includes(scheduler.status)) {
        const listed = scheduler.moves.slice(0, scheduler.count);
        // Faults are always on offer, so an even draw would spend them all at the first steps.
        const ordinary = listed.filter(({ budget }) => budget < 0);
        const moves = ordinary.length > 0 && random() < 0.7 ? ordinary : listed;
        const move = moves[Math.floor(random() * moves.length)];
        if (!move.loop) witness.schedule.push(move.label);
        scheduler.advance(state, move);
      }
      return witness;
    });
  });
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
