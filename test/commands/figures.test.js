// In these pages, a ```text block right after a command is an excerpt of its output.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { ROOT, sim } from "./sim.js";

const squeezed = (text) => text.replaceAll(/\\?\s+/g, " ").trim();

for (const page of ["measure", "topologies", "advice"]) {
  const markdown = readFileSync(join(ROOT, `docs/${page}.md`), "utf8");
  const excerpts = [...markdown.matchAll(/```sh\nsim ([^`]+)```\n\n```text\n([^`]+)```/g)];

  test(`every excerpt in ${page}.md has its command`, () => {
    assert.is(excerpts.length, markdown.match(/```text/g).length);
  });

  for (const [, command, excerpt] of excerpts) {
    test(`${page}.md quotes sim ${squeezed(command)}`, async () => {
      const { stdout, stderr } = await sim(squeezed(command));
      let rest = squeezed(stdout);
      for (const line of excerpt.split("\n").map(squeezed)) {
        assert.ok(rest.includes(line), `"${line}" is not next in:\n${stdout}${stderr}`);
        rest = rest.slice(rest.indexOf(line) + line.length);
      }
    });
  }
}

test.run();
