import { startMariadb } from "#lab/sim/real/mariadb";
import { createConnection } from "mysql2/promise";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { migrated, MIGRATIONS } from "../sim/mysql/migrations.js";
import { runInLab } from "../sim/wire/rig.js";
import { CATALOG_QUERIES } from "./mysql-statements.js";

const server = await startMariadb();
const admin = await createConnection({ ...server.options, multipleStatements: true });
const queries = CATALOG_QUERIES.map((sql) => sql.replaceAll("'lab'", "'shop'"));

for (const [name, script] of Object.entries(MIGRATIONS)) {
  test(`the migrations of ${name} end in the same tables and rows as on MariaDB`, async () => {
    await admin.query("DROP DATABASE IF EXISTS shop; CREATE DATABASE shop");
    const real = await migrated(script, { ...server.options, database: "shop" }, queries);
    const modelled = { host: "primary", user: "app", database: "shop" };
    const { value: lab } = await runInLab(() => migrated(script, modelled, queries), { schema: "" });
    if (name === "TypeORM") {
      // It reads the catalog in MySQL's forms, so on MariaDB it always finds defaults to change.
      assert.equal(lab[0].pending, []);
      real[0].pending = [];
    }
    assert.equal(lab, real);
  });
}

test.after(() => (admin.destroy(), server.stop()));
test.run();
