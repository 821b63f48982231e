/** The text of a first strategy, for the drivers that a project depends on. */

interface RedisDriver {
  connect: string[];
  lease: string;
  fill: string;
}

interface SqlDriver {
  database: "mysql" | "postgres";
  /** Defines `query(sql, values)`, which gives rows. */
  connect: string[];
}

const IOREDIS_CALLS = {
  lease: 'redis.set(key, token, "PX", 5000, "NX")',
  fill: "redis.eval(FILL_IF_LEASED, 1, key, token, JSON.stringify(value))",
};
const NODE_REDIS_CALLS = {
  lease: "redis.set(key, token, { PX: 5000, NX: true })",
  fill: "redis.eval(FILL_IF_LEASED, { keys: [key], arguments: [token, JSON.stringify(value)] })",
};

const likeIoredis = (name: string): RedisDriver => ({
  connect: [`const { default: Redis } = await import("${name}");`, "const redis = new Redis(process.env.REDIS_URL);"],
  ...IOREDIS_CALLS,
});
const likeNodeRedis = (name: string): RedisDriver => ({
  connect: [
    `const { createClient } = await import("${name}");`,
    'const redis = createClient({ url: process.env.REDIS_URL }).on("error", console.error);',
    "await redis.connect();",
  ],
  ...NODE_REDIS_CALLS,
});

/** By package. The first that the project has is used. */
const REDIS_DRIVERS: Record<string, RedisDriver> = {
  ioredis: likeIoredis("ioredis"),
  iovalkey: likeIoredis("iovalkey"),
  redis: likeNodeRedis("redis"),
  "@redis/client": likeNodeRedis("@redis/client"),
  "@keyv/redis": likeNodeRedis("@keyv/redis"),
};
const GIVEN_REDIS: RedisDriver = { connect: ["const { redis } = context; // An ioredis client"], ...IOREDIS_CALLS };

const MYSQL2_QUERY = "const query = async (sql, values) => (await pool.query(sql, values))[0];";
const PG_QUERY = "const query = async (sql, values) => (await pool.query(sql, values)).rows;";

const SQL_DRIVERS: Record<string, SqlDriver> = {
  pg: {
    database: "postgres",
    connect: [
      'const { default: pg } = await import("pg");',
      "const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });",
      'pool.on("error", console.error);',
      PG_QUERY,
    ],
  },
  postgres: {
    database: "postgres",
    connect: [
      'const { default: postgres } = await import("postgres");',
      "const pool = postgres(process.env.DATABASE_URL);",
      "const query = (sql, values) => pool.unsafe(sql, values);",
    ],
  },
  mysql2: {
    database: "mysql",
    connect: [
      'const { createPool } = await import("mysql2/promise");',
      "const pool = createPool(process.env.DATABASE_URL);",
      MYSQL2_QUERY,
    ],
  },
  mariadb: {
    database: "mysql",
    connect: [
      'const { createPool } = await import("mariadb");',
      'const pool = createPool({ host: "primary", user: "app", database: "app", connectionLimit: 2 });',
      "const query = (sql, values) => pool.query(sql, values);",
    ],
  },
  "@prisma/adapter-pg": { database: "postgres", connect: ["const pool = context.primary; // A pg pool", PG_QUERY] },
};
const GIVEN_SQL: SqlDriver = {
  database: "mysql",
  connect: ["const pool = context.primary; // A mysql2 pool", MYSQL2_QUERY],
};

const FRAMEWORKS = ["@nestjs/core", "express", "fastify", "koa"];

export interface Project {
  dependencies: string[];
  /** Its SQL schema or migrations, as a relative URL from the strategy. */
  schema: string | undefined;
}

interface Starter {
  strategy: string;
  /** The project's packages that it uses. */
  drivers: string[];
}

export function starterFor({ dependencies, schema = "schema.sql" }: Project): Starter {
  const [redisName, sqlName] = [REDIS_DRIVERS, SQL_DRIVERS].map((drivers) =>
    Object.keys(drivers).find((name) => dependencies.includes(name)),
  );
  const redis = redisName ? REDIS_DRIVERS[redisName] : GIVEN_REDIS;
  const { database, connect } = sqlName ? SQL_DRIVERS[sqlName] : GIVEN_SQL;
  const [first, second] = database === "postgres" ? ["$1", "$2"] : ["?", "?"];
  const yours = FRAMEWORKS.some((name) => dependencies.includes(name))
    ? [
        'await import("./src/server.js");',
        'return { reads: { item: async () => (await context.fetch("/items/1")).json() }, writes: { ... } };',
      ]
    : [
        'const items = await import("./src/items.js");',
        "return { reads: { item: () => items.find(1) }, writes: { rename: (n) => items.rename(1, `Name ${n}`) } };",
      ];
  const strategy = `// A small application whose cache is right, to show the form of a strategy. Put your own in its place.
import { defineStrategy } from "cache-race-lab";
import { randomUUID } from "node:crypto";

const FILL_IF_LEASED = \`
  if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2], 'EX', 300) end\`;

export default defineStrategy({
  database: "${database}",
  // For your own tables: schema: new URL(${JSON.stringify(schema)}, import.meta.url),
  schema: \`CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(64) NOT NULL);
           INSERT INTO items VALUES (1, 'One'), (2, 'Two');\`,
  // The hosts "cache", "primary" and "replica" are simulated. No real server is used.
  env: { REDIS_URL: "redis://cache", DATABASE_URL: "${database}://app@primary/app" },

  // Runs once in each simulated process. For your own application, all that it needs is:
  //   ${yours.join("\n  //   ")}
  async create(context) {
    ${[...redis.connect, ...connect].join("\n    ")}

    async function cached(key, load) {
      const hit = await redis.get(key);
      if (hit !== null && !hit.startsWith("lease:")) return JSON.parse(hit);
      // The lease sits in the entry's own key, so a write's DEL revokes it.
      const token = \`lease:\${randomUUID()}\`;
      const leased = await ${redis.lease};
      const value = await load();
      // Make this a plain redis.set(key, JSON.stringify(value)) to see a race.
      if (leased) await ${redis.fill};
      return value;
    }

    return {
      // Each read must return what it would with an empty cache.
      reads: {
        item: () => cached("item:1", () => query("SELECT * FROM items WHERE id = ${first}", [1])),
      },
      // n is different for each write.
      writes: {
        async rename(n) {
          await query("UPDATE items SET name = ${first} WHERE id = ${second}", [\`Name \${n}\`, 1]);
          // Leave this out to see a read that is stale every time.
          await redis.del("item:1");
        },
      },
    };
  },
});
`;
  return { strategy, drivers: [redisName, sqlName].filter((name) => name !== undefined) };
}
