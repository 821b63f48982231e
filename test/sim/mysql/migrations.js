// Each ORM makes and changes its own tables, as in a strategy's `setup`, and gives back what it then finds.
import { fileURLToPath } from "node:url";
import { drizzle } from "drizzle-orm/mysql2";
import { migrate } from "drizzle-orm/mysql2/migrator";
import knex from "knex";
import { Kysely, Migrator, MysqlDialect } from "kysely";
import mysql2 from "mysql2";
import { DataTypes, Sequelize } from "sequelize";
import { DataSource, EntitySchema, Table, TableColumn, TableForeignKey, TableIndex } from "typeorm";

const failure = (promise) =>
  promise.then(
    () => "no error",
    (error) => (error.parent ?? error.driverError ?? error).errno,
  );

async function withKnex(connection) {
  const steps = {
    async a(db) {
      await db.schema.createTable("users", (table) => {
        table.increments();
        table.string("name", 40).notNullable().unique().comment("shown");
        table.boolean("admin").defaultTo(false);
        table.decimal("balance", 8, 2).defaultTo(1.5);
        table.enum("role", ["a", "b"]);
        table.uuid("token");
        table.json("meta");
        table.timestamps(true, true);
      });
      await db.schema.createTable("posts", (table) => {
        table.bigIncrements();
        table.integer("user_id").unsigned().references("users.id").onDelete("CASCADE");
        table.text("body", "mediumtext");
        table.float("score").index();
      });
      await db("users").insert({ name: "Ann" });
      await db("posts").insert({ user_id: 1, body: "x" });
    },
    async b(db) {
      await db.schema.alterTable("users", (table) => table.renameColumn("id", "uid"));
      await db.schema.alterTable("users", (table) => {
        table.string("name", 80).notNullable().alter();
        table.integer("visits").notNullable().after("name");
        table.dropColumn("token");
        table.setNullable("name");
      });
      await db.schema.alterTable("posts", (table) => table.dropIndex("score"));
      await db.schema.renameTable("posts", "notes");
    },
    c: (db) => db.schema.createTableLike("spare", "notes"),
  };
  const migrationSource = {
    getMigrations: async () => Object.keys(steps),
    getMigrationName: (name) => name,
    getMigration: async (name) => ({ up: steps[name], down: (db) => db.schema.dropTableIfExists("spare") }),
  };
  const db = knex({ client: "mysql2", connection, migrations: { migrationSource } });
  const found = [
    await db.migrate.latest(),
    await db.migrate.down(),
    await db.migrate.latest(),
    await db.migrate.latest(),
  ];
  found.push(
    await db.schema.hasTable("notes"),
    await db.schema.hasTable("posts"),
    await db.schema.hasColumn("users", "uid"),
  );
  found.push(
    await db("users").join("notes", "user_id", "uid").select("uid", "name", "visits", "balance", "body").forUpdate(),
  );
  found.push(
    Object.entries(await db("notes").columnInfo()).map(([name, { type, nullable }]) => [name, type, nullable]),
  );
  await db("notes").truncate();
  await db.destroy();
  return found;
}

async function withTypeOrm({ user, ...connection }) {
  const id = { type: "int", primary: true, generated: true };
  const entities = (more) => [
    new EntitySchema({
      name: "user",
      columns: {
        id,
        name: { type: "varchar", length: 40, unique: true },
        admin: { type: "boolean", default: false },
        balance: { type: "decimal", precision: 8, scale: 2, default: "1.50" },
        role: { type: "enum", enum: ["a", "b"], default: "a" },
        note: { type: "text", nullable: true, comment: "free" },
        made: { type: "datetime", createDate: true },
        changed: { type: "datetime", updateDate: true },
        ...more,
      },
      relations: { tags: { type: "many-to-many", target: "tag", joinTable: true, cascade: true } },
      indices: [{ columns: ["role", "admin"] }],
    }),
    new EntitySchema({ name: "tag", columns: { id, label: { type: "varchar" } } }),
    new EntitySchema({
      name: "post",
      columns: { id, score: { type: "bigint", unsigned: true, default: 0 } },
      relations: { author: { type: "many-to-one", target: "user", onDelete: "CASCADE" } },
    }),
  ];
  class Audit1700000000000 {
    async up(runner) {
      const columns = [
        { name: "id", type: "int", isPrimary: true, isGenerated: true, generationStrategy: "increment" },
      ];
      await runner.createTable(new Table({ name: "audit", columns }), true);
      await runner.addColumn("audit", new TableColumn({ name: "who", type: "int", isNullable: true }));
      await runner.createIndex("audit", new TableIndex({ name: "by_who", columnNames: ["who"] }));
      await runner.createForeignKey(
        "audit",
        new TableForeignKey({ columnNames: ["who"], referencedTableName: "user", referencedColumnNames: ["id"] }),
      );
      await runner.renameColumn("audit", "who", "actor");
      await runner.renameTable("audit", "history");
    }
    async down() {}
  }
  const open = (options) =>
    new DataSource({
      type: "mysql",
      driver: mysql2,
      username: user,
      ...connection,
      synchronize: true,
      ...options,
    }).initialize();
  const first = await open({ entities: entities(), dropSchema: true });
  const author = await first.getRepository("user").save({ name: "Ann", tags: [{ label: "x" }] });
  await first.getRepository("post").save({ author });
  await first.destroy();
  const db = await open({
    entities: entities({ visits: { type: "int", default: 3 } }),
    migrations: [Audit1700000000000],
  });
  const found = [(await db.runMigrations()).length, (await db.runMigrations()).length];
  const lock = { mode: "pessimistic_write" };
  const [post] = await db.transaction((manager) =>
    manager.find("post", { where: { id: 1 }, relations: { author: { tags: true } }, lock }),
  );
  found.push(
    post.author.visits,
    post.author.tags[0].label,
    (await db.getRepository("user").findAndCount({ relations: { tags: true }, take: 1 }))[1],
  );
  const pending = (await db.driver.createSchemaBuilder().log()).upQueries.map(({ query }) => query);
  await db.destroy();
  return { found, pending };
}

