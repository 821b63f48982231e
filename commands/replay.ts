import { readRacingRows, replayRow } from "../api/replay.ts";
import { resultOf } from "../api/results.ts";
import type { Program } from "../sim/process/types.ts";
import type { Row } from "../sim/result.ts";
import { optionsOf } from "./args.ts";
import { conclude } from "./conclude.ts";
import { warn } from "./exit.ts";
import type { Args } from "./flags.ts";
import { loadStrategy } from "./strategies.ts";

export default function replay(args: Args): Promise<number> {
  return conclude(args, async ({ signal, show }) => {
    const [path] = args.files;
    const saved = await readRacingRows(path);
    if (saved.length === 0) await warn(`${path} holds no race.`);
    const programs = new Map<string, Program>();
    const rows: Row[] = [];
    for (const row of saved) {
      if (signal.aborted) break;
      const name = (args.strategy as string | undefined) ?? row.strategy;
      show(`${rows.length + 1}/${saved.length} ${name} in ${row.scenario}`);
      if (!programs.has(name)) programs.set(name, await loadStrategy(name));
      rows.push(await replayRow(programs.get(name)!, row, optionsOf(args)));
    }
    return resultOf("replay", rows, rows.length === saved.length);
  });
}
