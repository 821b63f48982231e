/** Splits a job between machines, and merges what they saved. */
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Job } from "../api/job.ts";
import { assemble, inOrder, resultOf } from "../api/results.ts";
import { nameOf } from "../api/scope.ts";
import { invalid } from "../api/values.ts";
import type { WorkDone } from "../api/work.ts";
import { distinct, groupBy } from "../reports/wording/phrases.ts";
import { rowKey } from "../reports/wording/summary.ts";
import { present } from "../sim/assert.ts";
import { LabError } from "../sim/errors.ts";
import type { Program } from "../sim/process/types.ts";
import { type Result, type Row, type RowName, worstVerdict } from "../sim/result.ts";
import { VERSION } from "./version.ts";

interface Shard {
  /** From 1. */
  index: number;
  count: number;
}

const MAX_SHARDS = 1000;

export function parseShard(text: string): Shard {
  const [index, count] = (/^\s*(\d+)\s*\/\s*(\d+)\s*$/.exec(text) ?? []).slice(1).map(Number);
  if (index >= 1 && index <= count && count <= MAX_SHARDS) return { index, count };
  throw invalid("--shard", `I/N, with I from 1 to N and N at most ${MAX_SHARDS}`, text);
}

/** Tasks are dealt out in turn, so that every shard gets some of the large ones. */
export function shareOf(job: Job, { index, count }: Shard): Job {
  return { ...job, tasks: job.tasks.filter(({ position }) => position % count === index - 1) };
}

/** Shards belong together only if they had the same tasks, the same code and schema, and the same version of the lab. */
export function identify(job: Job, programs: Program[]): string {
  const files = programs.flatMap(({ sources = [], schema = [] }) => [
    ...sources.map((path) => readFileSync(path, "utf8")).toSorted(),
    ...schema.map(({ sql }) => sql),
  ]);
  return createHash("sha256")
    .update(JSON.stringify([VERSION, job, files]))
    .digest("hex")
    .slice(0, 16);
}

/** Batches stay rows of their own here, so that a merge combines them in the same order as an unsharded run. */
export function shardResult(whole: Job, shard: Shard & { job: string }, parts: WorkDone[], complete: boolean): Result {
  const rows = inOrder(parts);
  return {
    ...assemble(whole.command, parts, complete),
    results: rows.map(({ row }) => row),
    shard: { ...shard, positions: rows.map(({ position }) => position) },
  };
}

/** The rows of a job that were not reached. A task that was `finished` without a row is one that the strategy cannot run. */
export function notRun(whole: Job, finished: Job | undefined, rows: Row[]): RowName[] {
  const namesIn = ({ tasks, strategies }: Job): RowName[] =>
    tasks.map(({ strategyIndex, target }) => ({ strategy: strategies[strategyIndex].name, scenario: nameOf(target) }));
  const reached = new Set([...rows, ...(finished ? namesIn(finished) : [])].map(rowKey));
  return groupBy(namesIn(whole), rowKey).flatMap(([key, [name]]) => (reached.has(key) ? [] : name));
}

export interface SavedFile {
  path: string;
  result: Result;
}

function mergeShards(files: SavedFile[]): Result {
  const [first] = files;
  const { job, count } = present(first.result.shard, "a shard in each file that is merged as one");
  const paths = new Map<number, string>();
  const parts = files.map(({ path, result: { shard, results, costs = {} } }): WorkDone => {
    if (shard?.job !== job || shard.count !== count) {
      const likely = "the flags, the strategy file or the lab's version differed";
      throw new LabError(`${path} is not a shard of the same run as ${first.path}: ${likely}.`);
    }
    const { index, positions } = shard;
    if (index < 1 || index > count || count > MAX_SHARDS || positions.length !== results.length) {
      throw new LabError(`${path} is not a valid result: its rows do not match its shard.`);
    }
    if (paths.has(index)) throw new LabError(`${paths.get(index)} and ${path} are both shard ${index}/${count}.`);
    paths.set(index, path);
    return { rows: results.map((row, at) => ({ position: positions[at], row })), costs };
  });
  const missing = Array.from({ length: count }, (_, at) => at + 1).filter((index) => !paths.has(index));
  const complete = missing.length === 0 && !files.some(({ result }) => result.interrupted);
  const lacking = files.map(({ result }) => new Set(result.notRun?.map(rowKey)));
  return {
    ...assemble(first.result.command, parts, complete),
    descriptions: first.result.descriptions,
    missingShards: missing.map((index) => `${index}/${count}`),
    notRun: first.result.notRun?.filter((name) => lacking.every((keys) => keys.has(rowKey(name)))),
  };
}

/** The shards of one run become that run's result. Whole results are put one after another, and no row comes twice. */
export function merge(files: SavedFile[]): { result: Result; repeats: number } {
  const shards = files.filter(({ result }) => result.shard);
  const wholes = files.flatMap((file) =>
    !file.result.shard ? file.result : file === shards[0] ? mergeShards(shards) : [],
  );
  const command = wholes.every((whole) => whole.command === wholes[0].command) ? wholes[0].command : "run";
  const given = wholes.flatMap(({ results }) => results);
  const rows = groupBy(given, (row) => JSON.stringify({ ...row, ms: 0 })).map(([, [row]]) => row);
  const united = <T>(records: (Record<string, T> | undefined)[]): Record<string, T> | undefined =>
    records.some(Boolean) ? Object.fromEntries(records.flatMap((it) => Object.entries(it ?? {}))) : undefined;
  const [costs, descriptions] = [united(wholes.map((it) => it.costs)), united(wholes.map((it) => it.descriptions))];
  const missingShards = distinct(wholes.flatMap((whole) => whole.missingShards ?? []));
  const partial = wholes.filter(({ interrupted }) => interrupted);
  const result: Result = {
    ...resultOf(command, rows, partial.length === 0),
    verdict: worstVerdict(wholes),
    ...(costs && { costs }),
    ...(descriptions && { descriptions }),
    ...(missingShards.length > 0 && { missingShards }),
    ...(partial.length > 0 && partial.every((it) => it.notRun) && { notRun: partial.flatMap((it) => it.notRun ?? []) }),
  };
  return { result, repeats: given.length - rows.length };
}
