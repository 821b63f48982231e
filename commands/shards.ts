/** Splits a job between machines, and merges what they saved. */
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Job } from "../api/job.ts";
import { pathOf } from "../api/programs.ts";
import { assemble, inOrder, resultOf } from "../api/results.ts";
import { invalid } from "../api/values.ts";
import type { Harvest } from "../api/work.ts";
import { LabError } from "../sim/errors.ts";
import type { Result } from "../sim/result.ts";
import { VERSION } from "./version.ts";

export interface Shard {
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

/** Shards belong together only if they had the same tasks, the same strategy files and the same version of the lab. */
function identify(job: Job): string {
  const files = job.entrants.flatMap(({ name }) => pathOf(name) ?? []).map((path) => readFileSync(path, "utf8"));
  return createHash("sha256")
    .update(JSON.stringify([VERSION, job, files]))
    .digest("hex")
    .slice(0, 16);
}

/** Batches stay rows of their own here, so that a merge combines them in the same order as an unsharded run. */
export function shardResult(whole: Job, shard: Shard, harvests: Harvest[], complete: boolean): Result {
  const rows = inOrder(harvests);
  return {
    ...assemble(whole.command, harvests, complete),
    results: rows.map(({ row }) => row),
    shard: { ...shard, job: identify(whole), positions: rows.map(({ position }) => position) },
  };
}

export interface SavedFile {
  path: string;
  result: Result;
}

function mergeShards(files: SavedFile[]): { result: Result; missing: string[] } {
  const [first] = files;
  const { job, count } = first.result.shard!;
  const paths = new Map<number, string>();
  const harvests = files.map(({ path, result: { shard, results, costs = {} } }): Harvest => {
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
  return {
    result: assemble(first.result.command, harvests, complete),
    missing: missing.map((index) => `${index}/${count}`),
  };
}

/** The shards of one run become that run's result. Whole results are put one after another. */
export function merge(files: SavedFile[]): { result: Result; missing: string[] } {
  const shards = files.filter(({ result }) => result.shard);
  const merged = shards.length > 0 ? mergeShards(shards) : undefined;
  const wholes = files.flatMap((file) => (!file.result.shard ? file.result : file === shards[0] ? merged!.result : []));
  const command = wholes.every((whole) => whole.command === wholes[0].command) ? wholes[0].command : "run";
  const rows = wholes.flatMap(({ results }) => results);
  const costs = wholes.flatMap((whole) => Object.entries(whole.costs ?? {}));
  const result = resultOf(command, rows, !wholes.some(({ interrupted }) => interrupted));
  return {
    result: { ...result, ...(wholes.some((whole) => whole.costs) && { costs: Object.fromEntries(costs) }) },
    missing: merged?.missing ?? [],
  };
}
