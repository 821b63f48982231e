/** Whole applications, and the costs that a real server has: one process, timers and many operations. */
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Result } from "../sim/result.ts";
import { ROOT, row, seconds, timeProcess, timeSimWithMemory } from "./timing.ts";

const SHOP = "test/apps/shop";

/** Something else that was timed in the same run. */
type Baseline = [name: string, seconds: number];

async function show(label: string, flags: string, ...baselines: Baseline[]): Promise<number> {
  const took = await timeSimWithMemory(`run --strategy ${flags} --json`);
  const ratios = baselines.map(([name, other]) => `${(took.seconds / other).toFixed(2)}x ${name}`);
  const { verdict } = JSON.parse(took.output) as Result;
  row([label, verdict, seconds(took.seconds), `${took.megabytes} MB`, ratios.join(", ")]);
  return took.seconds;
}

/** Each table has a cached read and a write. One that `counts` its requests, and reads the count, keeps state in memory. */
function applicationOf(tables: number, counts: boolean): string {
  return `const names = Array.from({ length: ${tables} }, (_, at) => "t" + at);
    const each = (prefix, make) => Object.fromEntries(names.map((name) => [prefix + name, make(name)]));
    export default {
      schema: names.map((it) => \`CREATE TABLE \${it} (id INT PRIMARY KEY, name TEXT); INSERT INTO \${it} VALUES (1, '');\`).join(""),
      async create() {
        const redis = new (await import("ioredis")).Redis("redis://cache");
        const db = (await import("mysql2/promise")).createPool("mysql://app@primary/app");
        let requests = 0;
        return {
          reads: each("read_", (name) => async () => {
            ${counts ? "if (++requests > 1e6) throw new Error('Too many requests');" : ""}
            const hit = await redis.get(name);
            if (hit !== null) return JSON.parse(hit);
            const [rows] = await db.query(\`SELECT * FROM \${name} WHERE id = 1\`);
            await redis.set(name, JSON.stringify(rows), "EX", 60);
            return rows;
          }),
          writes: each("write_", (name) => async (n) => {
            await db.query(\`UPDATE \${name} SET name = ? WHERE id = 1\`, ["Name " + n]);
            await redis.del(name);
          }),
        };
      },
    };`;
}

async function largeApplications(spin: Baseline): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "cache-race-lab-"));
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  try {
    for (const counts of [false, true]) {
      const smallest: Baseline[] = [];
      for (const tables of counts ? [3, 30] : [3, 30, 100]) {
        const file = join(folder, `${tables}-${counts}.mjs`);
        writeFileSync(file, applicationOf(tables, counts));
        const label = `${tables} tables, ${counts ? "with state in memory" : "stateless"}`;
        const took = await show(label, `${file} --scenario in-turn --scenario overlap`, ...smallest, spin);
        smallest[0] ??= ["3 tables", took];
      }
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** It needs `spin`, `gcc`, `redis-server` and `mariadbd`. */
export async function applications(): Promise<void> {
  const spin: Baseline = ["SPIN 5+4", (await timeProcess("bench/spin/time-lease", ["5", "4"])).seconds];
  const real = await timeProcess(process.execPath, ["test/real/on-real-servers.mjs", `${SHOP}/fixed.mjs`, "2"]);
  console.log(`\nSPIN 5+4 took ${seconds(spin[1])}, and the shop on real servers ${seconds(real.seconds)}.`);
  row(["Application", "Verdict", "Time", "Memory", "Ratio"], true);
  const together = "--readers 2 --writers 2 --processes 1 --replicas 0";
  await show("The lease, 2 + 2 in one process", `lease ${together} --search exhaustive`, spin);
  await show("A shared load, 2 + 2 in one process", `test/cases/joined-load.mjs ${together}`, spin);
  const busy = "test/traps/metrics-interval.mjs --scenario busy";
  await show("An idle interval", busy, ["without", await show("The same without it", `${busy} --param every=0`)]);
  await show("An interval with a branch, whose ticks are searched", "bench/branching-interval.mjs --scenario busy");
  await show("The fixed shop, `in-turn`", `${SHOP}/fixed.mjs --scenario in-turn`, ["real servers", real.seconds]);
  await show("The fixed shop, `--max-stale 2m`", `${SHOP}/fixed.mjs --max-stale 2m`);
  await show("The fixed shop, `--max-stale 20s`", `${SHOP}/fixed.mjs --max-stale 20s`);
  await show("The broken shop, `--max-stale 2m`", `${SHOP}/broken.mjs --max-stale 2m`);
  await show("The Express blog, `--max-stale 2m`", "examples/express/strategy.mjs --max-stale 2m");
  await show("The NestJS example, `in-turn`", "examples/nestjs/strategy.ts --scenario in-turn");
  await show("`delete-after` on PostgreSQL", "delete-after --database postgres");
  await largeApplications(spin);
}
