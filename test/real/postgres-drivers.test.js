import { test } from "uvu";
import * as assert from "uvu/assert";
import { PostgresClient } from "#lab/sim/real/postgres-client";
import { startPostgres } from "#lab/sim/real/postgres-server";
import { SCHEMA, SCRIPTS } from "../sim/wire/postgres-scripts.js";
import { runInLab } from "../sim/wire/rig.js";

const account = { port: 5432, user: "postgres", database: "postgres" };
const plain = (value) => JSON.parse(JSON.stringify(value));
let server;

test.before(async () => void (server = await startPostgres()));
test.after(() => server.stop());

for (const [name, script] of Object.entries(SCRIPTS)) {
  test(`${name} sees the same in the lab as on a real server`, async () => {
    const admin = await PostgresClient.connect(server.directory);
    await admin.rows(`DROP SCHEMA public CASCADE; CREATE SCHEMA public; ${SCHEMA}`);
    admin.close();
    const real = await script({ ...account, host: server.directory });
    const options = { schema: SCHEMA, strategy: { database: "postgres" } };
    const { value } = await runInLab(() => script({ ...account, host: "primary" }), options);
    assert.equal(plain(value), plain(real));
  });
}

test.run();
