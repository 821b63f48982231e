// Made-up results of named operations, with every kind of cell, and one with long keys and values.
import { passingRow, resultOf, sampleRow } from "./samples.js";

const site = { file: "src/shop.js", line: 40, code: 'await db.query("UPDATE products SET title = ?", [title]);' };

function finding(read, writes, cause, { faulty = false, ...overrides } = {}) {
  const [race] = sampleRow().races;
  const requests = [
    ...(read ? [{ op: "read", name: read }] : []),
    ...writes.map((name, at) => ({ op: "write", name, n: at + 1 })),
  ];
  return {
    ...race,
    read,
    writes,
    cause,
    steps: race.steps.map((step) => (faulty ? step : { ...step, fault: undefined })),
    difference: read && { field: "[0].title", got: '"Lamp"', expected: '"Title 1"' },
    staleMs: read && 60_000,
    repairs: read
      ? [{ text: `After ${writes[0] ?? "the write"} commits, also delete ${read}:1.`, verdict: "safe", site }]
      : [],
    witness: {
      ...race.witness,
      scenario: { ...race.witness.scenario, clients: requests.map((it) => [it]), faults: {} },
    },
    ...overrides,
  };
}

/** `size` adds reads and writes until there are that many of each, and `suffix` ends the name of one of each. */
export function sampleApplication({ size = 0, suffix = "" } = {}) {
  const padded = (names, stem) =>
    Array.from({ length: Math.max(size, names.length) }, (_, at) => names[at] ?? `${stem}${at}`);
  const [orders, retitle] = [`orders${suffix}`, `retitle${suffix}`];
  const reads = padded(["profile", orders, "count", "sale", "health"], "listInvoicesOfCustomer");
  const writes = padded(["rename", retitle, "placeOrder", "cancelOrder", "touch"], "updateShippingAddress");
  const pairs = [
    ...["rename", "placeOrder"].map((write) => ["profile", write]),
    ...[retitle, "placeOrder", "cancelOrder"].flatMap((write) => [
      [orders, write],
      ["count", write],
    ]),
    ["sale", retitle],
    ["health", "rename"],
    ...reads.slice(5).flatMap((read, at) => [
      [read, writes[at + 5]],
      [read, writes[(at * 7) % size]],
    ]),
  ];
  const operations = {
    reads,
    writes,
    related: pairs.map(([read, write]) => ({ read, write })),
    uncached: ["health"],
    unchanged: ["touch"],
  };
  const row = (scenario, races, tolerated) => {
    const repeat = { strategy: "src/items.ts", scenario, search: "auto", runs: 10_000, seed: 1, budget: {} };
    const checks = { converges: "race", completes: "safe" };
    return passingRow("race", { scenario, scope: undefined, operations, races, tolerated, checks, repeat });
  };
  return resultOf([
    row("in-turn", [
      finding(orders, [retitle], "never-invalidated"),
      finding("sale", [], "changed-shape", { staleMs: null }),
      finding("count", ["placeOrder", "cancelOrder"], "never-invalidated"),
    ]),
    row(
      "overlap",
      [
        finding("profile", ["rename"], "stale-fill"),
        finding(undefined, ["placeOrder", "cancelOrder"], "deadlock", { check: "completes" }),
      ],
      [finding(orders, ["placeOrder"], "stale-fill")],
    ),
    row("faults", [
      finding("profile", ["rename"], "lost-invalidation", { faulty: true }),
      finding(orders, ["cancelOrder"], "lost-invalidation", { faulty: true }),
    ]),
  ]);
}

export const LONG_KEY = "shop:production:tenant:3f2504e0-4f89-41d3-9a0c-0305e82c3301:orders:open:page=1";
const documentOf = (title) =>
  JSON.stringify({ notes: "Lorem ipsum dolor. ".repeat(100), title, more: "x".repeat(900) });
export const LONG_VALUE = documentOf("Lamp");

/** An old document is cached under a long key, and kept in memory too. */
export function longRow() {
  const row = sampleRow();
  const [race] = row.races;
  const changed = ({ primary, cache, stale }) => ({
    primary: primary === "v0" ? LONG_VALUE : documentOf("Desk"),
    replicas: [],
    stale,
    cache: cache.flatMap(() => [
      { key: LONG_KEY, value: LONG_VALUE, stale: true },
      { key: "version", value: "7" },
      { key: "", place: "reader-1's memory", value: LONG_VALUE, stale: true },
    ]),
  });
  const steps = race.steps.map((step) => {
    const command = step.command?.replace("item:1", LONG_KEY).replace("v0", LONG_VALUE);
    return { ...step, command, text: command ? `${command} → ${step.reply}` : step.text, values: changed(step.values) };
  });
  const difference = { field: "", got: LONG_VALUE, expected: documentOf("Desk") };
  return { ...row, races: [{ ...race, initial: changed(race.initial), steps, difference, nearestPass: undefined }] };
}
