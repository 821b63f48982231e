import { rejects } from "node:assert";
import * as assert from "uvu/assert";
import { blocksOf, projectFor, runBlock, testPages } from "./pages.js";

const test = testPages({ real: false });
const fenced = (info, code) => `\`\`\`${info}\n${code}\n\`\`\`\n`;

test("A block fails on an error or a throw, and not on a race", async () => {
  const project = projectFor("samples");
  const run = (info, code) => runBlock(project, blocksOf(fenced(info, code))[0]);
  await run("json file=scenario.json", '{ "clients": [["write"]] }');
  await run("sh", "npm ci && sim run --strategy ttl-only --scenario scenario.json");
  await rejects(run("sh", "sim run --strategy absent && true\ntrue"), /absent/);
  await rejects(run("sh", "false | cat\ntrue"));
  await rejects(run("js", 'throw new Error("boom");'), /boom/);
});

test("A block fails unless it prints its excerpt", async () => {
  const project = projectFor("excerpts");
  const run = (text) =>
    runBlock(project, blocksOf(`${fenced("sh", "echo a b c")}\n${fenced("text excerpt", text)}`)[0]);
  await run("a   b\nc");
  await rejects(run("c\na"), /"a" does not come next/);
});

test("Blocks are found in lists too, with the words on their fences", () => {
  const page = `1. Do\n${fenced("sh real", "a").replaceAll(/^(?=.)/gm, "   ")}\n${fenced("js file=real.mjs", "b")}`;
  assert.equal(blocksOf(page), [
    { language: "sh", line: 2, real: true, file: undefined, code: "a\n", excerpt: undefined },
    { language: "js", line: 6, real: false, file: "real.mjs", code: "b\n", excerpt: undefined },
  ]);
});

test.run();
