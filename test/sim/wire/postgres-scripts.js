/** Programs for PostgreSQL's drivers and the ORMs above them. Each takes an address, and returns all that it saw. */
import { eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import * as columns from "drizzle-orm/pg-core";
import { drizzle as drizzleOnPostgresJs } from "drizzle-orm/postgres-js";
import knex from "knex";
import { Kysely, Migrator, PostgresDialect } from "kysely";
import pg from "pg";
import postgres from "postgres";
import { DataSource, EntitySchema } from "typeorm";

export const SCHEMA = `
  CREATE TYPE mood AS ENUM ('calm', 'cross');
  CREATE TABLE notes (
    id serial PRIMARY KEY, title text NOT NULL UNIQUE, mood mood DEFAULT 'calm', tags text[], meta jsonb,
    price numeric(8, 2), ratio float8, big bigint, data bytea, at timestamptz, done boolean
  );
  INSERT INTO notes (title, tags, meta, price, ratio, big, data, at, done) VALUES
    ('é "q" \\ ,(', '{a,"b c"}', '{"a": [1, null]}', 1.5, 0.1, 9007199254740993, '\\x00ff', '2031-01-02 03:04:05.678+00', true);`;

const failure = ({ code, message, detail, constraint, constraint_name: name }) => [
  code,
  message,
  detail,
  constraint ?? name,
];

async function withDrizzle(db) {
  const notes = columns.pgTable("notes", {
    id: columns.serial().primaryKey(),
    title: columns.text(),
    meta: columns.jsonb(),
    at: columns.timestamp({ withTimezone: true }),
  });
  const made = await db
    .insert(notes)
    .values({ title: "two", meta: { b: 1 }, at: new Date(5e11) })
    .returning();
  await db.transaction(async (tx) => {
    await tx.select().from(notes).where(eq(notes.id, 1)).for("update");
    await tx.update(notes).set({ title: "one" }).where(eq(notes.id, 1));
    await tx.transaction(async (inner) => (await inner.delete(notes), inner.rollback())).catch(() => {});
  });
  return [made, await db.select().from(notes).orderBy(notes.id)];
}

export const SCRIPTS = {
  async "pg, simple and extended"(address) {
    const client = new pg.Client({ ...address, options: "-c search_path=public,other", statement_timeout: 5000 });
    const seen = [];
    client.on("notice", ({ message }) => seen.push(message));
    client.on("notification", ({ channel, payload }) => seen.push([channel, payload]));
    await client.connect();
    const gist = ({ command, rowCount, rows, fields }) => [command, rowCount, rows, fields.map((it) => it.name)];
    const ask = async (...query) =>
      void seen.push(await client.query(...query).then((it) => [it].flat().map(gist), failure));
    await ask("SELECT * FROM notes");
    await ask("");
    await ask("SHOW search_path; SHOW statement_timeout");
    await ask("INSERT INTO notes (title, tags, meta, data, done) VALUES ($1, $2, $3, $4, $5) RETURNING *", [
      "two",
      ["x", null],
      { b: "\n" },
      Buffer.from([0, 200]),
      null,
    ]);
    await ask("INSERT INTO notes (title) VALUES ($1)", ["two"]);
    await ask("UPDATE notes SET title = 'lost' WHERE id = 1; SELECT 1 / 0");
    await ask("SELECT 1; SELECT $1", [1]);
    await ask("SELECT 1; SELEC");
    for (const id of [1, 2]) await ask({ name: "by id", text: "SELECT title FROM notes WHERE id = $1", values: [id] });
    await ask({ text: "SELECT id, ratio, done FROM notes WHERE id = $1", values: [2], binary: true });
    await ask({ text: "SELECT generate_series(1, $1::int) n", values: [5], rows: 2 });
    await ask("DO $$ BEGIN RAISE NOTICE 'hello'; END $$");
    await ask("LISTEN news; NOTIFY news, 'é'");
    for (const sql of [
      "BEGIN",
      "SET LOCAL TIME ZONE 'Asia/Tokyo'",
      "SELECT at::text FROM notes WHERE id = 1",
      "SELECT nothing",
      "SELECT 1",
      "COMMIT",
      "COMMIT",
    ])
      await ask(sql);
    await ask("SELECT at::text, current_setting('app.user', true) FROM notes WHERE id = 1");
    await client.end();
    return seen;
  },

  async "postgres.js"(address) {
    const seen = [];
    const sql = postgres({ ...address, max: 2, onnotice: () => {} });
    const ask = async (query) => void seen.push(await query.then((rows) => [rows.count, [...rows]], failure));
    await ask(sql`SELECT * FROM notes`);
    await ask(
      sql`INSERT INTO notes ${sql({ title: "two", tags: ["x"], meta: sql.json({ b: 1 }), data: Buffer.from([1]), at: new Date(5e11) })} RETURNING *`,
    );
    await ask(sql`INSERT INTO notes (title) VALUES (${"two"})`);
    await ask(sql`SELECT nothing FROM notes WHERE id = ${1}`);
    await ask(sql`SELECT 1 AS a; SELECT 2 AS b`.simple());
    await sql.begin(async (tx) => {
      await Promise.all([1, 2].map((id) => tx`UPDATE notes SET big = ${id} WHERE id = ${id}`));
      await tx.savepoint((inner) => inner`UPDATE notes SET title = NULL`).catch((error) => seen.push(error.code));
    });
    for await (const rows of sql`SELECT id, big FROM notes ORDER BY id`.cursor(1)) seen.push([...rows]);
    seen.push((await sql`SELECT title FROM notes WHERE id = ${1}`.describe()).types);
    seen.push(await new Promise((resolve) => void sql.listen("news", resolve, () => sql.notify("news", "hello"))));
    await sql.end();
    return seen;
  },

  async "Knex, with migrations"(address) {
    const db = knex({ client: "pg", connection: address, pool: { min: 0 } });
    const up = async (it) => {
      await it.schema.createTable("tags", (table) => {
        table.increments();
        table.integer("note").references("notes.id").onDelete("CASCADE");
        table.string("name").unique();
      });
      await it("tags").insert({ note: 1, name: "first" });
      await it.schema.alterTable("tags", (table) => table.integer("uses").defaultTo(3));
    };
    const migrationSource = {
      getMigrations: () => ["one"],
      getMigrationName: String,
      getMigration: () => ({ up, down() {} }),
    };
    const seen = [await db.migrate.latest({ migrationSource }), await db.migrate.latest({ migrationSource })];
    await db.transaction((tx) => tx("tags").insert({ name: "first" }).onConflict("name").merge({ uses: 4 }));
    seen.push(await db("tags"), await db("notes").del(), await db("tags"));
    await db.destroy();
    return seen;
  },

  async "Kysely, with migrations"(address) {
    const db = new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool(address) }) });
    const up = (it) =>
      it.schema
        .createTable("tags")
        .addColumn("name", "text", (column) => column.primaryKey())
        .execute();
    const migrator = new Migrator({ db, provider: { getMigrations: async () => ({ one: { up } }) } });
    const seen = [await migrator.migrateToLatest()];
    const insert = (tx) => tx.insertInto("tags").values({ name: "first" }).returningAll().execute();
    seen.push(await db.transaction().setIsolationLevel("repeatable read").execute(insert));
    await db.destroy();
    return seen;
  },

  async "Drizzle on pg"(address) {
    const pool = new pg.Pool(address);
    return withDrizzle(drizzle(pool)).finally(() => pool.end());
  },

  async "Drizzle on postgres.js"(address) {
    const sql = postgres(address);
    return withDrizzle(drizzleOnPostgresJs(sql)).finally(() => sql.end());
  },

  async "TypeORM, with synchronize"({ user: username, ...address }) {
    const Person = new EntitySchema({
      name: "person",
      columns: {
        id: { type: "uuid", primary: true, generated: "uuid" },
        name: { type: String, unique: true },
        kind: { type: "enum", enum: ["a", "b"], default: "a" },
        version: { type: Number, version: true },
      },
    });
    const source = new DataSource({ type: "postgres", ...address, username, entities: [Person], synchronize: true });
    await source.initialize();
    await source.synchronize();
    const { id } = await source.manager.save(Person, { name: "Ada" });
    await source.transaction(async (manager) => {
      const found = await manager.findOne(Person, { where: { id }, lock: { mode: "pessimistic_write" } });
      await manager.save(Person, { ...found, kind: "b" });
    });
    const [person] = await source.manager.find(Person);
    await source.destroy();
    return { ...person, id: person.id.length };
  },
};
