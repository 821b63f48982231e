// Results made up to stress the layout, such as a long race with every kind of step.
import { DEFAULT_CHECKS } from "#lab/sim/settings";

const site = { file: "src/items.ts", line: 12, code: "await redis.set(`item:${id}`, value);" };
const held = (primary, replica, cached, stale = false) => ({
  primary,
  replicas: [replica],
  cache: cached ? [{ key: "item:1", value: cached }] : [],
  stale,
});

/** Ten steps for each round, by actors of that round's number. */
function round(number) {
  const first = 10 * (number - 1);
  const [reader, writer] = [`reader ${number}`, `writer ${number}`];
  const [old, next] = [`v${number - 1}`, `v${number}`];
  const command = (actor, store, sent, reply) => ({ actor, store, kind: "command", command: sent, reply, site });
  return [
    { ...command(reader, "cache", "GET item:1", "nil"), values: held(old, old) },
    { ...command(reader, "replica", "SELECT value FROM items WHERE id = 1", old), values: held(old, old) },
    { ...command(writer, "primary", `UPDATE items SET value = '${next}' WHERE id = 1`, "ok"), values: held(next, old) },
    { ...command(writer, "cache", "DEL item:1", "error"), fault: "fail", values: held(next, old) },
    { actor: "replica", kind: "background", text: `applies ${next}`, values: held(next, next) },
    {
      actor: reader,
      kind: "reply",
      store: "replica",
      text: `gets ${old}`,
      answers: first + 1,
      values: held(next, next),
    },
    { actor: "worker", kind: "message", store: "binlog", text: `gets ${old} to ${next}`, values: held(next, next) },
    { actor: writer, kind: "timer", text: "wakes after 1 s", sentAfter: first + 3, values: held(next, next) },
    {
      ...command(reader, "cache", `SET item:1 ${old}`, "OK"),
      sentAfter: first + 5,
      values: held(next, next, old, true),
    },
    { actor: writer, kind: "crash", text: "crashes", fault: "crash", values: held(next, next, old, true) },
  ].map((step, at) => ({ text: `${step.command} → ${step.reply}`, atMs: 25 * (first + at), ...step }));
}

export function sampleRow({ rounds = 1, ...overrides } = {}) {
  const numbers = Array.from({ length: rounds }, (_, at) => at + 1);
  const scope = {
    name: "custom",
    clients: [
      ...numbers.map(() => [{ op: "read", id: 1 }]),
      ...numbers.map((number) => [{ op: "write", id: 1, value: `v${number}` }]),
    ],
    keys: 1,
    replicas: 1,
    faults: { fail: rounds, crash: rounds },
  };
  const steps = numbers.flatMap(round);
  const race = {
    check: "converges",
    cause: "stale-fill",
    harm: "item:1 stays v0 for ever, while the primary holds v1.",
    argument: [
      { text: "reader 1 reads v0 from the replica.", steps: [1] },
      { text: "writer 1 commits v1.", steps: [2] },
      { text: "The delete fails, and the fill comes after it.", steps: [3, 8] },
      { text: "Nothing deletes the entry again.", steps: [] },
    ],
    timing: ["reader 1 must take over 1 s between its SELECT and its SET."],
    initial: held("v0", "v0"),
    steps,
    nearestPass: { steps: steps.slice(0, 3), difference: { text: "The delete works.", steps: [3] }, marked: [2] },
    witness: { scenario: scope, start: "cold", entropy: 0, schedule: ["first", "second"] },
  };
  return {
    strategy: "src/items.ts",
    scenario: scope.name,
    verdict: "race",
    states: 12345,
    runs: 0,
    ms: 20,
    races: [race],
    search: "exhaustive",
    scope,
    settings: { params: {}, checks: [...DEFAULT_CHECKS], bounds: {}, settleMs: 10_000, topology: { kind: "single" } },
    checks: { converges: "race", "committed-reads": "safe", completes: "safe" },
    caveats: ["Tokens are taken to be unique."],
    ...overrides,
  };
}

