import { resolveProgram } from "../api/programs.ts";
import { check } from "../index.ts";
import { harness } from "./harness.ts";
import { LEASE, median, ROOT, row, timed, whole } from "./timing.ts";

const HARNESS_SECONDS = 2;
const LAB_RUNS = 2_000_000;

/** The lab's time includes all its learning, and explaining the race if there is one. The harness is warmed first. */
export async function random(): Promise<void> {
  row(["Random, 2 readers and 2 writers", "Lab, runs/s", "fc.scheduler(), runs/s", "Ratio"], true);
  for (const [name, source] of [
    ["lease", ROOT + LEASE],
    ["delete-after", "delete-after"],
  ]) {
    const makeRuns = await harness((await resolveProgram(source)).strategy);
    const runs = Math.ceil((500 * HARNESS_SECONDS) / (await timed(() => makeRuns(500))).seconds);
    const peer = await median(() => timed(() => makeRuns(runs)));
    const options = { readers: 2, writers: 2, replicas: 0, search: "random", runs: LAB_RUNS } as const;
    const lab = await median(() => timed(() => check(source, options)));
    if (peer.output > 0 !== (lab.output.verdict === "race")) throw new Error(`The two disagree about ${name}.`);
    const [ours, theirs] = [lab.output.results[0].runs / lab.seconds, runs / peer.seconds];
    row([name, whole(ours), whole(theirs), `${whole(ours / theirs)}x`]);
  }
}
