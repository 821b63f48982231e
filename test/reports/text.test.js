import { execFileSync } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import stringWidth from "string-width";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { renderText } from "#lab/reports/text";
import { printable } from "#lab/reports/wording/printable";
import { LONG_KEY, LONG_VALUE, longRow } from "./applications.js";
import { sim } from "./real.js";
import { passingRow, resultOf, sampleRow, sampleTuning, withText } from "./samples.js";

const plain = (result) => renderText(result, { colour: false });
const flat = (result) => plain(result).replace(/\s+/g, " ");

const awkward = fc
  .array(fc.constantFrom("a", " ", "漢", "👩‍👩‍👧", "é", "\x1b[2J", "\r", "\n", "\x9b", "\u202e", "'", "x".repeat(60)), {
    maxLength: 12,
  })
  .map((parts) => parts.join(""));

test("printable spells out control and direction characters, and leaves other text alone", () => {
  assert.is(printable("a\x1b[2J\r\n\x00\x9b\u202e\ud800"), "a\\x1b[2J\\r\\n\\x00\\x9b\\u202e\\ud800");
  assert.is(printable("naïve 漢字 👩‍👩‍👧 <b>"), "naïve 漢字 👩‍👩‍👧 <b>");
});

test("no line is over 100 columns or holds a control character, whatever the text and however many act", () => {
  fc.assert(
    fc.property(
      awkward,
      fc.integer({ min: 1, max: 4 }),
      fc.constantFrom("run", "compare", "tune"),
      (extra, rounds, command) => {
        const rows = [sampleRow({ rounds }), passingRow("safe", { scenario: "other" })];
        const result = command === "tune" ? sampleTuning() : resultOf(rows, { command });
        for (const line of plain(withText(result, extra)).split("\n")) {
          // A name in an accept entry is source, and so stays on one line.
          assert.ok(stringWidth(line) <= 100 || /^ {6}cause: "/.test(line), line);
          assert.not.match(line, /[\p{Cc}\p{Bidi_Control}]/u);
        }
      },
    ),
    { seed: 1, numRuns: 25 },
  );
});

test("colour changes nothing but colour", () => {
  const result = resultOf([sampleRow()]);
  const coloured = renderText(result, { colour: true });
  assert.is.not(coloured, plain(result));
  assert.is(stripVTControlCharacters(coloured), plain(result));
});

test("each step stands in its actor's column, beside the values after it", () => {
  const lines = plain(resultOf([sampleRow()])).split("\n");
  const header = lines.find((line) => /^ +# /.test(line));
  const under = (title, step) => lines.find((line) => line.trim().startsWith(`${step} `)).slice(header.indexOf(title));
  assert.match(under("reader 1", 1), /^GET item:1/);
  assert.match(under("writer 1", 4), /^FAULT: DEL item:1/);
  assert.match(under("primary", 9), /^v1 +v1 +v0 STALE$/);
});

test("too many actors for a column each are named on each line", () => {
  assert.match(plain(resultOf([sampleRow({ rounds: 4 })])), /31 +750 ms +reader 4 +GET item:1 → nil/);
});

test("a step runs on under the actors to its right, so the textbook race has a line for each", () => {
  const lines = plain(sim("run --strategy delete-after --scenario read-write")).split("\n");
  const first = lines.findIndex((line) => line.startsWith("  1  "));
  assert.equal(
    lines.slice(first, first + 7).map((line) => line.slice(2, 3)),
    ["1", "2", "3", "4", "5", "6", ""],
  );
});

test("a pass in the terminal says what it does not cover", () => {
  assert.match(
    flat(sim("run --strategy lease --scenario read-write")),
    /Cache one Redis .* Not covered .*fresh-reads.* crash.* lagging replica.* Other topologies: .*a cluster/,
  );
});

test("a race with no repair says what was tried", () => {
  const row = sampleRow();
  const races = [{ ...row.races[0], repairs: [], tried: ["Use a lease. That leaves a race."] }];
  assert.match(
    flat(resultOf([{ ...row, races }])),
    "no change that removes it. Tried Use a lease. That leaves a race.",
  );
});

test("a comparison names the strategies that are safe in the most scenarios", () => {
  const safe = (strategy, scenario) => passingRow("safe", { strategy, scenario });
  const rows = [sampleRow({ strategy: "a" }), safe("a", "calm"), safe("b", "custom"), safe("b", "calm"), sampleRow()];
  assert.match(flat(resultOf(rows, { command: "compare" })), "most scenarios: b (2 of 2) and a (1 of 2).");
});

test("a cause that many rows share is shown once, by its simplest race", () => {
  const rows = [
    sampleRow({ rounds: 2, scenario: "busy" }),
    sampleRow({ scenario: "replica" }),
    passingRow("safe", { scenario: "calm" }),
  ];
  const text = flat(resultOf(rows));
  assert.is(text.split("Cause: stale-fill").length, 2);
  assert.match(text, /✗ race busy [^✗]* stale-fill ✗ race replica .* Survives calm Cause/);
  assert.match(text, "--scenario replica");
});

test("a sampled pass, an interrupted run and a shard never read as a proof", () => {
  const sampled = passingRow("no-race-found", { search: "random", runs: 10_000 });
  assert.match(flat(resultOf([sampled])), /^~ NO-RACE-FOUND .* not a proof .* random, 10,000 runs/);
  assert.match(
    flat(resultOf([passingRow("safe")], { verdict: "inconclusive", interrupted: true })),
    /^\? INCONCLUSIVE .*before it had covered.*interrupted/,
  );
  assert.match(
    flat(resultOf([passingRow("safe")], { shard: { index: 1, count: 3, job: "", positions: [0] } })),
    "This is shard 1/3",
  );
});

test("a shell reads the printed command back as the row's own settings", () => {
  const strategy = `my dir/it's $(true) ${"long/".repeat(30)}.ts`;
  const row = sampleRow({ strategy });
  const bounds = { database: { minMs: 5, maxMs: 50 }, lag: { minMs: 0, maxMs: 500 }, pauseMs: 7 };
  Object.assign(row.settings, { params: { mode: "a b" }, checks: ["durable"], bounds, settleMs: 20_000 });
  const [command] = /npx sim run[^]*?[^\\]\n/.exec(plain(resultOf([row])));
  const words = execFileSync("sh", ["-c", `npx() { printf '%s|' "$@"; }; ${command}`], { encoding: "utf8" });
  assert.is(
    words,
    `sim|run|--strategy|${strategy}|--readers|1|--writers|1|--replicas|1|--fail|1|--crash|1|--param|mode=a b|` +
      "--check|durable|--db-latency|5ms..50ms|--lag|500ms|--pause|7ms|--settle|20000ms|",
  );
});

test("no command is offered for a strategy, scenario or invariant that only the API can give", () => {
  const inline = sampleRow();
  inline.scope.clients[0].push({ op: "remove", id: 1 });
  const invariant = sampleRow({ checks: { "totals add up": "race" } });
  for (const row of [inline, invariant, sampleRow({ strategy: "strategy" })])
    assert.not.match(plain(resultOf([row])), "sim run");
});

test("a matrix too wide for one table goes on in another", () => {
  const rows = Array.from({ length: 40 }, (_, at) => passingRow("safe", { scenario: `s${at}` }));
  const [byScenario] = /By scenario[^]*?1 +s0/.exec(plain(resultOf(rows, { command: "compare" })));
  assert.is(byScenario.match(/✓/g).length, 40);
  assert.is(byScenario.match(/src\/items\.ts/g).length, 2);
});

test("tune shows the value, the sum behind it and the race just below it", () => {
  const text = flat(sampleTuning());
  assert.match(text, "needs delay=556 or more");
  assert.match(text, "+ 500 ms replica lag + 60 ms a read − 5 ms the first delete = 555 ms");
  assert.match(text, /What goes wrong at delay=555 .* --param delay=555/);
});

test("the textbook race is told in five commands, and its command finds it again", () => {
  const result = sim("run --strategy delete-after --readers 1 --writers 1 --replicas 0 --cache-latency 5ms");
  assert.match(
    flat(result),
    /Cause: stale-fill .* GET item:1 .* SELECT .* UPDATE .* DEL item:1 .* SET item:1 v0 .* STALE/,
  );
  const [, command] = /sim (run [^]*?[^\\])\n/.exec(plain(result));
  const again = sim(command.replace(/[\s\\]+/g, " "));
  assert.equal({ ...again.results[0], ms: 0 }, { ...result.results[0], ms: 0 });
});

test("a matrix tells a race in a stricter check from one in a default check", () => {
  const checks = { converges: "safe", "committed-reads": "safe", completes: "safe", "fresh-reads": "race" };
  const rows = [sampleRow({ scenario: "busy" }), sampleRow({ checks })];
  assert.match(flat(resultOf(rows, { command: "compare" })), "By scenario 1 2 src/items.ts ✗ △");
});

test("a long value is shortened and said to be, a long key is whole, and a difference is not cut away", () => {
  const text = plain(resultOf([longRow()]));
  assert.ok(text.length < 4 * LONG_VALUE.length);
  assert.match(text, `key 1  ${LONG_KEY}`);
  assert.match(
    flat(resultOf([longRow()])),
    /Got ….*"title":"Lamp".* Expected ….*"title":"Desk".* Long steps are shortened/,
  );
});

test("part of a comparison is inconclusive, and claims no pass of a check that a missing row could break", () => {
  const rows = [sampleRow({ strategy: "a" }), passingRow("safe", { strategy: "b" })];
  const notRun = ["a", "b"].map((strategy) => ({ strategy, scenario: "crash" }));
  // A result of format 1 does not list the rows that it lacks.
  for (const known of [{ notRun }, {}]) {
    const text = flat(resultOf(rows, { command: "compare", interrupted: true, missingShards: ["2/2"], ...known }));
    assert.match(text, /^\? INCONCLUSIVE .*Shard 2\/2 is missing.* not ranked/);
    assert.match(text, "completes a ✗ … … b … … …");
    assert.is(text.includes("1 2 a ✗ … b ✓ …"), "notRun" in known);
  }
});

test("a cost tells the primary from a replica", () => {
  const cost = { cache: 0, database: 3, replica: 1, queue: 0, background: 0 };
  const costs = { "src/items.ts": { hit: cost, miss: cost, write: { ...cost, replica: 0 } } };
  assert.match(flat(resultOf([sampleRow()], { command: "compare", costs })), /2 primary \+ 1 replica .* 3 primary/);
});

test.run();
