import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { casePath } from "./lab.js";

const NUMBERS = ["readers", "writers", "replicas", "processes", "fail", "evict", "crash"];
const options = Object.fromEntries([...NUMBERS, "check", "param"].map((name) => [name, { type: "string" }]));

function rowsOf(file) {
  const [, ...lines] = readFileSync(casePath(file), "utf8").trim().split("\n");
  return lines.map((line) => {
    const [strategy, flags, verdict] = line.split("\t");
    const { values } = parseArgs({ args: flags.split(" "), options });
    const numbers = NUMBERS.filter((name) => name in values).map((name) => [name, Number(values[name])]);
    const params = values.param === "fixed=true" ? { fixed: true } : {};
    return {
      strategy,
      flags,
      verdict,
      options: { replicas: 1, ...Object.fromEntries(numbers), checks: [values.check], params },
    };
  });
}

export const CASES = rowsOf("cases.tsv");

/** SPIN's verdicts on an independent model, and those of the restated bug reports. */
export const KNOWN_VERDICTS = [...rowsOf("verdicts.tsv"), ...CASES];
