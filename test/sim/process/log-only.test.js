import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadProgram } from "#lab/sim/process/load";
import { drive } from "./drive.js";
import { application } from "./project.js";

const LOGGED = [
  "console.log(new Date().toISOString(), `at ${Date.now()}`)",
  "const start = Date.now(); await 0; log.info({ ms: Date.now() - start })",
  "const start = performance.now(); const ms = Math.round(performance.now() - start); child.warn({ ms })",
  "const start = process.hrtime(); required.info('took ' + process.hrtime(start)[1].toFixed())",
  "const start = Date.now(); if (Date.now() - start > 100) { log.warn('slow'); }",
  "new Service().work()",
];
const USED = [
  "const now = Date.now(); log.info(now); return now",
  "log.info((held.at = Date.now()))",
  "log.info(keep(Date.now()))",
  "log.info(held[Date.now()])",
  "const entry = { at: Date.now() }; log.info(entry); keep(entry)",
  "const start = Date.now(); keep(() => start)",
  "if (Date.now() > 100) { log.warn('slow'); return 1; }",
  "if (Date.now() > 100) log.warn(keep(1))",
  "log.info(Date.now() > 100 && keep(1))",
  "const { on = Date.now() } = held; return on",
  "const entry = { at: Date.now(), toJSON() { keep(this.at); } }; log.info(entry)",
  "const entry = { at: Date.now(), getAt: keepThis }; log.info(entry.getAt())",
  "audit.info(Date.now())",
  "((given) => given.info(Date.now()))(audit)",
  "const console = audit; console.info(Date.now())",
  "swapped.info(Date.now())",
];

test("a clock reading counts unless it can reach only a logger", async () => {
  const bodies = [...LOGGED, ...USED];
  const path = application({
    "main.mjs": `import { child, log } from "./log.js"; import { required } from "./log.cjs";
      import { Logger } from "@nestjs/common";
      const held = {}, keep = (it) => (held.it = it), audit = { info: keep };
      function keepThis() { keep(this.at); }
      let swapped = log; swapped = audit;
      class Service { logger = new Logger("a"); work() { this.logger.log(Date.now()); } }
      export default { create: () => ({ reads: { ${bodies.map((body, index) => `async r${index}() { ${body}; }`).join(",\n")} } }) };`,
    "log.js": 'import pino from "pino"; export const log = pino(); export const child = log.child({});',
    "log.cjs": 'exports.required = void 0; exports.required = require("winston").createLogger({ silent: true });',
  });
  const program = await loadProgram(path);
  await drive({ ...program, preloaded: false }, async (deliver) => {
    for (const [request, body] of bodies.entries()) {
      const { readClock, outputs } = await deliver({
        kind: "request",
        request,
        call: { op: "read", name: `r${request}` },
      });
      assert.equal([outputs.at(-1).kind, readClock], ["end", USED.includes(body)], body);
    }
  });
});

test.run();
