// Runs the code blocks of the Markdown pages. Each page has a new folder, in which its blocks run in order.
//
//   ```sh                 is run by bash; `sim` may report a race, and anything else must succeed
//   ```js                 is run by Node as a module
//   ```js file=NAME       is saved as NAME first; so is a block of any other language, which is not run
//   ```sh real            needs real servers, so `npm run test:real` runs it, after the blocks above it;
//                         so does any block that has the flag --real
//   ```text               is output
//   ```text excerpt       is output of the block before it, which must print these lines in this order
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { suite } from "uvu";
import * as assert from "uvu/assert";
import { CLI, execute, folder, ROOT } from "../commands/sim.js";

const FENCE = /^( *)```(\w+)(.*)\n([^]*?)^\1```$/gm;
const RUNNERS = { sh: "bash", js: process.execPath };
/** Commands that fetch, build, test or time the project. The other suites are those commands. */
const LEFT_OUT =
  /^(\w+=\S+ )*(git clone|cd cache-race-lab|(sudo )?apt-get|npm (ci|install|test|run (-s )?(build|test|bench|lint|typecheck|format))|node (test|bench)\/|\.ci\/)/;
const TIMEOUT_MS = 300_000;

/** A race and an unfinished search are answers. */
const SIM = `#!/bin/sh
"${process.execPath}" "${CLI}" "$@"
code=$?
case $code in 1 | 3) exit 0 ;; *) exit $code ;; esac
`;

export function blocksOf(markdown) {
  return [...markdown.matchAll(FENCE)].map(({ 0: whole, 1: indent, 2: language, 3: info, 4: body, index }) => ({
    language,
    line: markdown.slice(0, index).split("\n").length,
    real: /\breal\b/.test(info.replace(/file=\S+/, "")) || /\s--real\b/.test(body),
    file: /file=(\S+)/.exec(info)?.[1],
    code: body.replaceAll(new RegExp(`^${indent}`, "gm"), ""),
    excerpt: /^\s*```text excerpt\n([^]*?)```/.exec(markdown.slice(index + whole.length))?.[1],
  }));
}

const squeezed = (text) => text.replaceAll(/\s+/g, " ").trim();

function scriptOf(code) {
  const kept = (command) => (LEFT_OUT.test(command) ? "true" : command);
  // Under `set -e`, a failure to the left of && would go unnoticed.
  const lines = code.split("\n").map((line) => line.split(" && ").map(kept).join(" || exit; "));
  return `set -e -o pipefail\n${lines.join("\n")}`;
}

/** A project that has the lab, the lab's dev dependencies and the examples. */
export function projectFor(name) {
  const project = join(folder, name.replaceAll("/", "-"));
  const modules = join(project, "node_modules");
  mkdirSync(join(modules, ".bin"), { recursive: true });
  for (const entry of readdirSync(join(ROOT, "node_modules")).filter((it) => !it.startsWith(".")))
    symlinkSync(join(ROOT, "node_modules", entry), join(modules, entry));
  symlinkSync(ROOT, join(modules, "cache-race-lab"));
  for (const entry of ["examples", "strategies"]) symlinkSync(join(ROOT, entry), join(project, entry));
  writeFileSync(join(modules, ".bin/sim"), SIM, { mode: 0o755 });
  writeFileSync(join(project, "package.json"), JSON.stringify({ type: "module", scripts: { sim: "sim" } }));
  return project;
}

export async function runBlock(project, { language, line, file, code, excerpt = "" }) {
  const path = join(project, file ?? `line-${line}.${language}`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, language === "sh" ? scriptOf(code) : code);
  if (!RUNNERS[language]) return;
  const PATH = [join(project, "node_modules/.bin"), process.env.PATH].join(delimiter);
  const options = { cwd: project, env: { ...process.env, PATH }, timeout: TIMEOUT_MS };
  const outcome = await execute(RUNNERS[language], [path], options);
  assert.is(outcome.code, 0, `${code}\n${outcome.stdout.slice(-2000)}${outcome.stderr}`);
  let rest = squeezed(outcome.stdout);
  for (const quoted of excerpt.split("\n").map(squeezed)) {
    assert.ok(rest.includes(quoted), `"${quoted}" does not come next in:\n${outcome.stdout}`);
    rest = rest.slice(rest.indexOf(quoted) + quoted.length);
  }
}

/** Defines a test for each block that needs real servers, or else for each that does not. */
export function testPages({ real }) {
  const docs = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
  const test = suite("Docs");
  for (const page of ["README.md", "examples/README.md", ...docs.map((name) => `docs/${name}`)]) {
    const blocks = blocksOf(readFileSync(join(ROOT, page), "utf8")).filter((it) => it.file || RUNNERS[it.language]);
    const chosen = real ? blocks.slice(0, blocks.findLastIndex((it) => it.real) + 1) : blocks.filter((it) => !it.real);
    let project;
    for (const block of chosen) test(`${page}:${block.line}`, () => runBlock((project ??= projectFor(page)), block));
  }
  return test;
}
