import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";
import { application } from "./project.js";

/** Each opens its own pool, and gives a way to find a row and to save a value. */
const ORMS = {
  knex: `import knex from "knex";
    const db = knex({ client: "mysql2", connection: process.env.DATABASE_URL });
    export const find = (id) => db("items").where({ id }).first();
    export const save = (id, value) => db.transaction((tx) => tx("items").where({ id }).update({ value }));`,
  sequelize: `import { DataTypes, Sequelize } from "sequelize";
    const items = new Sequelize(process.env.DATABASE_URL).define("item", { value: DataTypes.STRING }, { timestamps: false });
    export const find = (id) => items.findByPk(id);
    export const save = (id, value) => items.update({ value }, { where: { id } });`,
  typeorm: `import { DataSource, EntitySchema } from "typeorm";
    const entities = [new EntitySchema({ name: "items", columns: { id: { type: "int", primary: true }, value: { type: "varchar" } } })];
    const db = await new DataSource({ type: "mysql", url: process.env.DATABASE_URL, entities, logging: true }).initialize();
    export const find = (id) => db.manager.findOneBy("items", { id });
    export const save = (id, value) => db.manager.save("items", { id, value });`,
};

const STRATEGY = `export default {
  env: { DATABASE_URL: "mysql://app@primary/lab" },
  async create() {
    const { find, save } = await import("./db.js");
    return { read: async (id) => (await find(id)).value, write: save };
  },
};`;

for (const [name, source] of Object.entries(ORMS)) {
  test(`the timers and clock readings of ${name} and its pool do not cost a proof`, async () => {
    const { verdict } = await check(application({ "main.mjs": STRATEGY, "db.js": source }), { scenario: "read-write" });
    assert.is(verdict, "safe");
  });
}

test.run();