async function withSequelize({ user, password, database, host, socketPath }) {
  const db = new Sequelize(database, user, password, {
    dialect: "mysql",
    dialectModule: mysql2,
    host,
    dialectOptions: { socketPath },
    logging: false,
  });
  const User = db.define(
    "User",
    {
      name: { type: DataTypes.STRING(40), allowNull: false, unique: true },
      role: DataTypes.ENUM("a", "b"),
      token: DataTypes.UUID,
      admin: { type: DataTypes.BOOLEAN, defaultValue: false },
    },
    { indexes: [{ fields: ["role"] }], paranoid: true },
  );
  const Post = db.define("Post", { body: DataTypes.TEXT, price: DataTypes.DECIMAL(6, 2) });
  const Tag = db.define("Tag", { label: DataTypes.STRING });
  User.hasMany(Post, { onDelete: "CASCADE" });
  Post.belongsTo(User);
  Post.belongsToMany(Tag, { through: "PostTags" });
  await db.sync();
  await db.sync({ force: true });
  await User.create(
    { name: "Ann", Posts: [{ body: "x", Tags: [{ label: "t" }] }] },
    { include: { model: Post, include: Tag } },
  );
  await db.sync({ alter: true });
  const schema = db.getQueryInterface();
  await schema.addColumn("Posts", "views", { type: DataTypes.INTEGER, allowNull: false, defaultValue: 7 });
  await schema.addColumn("Posts", "editor", { type: DataTypes.INTEGER, references: { model: "Users", key: "id" } });
  await schema.renameColumn("Posts", "views", "visits");
  await schema.changeColumn("Posts", "visits", { type: DataTypes.BIGINT });
  await schema.addIndex("Posts", ["visits"]);
  await schema.addConstraint("Tags", { type: "unique", fields: ["label"], name: "one" });
  await schema.removeConstraint("Tags", "one");
  await schema.removeColumn("Posts", "editor");
  const options = { include: { model: Post, include: Tag }, limit: 1 };
  const [{ Posts }] = await db.transaction((transaction) => User.findAll({ ...options, transaction, lock: true }));
  const found = [
    Posts[0].Tags[0].label,
    (await schema.showAllTables()).toSorted(),
    Object.keys(await schema.describeTable("Posts")),
    (await schema.showIndex("Posts")).map(({ name }) => name).toSorted(),
    await failure(schema.addColumn("Posts", "visits", DataTypes.INTEGER)),
  ];
  await db.close();
  return found;
}

async function withDrizzle(connection) {
  const client = mysql2.createConnection(connection).promise();
  const migrationsFolder = fileURLToPath(new URL("drizzle", import.meta.url));
  for (let times = 0; times < 2; times++) await migrate(drizzle(client), { migrationsFolder });
  const [rows] = await client.query(
    "SELECT login, role, (SELECT COUNT(*) FROM __drizzle_migrations) AS steps FROM users",
  );
  await client.end();
  return rows;
}

async function withKysely(connection) {
  const db = new Kysely({ dialect: new MysqlDialect({ pool: mysql2.createPool(connection) }) });
  const up = ({ schema }) =>
    schema
      .createTable("users")
      .addColumn("id", "integer", (column) => column.primaryKey().autoIncrement())
      .execute();
  const migrator = new Migrator({ db, provider: { getMigrations: async () => ({ a: { up } }) } });
  const found = [
    await migrator.migrateToLatest(),
    await migrator.migrateToLatest(),
    (await db.introspection.getTables()).map(({ name }) => name),
  ];
  await db.destroy();
  return found;
}

export const MIGRATIONS = {
  Knex: withKnex,
  TypeORM: withTypeOrm,
  Sequelize: withSequelize,
  Drizzle: withDrizzle,
  Kysely: withKysely,
};

/** The script's own result, and then the rows of each query, as JSON. */
export async function migrated(script, connection, queries) {
  const found = [await script(connection)];
  const client = mysql2.createConnection(connection).promise();
  for (const sql of queries)
    found.push(
      await client.query({ sql, rowsAsArray: true }).then(
        ([rows]) => rows,
        ({ errno }) => errno,
      ),
    );
  await client.end();
  return JSON.parse(JSON.stringify(found));
}