export const passingRow = (verdict, overrides) =>
  sampleRow({ verdict, races: [], checks: { converges: verdict }, ...overrides });

export const resultOf = (rows, overrides) => ({
  format: 2,
  command: "run",
  verdict: rows[0].verdict,
  results: rows,
  ...overrides,
});

const FREE_TEXT = new Set(
  "strategy scenario name actor text command reply file code harm key value primary cause check summary label".split(
    " ",
  ),
);

/** Adds `extra` to every field that can hold a user's text. */
export function withText(result, extra) {
  const changed = JSON.parse(JSON.stringify(result), (key, value) =>
    typeof value === "string" && FREE_TEXT.has(key) ? value + extra : value,
  );
  return { ...changed, command: result.command };
}

export function sampleTuning() {
  const [below, at] = [sampleRow(), passingRow("safe")];
  below.settings.params = { delay: 555 };
  at.settings.params = { delay: 556 };
  return {
    format: 2,
    command: "tune",
    strategy: below.strategy,
    param: "delay",
    value: 556,
    verdict: "safe",
    summary: "The least safe delay is 556.",
    terms: [
      { label: "replica lag", ms: 500 },
      { label: "a read", ms: 60 },
      { label: "the first delete", ms: -5 },
    ],
    tried: [1000, 500, 750, 555, 556].map((value) => ({ value, verdict: value < 556 ? "race" : "safe" })),
    results: [below, at],
  };
}

/** A cluster that loses a node at 20 s. With `sweep`, each strategy has a row for each of those delays. */
export function sampleMeasurement(sweep) {
  const slices = (value) => Array.from({ length: 60 }, (_, second) => value(Math.exp(-((second + 40) % 60) / 5)));
  const durations = (ms) => ({ count: 10, meanMs: ms, p50Ms: ms, p99Ms: 4 * ms, maxMs: 9 * ms });
  const row = (strategy, swept, scale) => ({
    strategy,
    swept,
    params: {},
    reads: 60_000,
    writes: 600,
    failedRequests: 0,
    staleReads: 600 * scale,
    staleRatio: { value: 0.01 * scale, low: 0.005 * scale, high: 0.02 * scale },
    staleSpells: { ...durations(300 * scale), unrepaired: 1 },
    hitRatio: 0.9,
    queries: { primary: 600, replica: 6000 * scale, timedOut: 0 },
    cacheCommands: 66_600,
    cacheWrites: { total: 6000, neverRead: 900, wastedMs: 0 },
    readLatency: durations(2),
    writeLatency: durations(12),
    tiers: ["client", "proxy", "node"].map((name, tier) => ({ name, lookups: 60_000 >> tier, hits: 9000 })),
    nodes: [1, 2, 3].map((node) => ({ name: `node ${node}`, keys: 300 + 20 * node, commands: 5000 * node })),
    events: [{ atMs: 20_000, text: "node 2 is removed", keysMoved: 0.33 }],
    series: {
      stepMs: 1000,
      reads: slices(() => 1000),
      hits: slices((surge) => 950 - 400 * surge * scale),
      staleReads: slices((surge) => 80 * surge * scale),
      failedRequests: slices(() => 0),
      primaryQueriesPerSecond: slices(() => 10),
      replicaQueriesPerSecond: slices((surge) => 50 + 400 * surge * scale),
      waitingQueries: slices(() => 0),
    },
    ms: 900,
  });
  const rows = ["delete-after", "lease"].flatMap((strategy, at) =>
    (sweep ?? [undefined]).map((swept, step) => row(strategy, swept, 1 / 2 ** (at + step))),
  );
  const { reads, writes, staleReads, hitRatio } = rows[0];
  const totals = { reads, writes, staleReads, hitRatio, durationMs: 60_000 };
  return {
    format: 2,
    command: "measure",
    ...totals,
    sweep: sweep && "delay",
    rows,
    assumptions: ["Arrivals are Poisson."],
  };
}
