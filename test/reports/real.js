// Real results, from the command line.
import { spawnSync } from "node:child_process";
import { relative } from "node:path";
import { fileURLToPath } from "node:url";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

const results = new Map();

/** The saved result of a command whose arguments have no spaces. Each command runs once. */
export function sim(command) {
  if (!results.has(command)) {
    const args = [CLI, ...command.split(" "), "--json"];
    const { stdout, stderr } = spawnSync(process.execPath, args, { encoding: "utf8", maxBuffer: 2 ** 28 });
    if (!stdout) throw new Error(`sim ${command} printed no result: ${stderr}`);
    results.set(command, JSON.parse(stdout));
  }
  return results.get(command);
}

const FEW = ["one-writer", "read-write", "replica", "cache-failure"].map((name) => `--scenario ${name}`).join(" ");

export const smallComparison = () => sim(`compare --strategy delete-after --strategy lease ${FEW}`);

export const severalCauses = () => sim(`run --strategy delete-after ${FEW} --no-repairs`);

export const retries = () =>
  sim(
    `run --strategy ${relative(".", fileURLToPath(new URL("stubborn.mjs", import.meta.url)))} --readers 0 --writers 1 --fail 2 --check converges --no-repairs`,
  );

export const clusterRace = () =>
  sim(
    "run --strategy delete-after --topology cluster --readers 0 --writers 1 --replicas 0 --node-remove 1 --node-add 1",
  );

export const tuning = () =>
  sim(
    "tune --strategy double-delete --find delay --readers 1 --writers 1 --lag 500ms --db-latency 50ms --cache-latency 5ms",
  );
