import type { Program } from "../process/types.ts";
import { FORMAT } from "../result.ts";
import type { Params } from "../strategy.ts";
import { assumptionsOf } from "./assumptions.ts";
import type { Load } from "./load.ts";
import type { MeasureResult, MeasureRow } from "./result.ts";
import { type Progress, type RunOptions, simulate } from "./simulate.ts";

/** What one row runs. */
export interface Trial {
  program: Program;
  params: Params;
  load: Load;
  select?: RunOptions["select"];
  swept?: number | string;
}

/** An assumption that a sweep changes is stated for each of its values. */
function assumptionsOfAll(trials: Trial[], rows: MeasureRow[], sweep: string | undefined): string[] {
  const each = trials.map(({ load }, trial) => assumptionsOf(load, rows[trial]));
  const sentences = trials.flatMap(({ program, swept }, trial) =>
    each[trial].map((text) => {
      if (each.every((all) => all.includes(text))) return text;
      return `${swept === undefined ? `For ${program.name}` : `With ${sweep}=${swept}`}: ${text}`;
    }),
  );
  return [...new Set(sentences)];
}

/** `sweep` names the setting in which the trials of one strategy differ. */
export async function measure(trials: Trial[], sweep?: string, progress?: Progress): Promise<MeasureResult> {
  const rows: MeasureRow[] = [];
  for (const { program, params, load, select, swept } of trials) {
    const row = await simulate(program, params, load, {
      select,
      progress: (share) => progress?.((rows.length + share) / trials.length),
    });
    rows.push(swept === undefined ? row : { ...row, swept });
  }
  const [{ reads, writes, staleReads, hitRatio }] = rows;
  return {
    format: FORMAT,
    command: "measure",
    reads,
    writes,
    staleReads,
    hitRatio,
    durationMs: Math.max(...trials.map(({ load }) => load.durationMs)),
    ...(sweep !== undefined && { sweep }),
    rows,
    assumptions: assumptionsOfAll(trials, rows, sweep),
  };
}
