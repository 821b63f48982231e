// Runs each *.test.js file under a folder in a process of its own. uvu exits 0 when a hook throws, when a test
// throws a string and when no test ran, so a file passes only if its closing counts say so.
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, sep } from "node:path";
import { parseArgs, stripVTControlCharacters } from "node:util";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { ignore: { type: "string", multiple: true, default: [] } },
});
const files = positionals.flatMap((folder) =>
  readdirSync(folder, { recursive: true })
    .filter((file) => file.endsWith(".test.js") && !values.ignore.includes(file.split(sep)[0]))
    .toSorted((a, b) => a.localeCompare(b))
    .map((file) => join(folder, file)),
);

let passed = 0;
let failed = 0;

async function run(file) {
  const started = performance.now();
  const { error, output } = await new Promise((resolve) => {
    execFile(process.execPath, [file], { maxBuffer: 2 ** 26, timeout: 1_800_000 }, (error, stdout, stderr) =>
      resolve({ error, output: stripVTControlCharacters(stdout + stderr) }),
    );
  });
  const count = (label) => Number(output.match(new RegExp(`^ +${label}: +(\\d+)$`, "m"))?.[1] ?? 0);
  const total = count("Total");
  const ok = !error && total > 0 && count("Passed") === total && count("Skipped") === 0;
  passed += count("Passed");
  if (!ok) failed += Math.max(1, total - count("Passed"));
  const took = `${Math.round((performance.now() - started) / 1000)} s`;
  console.log(ok ? `ok    ${file} (${total} in ${took})` : `FAIL  ${file} (${took})\n${output}`);
}

await Promise.all(
  Array.from({ length: availableParallelism() }, async () => {
    while (files.length > 0) await run(files.shift());
  }),
);
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed > 0 || passed === 0 ? 1 : 0;
