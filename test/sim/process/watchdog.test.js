import { spawnSync } from "node:child_process";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { project, returning } from "./project.js";

const COMMAND = `
  import { loadProgram } from "#lab/sim/process/load";
  import { guardAgainstEndlessLoops } from "#lab/sim/process/watchdog";
  import { runRead } from "./drive.js";
  guardAgainstEndlessLoops(300);
  const { value } = await runRead(await loadProgram(process.argv[1]));
  for (const end = Date.now() + Number(value); Date.now() < end; );
  console.log("done");`;

const run = (files) =>
  spawnSync(process.execPath, ["--input-type=module", "-e", COMMAND, project(files)], {
    cwd: import.meta.dirname,
    encoding: "utf8",
    timeout: 30_000,
  });

test("an endless loop ends the process with exit code 2 and the user's line", () => {
  const loops = [
    `\nexport default ${returning("{ while (true); }")}`,
    `\nexport default ${returning("{ while (true) await null; }")}`,
    "\nfor (;;);",
  ];
  for (const loop of loops) {
    const { status, stderr } = run({ "loop.ts": loop });
    assert.is(status, 2);
    assert.match(stderr, /^Your code .*endless loop\?\n {2}at .*loop\.ts:2: .*\n$/);
  }
});

test("an endless loop at a library's import is caught too", () => {
  const { status, stderr } = run({ "a.ts": 'import "spin";', "node_modules/spin/index.js": "for (;;);" });
  assert.equal([status, /endless loop/.test(stderr)], [2, true]);
});

test("the lab's own work may take long, and nothing that user code prints gets out", () => {
  const { status, stdout, stderr } = run({
    "a.ts": `import "loud"; console.log(1);
      export default ${returning('(console.error(2), process.stdout.write("3"), process.emitWarning("4"), 600)')}`,
    "node_modules/loud/index.js": 'console.log("a tip");',
  });
  assert.equal([status, stdout, stderr], [0, "done\n", ""]);
});

test.run();
