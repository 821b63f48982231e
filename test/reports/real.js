// Real results, from the command line.
import { spawnSync } from "node:child_process";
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

export const smallComparison = () => sim("compare --strategy delete-after --strategy lease");
