import { runForReal } from "#lab/sim/real/run";
import { record } from "#lab/sim/real/recording";
import { replayForReal } from "#lab/sim/real/replay";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { inLab, scenarioOf, searchOptions } from "../support/lab.js";
import { sampleForReal, sharedServers } from "./replay-rig.js";

const servers = await sharedServers(test, 1);

const messageOf = (work) =>
  work.then(
    () => assert.unreachable("it agreed"),
    (error) => error.message,
  );

/** The message when `spoil` has changed what the model expects of the first event whose name matches. */
function spoiled(strategy, options, name, spoil) {
  return inLab(strategy, options, async (lab) => {
    const { races } = await lab.search(scenarioOf(options), searchOptions({}));
    const race = races.find(({ cause }) => cause === (options.cause ?? "stale-fill"));
    const recording = await record(lab, race.witness, race.check);
    const instructions = recording.runs[0].map(({ columns, ...data }) => ({ ...structuredClone(data), columns }));
    spoil(
      instructions.find((instruction) => name.test(instruction.name)),
      instructions,
    );
    const message = await messageOf(runForReal(servers, { ...recording, runs: [instructions] }, "the race"));
    // The servers are none the worse for it.
    await runForReal(servers, recording, "the race");
    return message;
  });
}

const effect = ({ effects }, kind) => effects.find((it) => it.kind === kind);

test("of two wrong expectations, the first is reported, with its step and both values", async () => {
  const message = await spoiled("delete-after", {}, /SELECT/, (instruction, instructions) => {
    effect(instruction, "reply").reply.result.rows[0][0] = "v9";
    instructions.at(-1).turns[0].outputs = [];
  });
  assert.equal(message.split("\n"), [
    "In the race, the real servers differ from the model at step 2 (reader 1: SELECT value FROM items WHERE id = 1 → v0).",
    "The reply to reader-1",
    '  model: {"columns":["value"],"rows":[["v9"]]}',
    '  real:  {"columns":["value"],"rows":[["v0"]]}',
  ]);
});

const SPOILS = {
  "a Redis reply": {
    at: /DEL/,
    spoil: (instruction) => (effect(instruction, "reply").reply.values = [7]),
    says: /step 4 \(writer 1: DEL.*\nThe reply to writer-1\n.*\[7\]\n.*\[0\]/,
  },
  "a cached value": {
    at: /: SET item/,
    spoil: (instruction) => (instruction.holdings.cache[0].value = "v1"),
    says: /step 5 .*\nAn entry in Redis\n.*"v1".*\n.*"v0"/,
  },
  "a TTL": {
    options: { params: { ttl: 60_000 } },
    at: /: SET item/,
    spoil: (instruction) => (instruction.ttlsAfter[0][1] = 600_000),
    says: /step 5 .*\nThe PTTL of item:1\n.*600000\n/,
  },
  "a wait for a lock": {
    at: /UPDATE/,
    spoil: (instruction) => (instruction.effects = instruction.effects.filter(({ kind }) => kind !== "reply")),
    says: /step 3 .*\nThe reply to writer-1\n.*still waiting.*\n.*affectedRows/,
  },
  "a row in the binlog": {
    at: /UPDATE/,
    spoil: (instruction) => (effect(instruction, "commit").changes[0].after.version = 5),
    says: /step 3 .*\nA commit in the binlog\n.*"version":5.*\n.*"version":1/,
  },
  "a replica that is ahead": {
    options: { replicas: 1, cause: "replica-lag" },
    at: /UPDATE/,
    spoil: (instruction) => (instruction.holdings.rows[1] = ["v1"]),
    says: /step \d .*\nThe rows on replica 1\n.*"v1".*\n.*"v0"/,
  },
  "a published message": {
    strategy: "overtaken-reply.mjs",
    options: { cause: "stale-local-copy" },
    at: /PUBLISH/,
    spoil: (instruction) => (effect(instruction, "push").push.message = "2"),
    says: /PUBLISH.*\nA message to .*\n.*"message":"2".*\n.*"message":"1"/,
  },
  "what a read returns": {
    at: /./,
    spoil: (_, instructions) => (instructions.at(-1).turns[0].outputs[0].value = "v1"),
    says: /at the probe .*\nWhat probe does next\n.*"v1".*\n.*"v0"/,
  },
};

for (const [what, { strategy = "delete-after", options = {}, at, spoil, says }] of Object.entries(SPOILS)) {
  test(`a wrong expectation is caught: ${what}`, async () =>
    assert.match(await spoiled(strategy, options, at, spoil), says));
}

test("a server that behaves otherwise is caught", async () => {
  const options = { checks: ["committed-reads"] };
  const { admin } = servers.databases.mysql.members[0];
  await admin.query("SET GLOBAL tx_isolation = 'READ-UNCOMMITTED'");
  const work = inLab("evict-before-commit.mjs", {}, async (lab) => {
    const { races } = await lab.search(scenarioOf(options), searchOptions({}));
    await replayForReal(lab, servers, races[0].witness);
  });
  const message = await messageOf(work.finally(() => admin.query("SET GLOBAL tx_isolation = DEFAULT")));
  assert.match(
    message,
    /race \(converges\), the real servers differ .* step \d \(reader 1: SELECT.*\n.*\n.*"v0".*\n.*"v1"/,
  );
});

const REFUSED = {
  "TIME cannot be replayed on real servers: it needs Redis's time of day": { read: ({ redis }) => redis.time() },
  "SET a 1 PXAT 1893456060000 cannot be": { read: ({ redis }) => redis.set("a", 1, "PXAT", 1893456060000) },
  "it reads a TTL, in a run that has a WATCH": {
    read: ({ redis }) => Promise.all([redis.setex("a", 60, 1), redis.watch("a"), redis.ttl("a")]),
  },
  "SELECT 1 FROM items FOR SHARE cannot be replayed on real servers: MariaDB answers": {
    read: ({ primary }) => primary.query("SELECT 1 FROM items FOR SHARE"),
  },
  "The statement CREATE TABLE shop.items": {
    schema: "CREATE TABLE shop.items (id INT PRIMARY KEY, value TEXT); INSERT INTO items VALUES (1, 'v0')",
    read: () => {},
  },
};

for (const [says, { read, schema }] of Object.entries(REFUSED)) {
  test(`what cannot be replayed is named: ${says}`, async () => {
    const create = (context) => ({ read: async () => (await read(context), "v0"), write() {} });
    const work = inLab({ schema, create }, { checks: [] }, (lab) => sampleForReal(lab, servers, scenarioOf({}), 6));
    assert.match(await messageOf(work), says);
  });
}

test.run();
