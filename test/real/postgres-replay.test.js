import { fileURLToPath } from "node:url";
import { check } from "cache-race-lab";
import { replayRow } from "#lab/api/replay";
import { loadProgram } from "#lab/sim/process/load";
import { replayForReal } from "#lab/sim/real/replay";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { inLab, scenarioOf, searchOptions } from "../support/lab.js";
import { FULL, sampleForReal, sharedServers } from "./replay-rig.js";

const servers = await sharedServers(test, 1, ["postgres"]);
const options = { database: "postgres" };

test("a stale fill and a lagging replica's race both happen on a real primary and streaming replica", async () => {
  await inLab("delete-after", options, async (lab) => {
    const { races } = await lab.search(scenarioOf({ replicas: 1 }), searchOptions({}));
    assert.equal(races.map(({ cause }) => cause).toSorted(), ["replica-lag", "stale-fill"]);
    for (const { witness } of races) {
      const [{ real }] = await replayForReal(lab, servers, witness);
      assert.equal([real.returned, real.primary], ["v0", "v1"]);
    }
  });
});

test("random schedules of a worker that follows the commits go the same way there", async () => {
  await inLab("lease-binlog", options, async (lab) => {
    const { races } = await sampleForReal(lab, servers, scenarioOf({ replicas: 1, crash: 1 }), FULL ? 40 : 6);
    assert.equal(races, []);
  });
});

test("so do those of a transaction that waits for a lock and sends a notification", async () => {
  const strategy = {
    database: "postgres",
    schema: `CREATE TABLE items (id int PRIMARY KEY, value text, version int, token uuid DEFAULT gen_random_uuid(), at timestamptz DEFAULT now());
      INSERT INTO items VALUES (1, 'v0', 0);`,
    async create({ primary }) {
      await (await primary.connect()).query("LISTEN items");
      return {
        read: async (id) => (await primary.query("SELECT value FROM items WHERE id = $1", [id])).rows[0].value,
        async write(id, value) {
          const client = await primary.connect();
          await client.query("BEGIN");
          await client.query("UPDATE items SET value = $1, version = version + 1 WHERE id = $2", [value, id]);
          await client.query("NOTIFY items; COMMIT");
          client.release();
        },
      };
    },
  };
  await inLab(strategy, {}, async (lab) => {
    const { races } = await sampleForReal(lab, servers, scenarioOf({ writers: 2 }), FULL ? 40 : 6);
    assert.equal(races, []);
  });
});

test("the shop's seven findings happen there", async () => {
  const file = fileURLToPath(new URL("../apps/shop-postgres/broken.mjs", import.meta.url));
  const [row] = (await check(file, { scenario: "in-turn" })).results;
  const forReal = (lab, witness) => replayForReal(lab, servers, witness);
  const { races } = await replayRow(await loadProgram(file), row, {}, forReal);
  assert.is(races.filter(({ real }) => real).length, 7);
});

test.run();
