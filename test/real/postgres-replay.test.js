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

test.run();
