import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { check, type Options } from "../index.ts";
import type { MeasureResult } from "../sim/load/result.ts";
import { flagOf } from "../sim/names.ts";
import type { Result } from "../sim/result.ts";
import { median, ROOT, row, seconds, timed, timeSim, timeSimWithMemory, whole } from "./timing.ts";

const BOUNDS = { lag: "500ms", dbLatency: "50ms", cacheLatency: "5ms" };
const ONE_EACH = { readers: 1, writers: 1 };
const CLUSTER = { topology: "cluster", nodes: 3, proxies: 2, replicas: 0 };

/** A small and a large input for each feature. */
const SEARCHES: [feature: string, strategy: string, options: object][] = [
  ["Every scenario", "delete-after", {}],
  ["Every scenario", "lease-binlog", {}],
  ["Exhaustive", "versioned", { readers: 2, writers: 2 }],
  ["Exhaustive", "versioned", { readers: 4, writers: 3, search: "exhaustive" }],
  ["Random", "versioned", { readers: 2, writers: 2, search: "random" }],
  ["Random", "versioned", { readers: 8, writers: 6, keys: 2, search: "random" }],
  ["Faults", "lease-binlog", { ...ONE_EACH, fail: 1, evict: 1, crash: 1 }],
  ["Faults", "lease-binlog", { readers: 2, writers: 2, replicas: 0, fail: 1, search: "exhaustive" }],
  ["Transactions", "test/cases/evict-before-commit.mjs", ONE_EACH],
  ["Transactions", "test/cases/evict-before-commit.mjs", { readers: 3, writers: 3, params: { fixed: true } }],
  ["Shared processes", "lease", { ...ONE_EACH, processes: 1, replicas: 0 }],
  ["Shared processes", "lease", { readers: 2, writers: 2, processes: 2, replicas: 0 }],
  ["Cache library", "examples/cache-manager.mjs", { ...ONE_EACH, replicas: 0 }],
  ["Cache library", "examples/bentocache.mjs", { readers: 2, writers: 1, replicas: 0 }],
  ["Bounds", "double-delete-async", { ...ONE_EACH, ...BOUNDS }],
  ["Bounds", "double-delete-async", { readers: 2, writers: 2, ...BOUNDS, pause: "70ms" }],
  ["Large and racy", "lease", { readers: 7, writers: 5, fail: 1 }],
  ["Cluster", "lease", { ...ONE_EACH, ...CLUSTER, nodeDown: 1, search: "exhaustive" }],
  ["Cluster", "lease", { readers: 2, writers: 2, ...CLUSTER, nodeDown: 1 }],
];

function flagsOf(options: object): string {
  const flags = Object.entries(options).flatMap(([name, value]) =>
    name === "params" ? Object.entries(value).map((pair) => `--param ${pair.join("=")}`) : `${flagOf(name)} ${value}`,
  );
  return flags.join(" ");
}

export async function searches(): Promise<void> {
  row(["Feature", "`sim run --strategy`", "Verdict", "CLI", "API"], true);
  for (const [feature, strategy, options] of SEARCHES) {
    const line = `${strategy} ${flagsOf(options)}`.trim();
    const cli = await timeSim(`run --strategy ${line} --json`);
    const source = strategy.includes("/") ? ROOT + strategy : strategy;
    const api = await median(() => timed(() => check(source, options as Options)));
    const { verdict } = JSON.parse(cli.output) as Result;
    if (verdict !== api.output.verdict) throw new Error(`The CLI and the API disagree about ${line}.`);
    row([feature, `\`${line}\``, verdict, seconds(cli.seconds), seconds(api.seconds)]);
  }
}

export async function commands(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "cache-race-lab-"));
  const show = async (line: string, note: (took: number) => string = () => ""): Promise<number> => {
    const took = (await timeSim(line)).seconds;
    row([`\`sim ${line.replaceAll(`${folder}/`, "")}\``, seconds(took), note(took)]);
    return took;
  };
  row(["Command", "Time", ""], true);
  try {
    await show("--help");
    await show("run --strategy delete-after");
    await show(`run --strategy delete-after --html ${folder}/race.html`);
    const tune = "tune --strategy double-delete --find delay";
    const usual = await show(`${tune} ${flagsOf(BOUNDS)}`);
    await show(
      `${tune} --lag 500s --db-latency 50s --cache-latency 5s`,
      (took) => `${(took / usual).toFixed(1)}x the row above`,
    );
    const compared = await timeSim("compare --json");
    row(["`sim compare`", seconds(compared.seconds), ""]);
    writeFileSync(`${folder}/all.json`, compared.output);
    await show(`report ${folder}/all.json --html ${folder}/all.html`);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function jobs(): Promise<void> {
  row(["Command", "`--jobs 1`", "`--jobs 2`", "Ratio"], true);
  for (const line of ["compare"]) {
    const [one, two] = [(await timeSim(`${line} --jobs 1`)).seconds, (await timeSim(`${line} --jobs 2`)).seconds];
    row([`\`sim ${line}\``, seconds(one), seconds(two), `${(one / two).toFixed(2)}x`]);
  }
}

export async function measure(): Promise<void> {
  row(["`sim measure --strategy`", "Requests", "Time", "Requests/s", "Memory"], true);
  const traffic = "--reads 4500 --writes 500 --keys 1000";
  for (const flags of [
    "delete-after --duration 5m",
    `delete-after ${traffic} --duration 1m`,
    `delete-after ${traffic} --duration 5m`,
    `lease ${traffic} --duration 1m`,
    `lease-binlog ${traffic} --duration 1m`,
    `delete-after ${traffic} --duration 1m --topology cluster`,
  ]) {
    const took = await timeSimWithMemory(`measure --strategy ${flags} --json`);
    const { reads, writes } = JSON.parse(took.output) as MeasureResult;
    const requests = reads + writes;
    row([
      `\`${flags}\``,
      whole(requests),
      seconds(took.seconds),
      whole(requests / took.seconds),
      `${took.megabytes} MB`,
    ]);
  }
}
