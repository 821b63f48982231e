import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { resolveParams } from "#lab/api/params";
import { rulesOf, searchOptionsOf } from "#lab/api/settings";
import { parseCount, parseDuration, parseRange } from "#lab/api/values";

test("Durations are read as people type them", () => {
  const cases = {
    "500ms": 500,
    "0.5s": 500,
    "1 s": 1000,
    "2m": 120_000,
    "1.1s": 1100,
    " 50 MS ": 50,
    250: 250,
    "1h": 3.6e6,
  };
  for (const [text, ms] of Object.entries(cases)) assert.is(parseDuration("--lag", text), ms, text);
});

test("Any whole number of milliseconds means the same when written in seconds", () => {
  const property = fc.property(fc.nat(2e9), (ms) => parseRange("--lag", `${(ms / 1000).toFixed(3)}s`).maxMs === ms);
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("What is not a duration is refused by the flag's name", () => {
  for (const text of ["", "fast", "-5ms", "5 parsecs", "1s 500ms", "0x10", "1,5s", "Infinity", NaN, null, true, "1y"]) {
    assert.throws(() => parseDuration("--lag", text), /--lag must be/, String(text));
  }
});

test("A bound is a range from zero unless it has two ends", () => {
  assert.equal(parseRange("--lag", "50ms"), { minMs: 0, maxMs: 50 });
  assert.equal(parseRange("--lag", "5ms..1.5s"), { minMs: 5, maxMs: 1500 });
  assert.equal(parseRange("--lag", "1..2s"), { minMs: 1000, maxMs: 2000 });
  for (const text of ["50ms..5ms", "5ms..", "..5ms", "1...5s", "1..2..3", "0.5ms"]) {
    assert.throws(() => parseRange("--lag", text), /--lag must be/, text);
  }
});

test("A count is whole and within its limits, and its digits may be grouped", () => {
  for (const text of ["1000000", "1e6", "1_000_000", "1,000,000", 1e6])
    assert.is(parseCount("--runs", text, 1, 1e9), 1e6);
  for (const text of ["0", "-1", "1.5", "", "two", "1e10", "1,5", "0,001"]) {
    assert.throws(() => parseCount("--runs", text, 1, 1e9), /--runs must be a whole number from 1 to/, text);
  }
});

test("A budget is states without a unit and time with one", () => {
  assert.equal(searchOptionsOf({ budget: "5000" }).budget, { states: 5000 });
  assert.equal(searchOptionsOf({ budget: "30s" }).budget, { ms: 30_000 });
  for (const budget of ["0", "0s", "2M", "lots"]) assert.throws(() => searchOptionsOf({ budget }), /--budget/, budget);
});

test("The order and repetition of checks do not matter", () => {
  assert.equal(rulesOf({ checks: ["durable", "converges,durable"] }).checks, ["converges", "durable"]);
  assert.throws(() => rulesOf({ checks: ["fresh-read"] }), /Did you mean "fresh-reads"/);
});

test("A parameter takes the type of its default", () => {
  const strategy = { params: { delay: 1, fixed: true, prefix: "a" } };
  const given = { delay: "1.5s", fixed: "false", prefix: "007" };
  assert.equal(resolveParams([strategy], given), [{ delay: 1500, fixed: false, prefix: "007" }]);
  assert.throws(() => resolveParams([strategy], { delay: "soon" }), /delay must be a number/);
  assert.throws(() => resolveParams([strategy], { delay: "" }), /delay must be a number/);
  assert.throws(() => resolveParams([strategy], { fixed: "1" }), /fixed must be true or false/);
});

test("A parameter goes to the strategies that have it, and one of them must", () => {
  const strategies = [{ params: { delay: 1 } }, {}];
  assert.equal(resolveParams(strategies, { delay: 5 }), [{ delay: 5 }, {}]);
  assert.throws(() => resolveParams(strategies, { dealy: 5 }), /Did you mean "delay"/);
});

test.run();
