import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../", import.meta.url));
export const LEASE = "test/cases/lease.mjs";

export interface Timed {
  seconds: number;
  output: string;
}

/** Short commands are repeated, within this time, and the median counts. */
const REPEAT_SECONDS = 3;
const MAX_REPEATS = 5;

export async function median<T extends { seconds: number }>(measure: () => T | Promise<T>): Promise<T> {
  const results = [await measure()];
  const repeats = Math.min(MAX_REPEATS, 1 + 2 * Math.floor(REPEAT_SECONDS / results[0].seconds));
  while (results.length < repeats) results.push(await measure());
  return results.toSorted((a, b) => a.seconds - b.seconds)[repeats >> 1];
}

export async function timed<T>(work: () => T | Promise<T>): Promise<{ seconds: number; output: T }> {
  const startMs = performance.now();
  const output = await work();
  return { seconds: (performance.now() - startMs) / 1000, output };
}

/** A whole process, from its start to its exit. Exit code 1 is a race. */
export function timeProcess(program: string, args: string[]): Promise<Timed> {
  return median(() =>
    timed(() => {
      const { status, stdout, stderr, error } = spawnSync(program, args, {
        cwd: ROOT,
        encoding: "utf8",
        maxBuffer: 2 ** 28,
      });
      if (status !== 0 && (status !== 1 || stdout === "")) throw error ?? new Error(`${args.join(" ")}: ${stderr}`);
      return stdout;
    }),
  );
}

export function timeSim(line: string, nodeFlags: string[] = []): Promise<Timed> {
  return timeProcess(process.execPath, [...nodeFlags, "dist/cli.js", ...line.split(" ")]);
}

/** The same, with the most memory that the process held. */
export async function timeSimWithMemory(line: string): Promise<Timed & { megabytes: number }> {
  const hook = "process.on('exit', () => console.log(process.resourceUsage().maxRSS))";
  const { seconds, output } = await timeSim(line, ["--import", `data:text/javascript,${hook}`]);
  const cut = output.trimEnd().lastIndexOf("\n");
  return { seconds, output: output.slice(0, cut), megabytes: Math.round(Number(output.slice(cut)) / 1024) };
}

export const seconds = (value: number): string => `${value.toFixed(value < 10 ? 2 : 1)} s`;
export const whole = (value: number): string => Math.round(value).toLocaleString("en");

/** Prints a row of a Markdown table, and under a heading its rule. */
export function row(cells: string[], heading = false): void {
  if (heading) console.log();
  console.log(`| ${cells.join(" | ")} |`);
  if (heading) console.log(`|${" --- |".repeat(cells.length)}`);
}
