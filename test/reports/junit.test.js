import { test } from "uvu";
import * as assert from "uvu/assert";
import { renderJunit } from "#lab/reports/junit";
import { passingRow, resultOf, sampleRow, sampleTuning, withText } from "./samples.js";

const tags = (xml) => xml.match(/(?<=<)\w+/g).join(" ");

test("a race is a failure, an unfinished search is an error, and a pass keeps its scope", () => {
  const rows = [
    sampleRow(),
    passingRow("inconclusive", { scenario: "large" }),
    passingRow("safe", { strategy: "lease" }),
  ];
  const xml = renderJunit(resultOf(rows));
  assert.is(tags(xml), "testsuites testsuite testcase failure testcase error testsuite testcase system");
  assert.match(xml, '<testsuites name="cache-race-lab" tests="3" failures="1" errors="1" time="0.060">');
  assert.match(xml, /<failure type="stale-fill" message="item:1 stays v0[^>]*>[^<]*SET item:1 v0/);
  assert.match(xml, /<system-out>[^<]*1 reader and 1 writer/);
});

test("an interrupted run does not pass", () => {
  assert.match(renderJunit(resultOf([passingRow("safe")], { interrupted: true })), 'tests="2" failures="0" errors="1"');
});

test("tune fails only when no value is safe", () => {
  assert.match(renderJunit(sampleTuning()), 'tests="1" failures="0" errors="0"');
  assert.match(renderJunit({ ...sampleTuning(), value: null, verdict: "race" }), 'tests="1" failures="1" errors="0"');
});

test("users' text adds no element and no character that XML forbids", () => {
  const xml = renderJunit(withText(resultOf([sampleRow()]), '"></failure><b>]]>&\x00\x1b\uffff'));
  assert.is(tags(xml), "testsuites testsuite testcase failure");
  assert.not.match(xml.replaceAll("\n", ""), /[\p{Cc}\uffff]|\]\]>|&(?!#\d+;)/u);
});

test.run();
