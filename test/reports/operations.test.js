import stringWidth from "string-width";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { combine } from "#lab/api/results";
import { renderJunit } from "#lab/reports/junit";
import { flawIn } from "#lab/reports/schema";
import { renderText } from "#lab/reports/text";
import { sampleApplication } from "./applications.js";

const plain = (result) => renderText(result, { colour: false });
const flat = (result) => plain(result).replace(/\s+/g, " ");
const tableOf = (result) =>
  /\(across\)\n([^]*?)\n\n/
    .exec(plain(result))[1]
    .split("\n")
    .map((line) => line.trim().split(/ {2,}/));

test("a result of named operations is a valid one", () => {
  assert.is(flawIn(JSON.parse(JSON.stringify(sampleApplication()))), undefined);
});

test("the table tells each kind of cell apart, and gives no tick to what was not judged", () => {
  assert.equal(tableOf(sampleApplication()), [
    ["(no write)", "rename", "retitle", "placeOrder", "cancelOrder", "touch"],
    ["profile", "✓", "∥ overlap", "·", "✓", "·", "○"],
    ["orders", "✓", "·", "✗ always", "◇ tolerated", "! fault", "○"],
    ["count", "✓", "·", "✓", "✗+ always", "✗+ always", "○"],
    ["sale", "✗ always", "·", "←", "·", "·", "○"],
    ["health", "○", "○", "·", "·", "·", "○"],
    ["(writes alone)", "·", "✓", "✓", "∥+ overlap", "∥+ overlap", "○"],
  ]);
});

test("a pair that was sampled, or whose search is not whole, has no tick", () => {
  const changed = (row) => ({
    ...sampleApplication(),
    results: sampleApplication().results.map((it) => ({ ...it, ...row })),
  });
  const results = [
    changed({ search: "random" }),
    changed({ checks: { converges: "race" } }),
    changed({ verdict: "inconclusive" }),
    { ...sampleApplication(), interrupted: true },
  ];
  assert.equal(
    results.map((result) => tableOf(result)[1][4]),
    ["~", "~", "?", "?"],
  );
});

test("nothing is called unrelated unless a search finished", () => {
  const { results, ...rest } = sampleApplication();
  const stopped = results.map((row) => ({ ...row, checks: { converges: "race", completes: "inconclusive" } }));
  assert.is(tableOf({ ...rest, results: stopped, interrupted: true })[1][3], "?");
});

test("findings follow the table, those that happen every time first, and then what was not tested", () => {
  const result = sampleApplication();
  const text = flat({ ...result, results: result.results.toReversed() });
  assert.match(
    text,
    /^✗ RACE src\/items.ts has 7 findings: 3 happen every time, 2 need an overlap and 2 need a fault Each read/,
  );
  assert.equal([...text.matchAll(/Finding \d of 7: (.*?) \(/g)].map(([, title]) => title).slice(0, 5), [
    "orders is wrong after retitle",
    "sale is wrong with no write",
    "count is wrong after placeOrder and cancelOrder",
    "profile is wrong after rename",
    "placeOrder and cancelOrder can break completes",
  ]);
  assert.match(text, 'Field [0].title Got "Lamp" Expected "Title 1" Stale for up to 60 s');
  assert.match(text, "also delete orders:1. (src/shop.js:40) Searched again with this change: ✓ safe.");
  assert.match(text, /Finding 7 .* Tolerated .* orders after placeOrder stale-fill overlap up to 60 s/);
  assert.match(text, "Reads never served from a cache health Writes that changed nothing touch");
});

test("the accept entries are source that names each finding, whatever the names hold", async () => {
  const suffix = ` "\\\n\u202e${"x".repeat(30)}`;
  const [source] = /accept: \[[^]*\],/.exec(plain(sampleApplication({ suffix })));
  const { accept } = await import(
    `data:text/javascript,${encodeURIComponent(`export const { accept } = { ${source} };`)}`
  );
  assert.equal(accept.slice(0, 2), [
    { read: `orders${suffix}`, write: `retitle${suffix}`, cause: "never-invalidated", reason: "Known bug" },
    { read: "sale", cause: "changed-shape", reason: "Known bug" },
  ]);
  assert.is(accept.length, 7);
});

test("50 reads and 50 writes fit the terminal, with every cell", () => {
  const text = plain(sampleApplication({ size: 50 }));
  for (const line of text.split("\n")) assert.ok(stringWidth(line) <= 100, line);
  const lines = text.split("\n").filter((line) => line.startsWith("  listInvoicesOfCustomer49 "));
  assert.is(lines.flatMap((line) => line.trim().split(/ +/).slice(1)).length, 51);
  assert.match(text, "51=updateShippingAddress49");
});

test("JUnit has a case for each read in each scenario, and a tolerated race fails none", () => {
  const xml = renderJunit(sampleApplication());
  assert.equal(
    [...xml.matchAll(/name="([^"]*)" time="[\d.]+">\n<failure/g)].map(([, name]) => name),
    [
      "in-turn: orders",
      "in-turn: count",
      "in-turn: sale",
      "overlap: profile",
      "overlap: the writes alone",
      "faults: profile",
      "faults: orders",
    ],
  );
  assert.match(xml, 'tests="18" failures="7" errors="0"');
  assert.match(xml, /name="overlap: orders"[^>]*>\n<system-out>[^<]*Tolerated[^<]*up to 60 s/);
});

test("batches of one row keep each finding and all that they covered", () => {
  const [row] = sampleApplication().results;
  const part = (race, operations) => ({
    ...row,
    races: [race],
    operations: { related: [], writes: [], unchanged: [], ...operations },
  });
  const { races, operations } = combine([
    part(row.races[0], { reads: ["a", "b"], uncached: ["a", "b"] }),
    part(row.races[2], { reads: ["b", "c"], uncached: [] }),
  ]);
  assert.equal([races.length, operations.reads, operations.uncached], [2, ["a", "b", "c"], ["a"]]);
});

test.run();
