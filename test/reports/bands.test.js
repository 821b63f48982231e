import { test } from "uvu";
import * as assert from "uvu/assert";
import { bands, keyNotes } from "#lab/reports/wording/bands";
import { LONG_KEY, longRow } from "./applications.js";
import { retries } from "./real.js";

const state = (primary, stale, places) => ({
  primary,
  replicas: [],
  stale,
  cache: Object.entries(places).map(([place, value]) => ({ key: "item:1", value, place })),
});

function shown(initial, ...later) {
  const [, ...cache] = bands({ initial, steps: later.map((values) => ({ values })) });
  return cache.map(({ name, held }) => [name, ...held.map(({ short, stale }) => (stale ? `${short}!` : short))]);
}

test("each place has a band whatever its role, and only the outdated ones are stale", () => {
  assert.equal(
    shown(
      state("v0", false, { "node 2": "v0", "node 1 (second copy)": "v0" }),
      state("v1", true, { "node 2 (down)": "v0", "node 1": "v1", "proxy 1": "lease:ab" }),
    ),
    [
      ["node 1", "v0", "v1"],
      ["node 2", "v0", "v0!"],
      ["proxy 1", "empty", "lease:ab"],
    ],
  );
});

test("a cached absence is stale once the row is there, and a cached row once it is gone", () => {
  assert.equal(shown(state(null, false, {}), state("v1", true, { a: "none", b: "v1" })), [
    ["a", "empty", "none!"],
    ["b", "empty", "v1"],
  ]);
  assert.equal(shown(state("v0", false, {}), state(null, true, { a: "none", b: "v0" })), [
    ["a", "empty", "none"],
    ["b", "empty", "v0!"],
  ]);
});

test("a row cached as JSON is shown by the value inside it", () => {
  const [{ initial, steps }] = retries().results[0].races;
  const { text, short, stale } = bands({ initial, steps }).at(-1).held.at(-1);
  assert.equal([text, short, stale], ['{"id":1,"value":"v0","version":0}', "…v0…", true]);
});

test("a long document is shown by the part that changes, and a long key by a number", () => {
  const [race] = longRow().races;
  assert.equal(
    bands(race).map(({ name, held }) => [name, held.at(-1).short, held.at(-1).stale]),
    [
      ["primary", "…Desk…", false],
      ["key 1", "…Lamp…", true],
      ["reader-1's memory", "…Lamp…", true],
      ["version", "7", false],
    ],
  );
  assert.equal(keyNotes(race), [["key 1", LONG_KEY]]);
});

test.run();
