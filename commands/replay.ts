import { existsSync } from "node:fs";
import { pathOf } from "../api/paths.ts";
import { racingRows, readReplayable, type Replayer, replayRow } from "../api/replay.ts";
import { resultOf } from "../api/results.ts";
import { present } from "../sim/assert.ts";
import type { Program } from "../sim/process/types.ts";
import type { Row } from "../sim/result.ts";
import { optionsOf } from "./args.ts";
import { conclude } from "./conclude.ts";
import { warn } from "./exit.ts";
import type { Args } from "./flags.ts";
import { loadStrategy } from "./strategies.ts";

/** The project may have moved since, or the command be run in another of its folders. */
function savedStrategy({ strategy, repeat }: Row): string {
  const path = repeat && pathOf(repeat.strategy);
  return path !== undefined && existsSync(path) ? path : strategy;
}

export default function replay(args: Args): Promise<number> {
  return conclude(args, async ({ signal, show }) => {
    const [path] = args.files;
    const result = await readReplayable(path);
    const saved = racingRows(result);
    if (result.verdict === "inconclusive" && saved.length === 0) {
      await warn(`${path} holds no race, but its search did not finish. Search again.`);
      return { ...resultOf("replay", [], true), verdict: "inconclusive" };
    }
    if (saved.length === 0) await warn(`${path} holds no race.`);
    const names = saved.map((row) => (args.strategy as string | undefined) ?? savedStrategy(row));
    const options = { ...optionsOf(args), signal };
    const programs = new Map<string, Program>();
    for (const name of new Set(names)) programs.set(name, await loadStrategy(name));
    const programOf = (at: number): Program => present(programs.get(names[at]), "a program for each row");
    const rows: Row[] = [];

    async function replayAll(replayer?: Replayer, servers?: string): Promise<void> {
      for (const [at, row] of saved.entries()) {
        if (signal.aborted) break;
        show(`${at + 1}/${saved.length} ${names[at]} in ${row.scenario}`);
        rows.push({ ...(await replayRow(programOf(at), row, options, replayer)), servers });
      }
    }

    if (args.real && saved.length > 0) {
      const { replayForReal, replicasFor } = await import("../sim/real/replay.ts");
      const { withServers } = await import("../sim/real/servers.ts");
      const databases = saved.map((row, at) => programOf(at).strategy.database ?? row.settings.database ?? "mysql");
      await withServers(
        replicasFor(saved),
        (servers) => replayAll((lab, witness) => replayForReal(lab, servers, witness), servers.versions),
        databases,
      ).catch((error: unknown) => {
        // A terminal sends Ctrl-C to the servers too, so errors after it are expected.
        if (!signal.aborted) throw error;
      });
    } else await replayAll();
    return resultOf("replay", rows, !signal.aborted);
  });
}
