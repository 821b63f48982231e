import { check } from "cache-race-lab";

const schema = `CREATE TABLE users (id INT PRIMARY KEY, name TEXT, city VARCHAR(20));
  CREATE TABLE posts (id INT AUTO_INCREMENT PRIMARY KEY, title VARCHAR(20));
  INSERT INTO users VALUES (1, 'Ada', 'Oslo'), (2, 'Bo', 'Lima');
  INSERT INTO posts VALUES (1, 'First');`;

/** Entries in which no value can be recognised. */
export const pack = (value) => Buffer.from(JSON.stringify(value)).toString("base64");
export const unpack = (text) => JSON.parse(Buffer.from(text, "base64").toString());

/** A strategy with named operations over two small tables. `operations` gets the clients and some parts. */
export function application(operations, fields = {}) {
  return {
    schema,
    ...fields,
    create({ redis, primary }) {
      const rows = async (sql, ...values) => (await primary.query(sql, values))[0];
      return operations({
        redis,
        rows,
        user: async (id = 1) => (await rows("SELECT name, city FROM users WHERE id = ?", id))[0],
        posts: () => rows("SELECT title FROM posts ORDER BY id"),
        rename: (n) => rows("UPDATE users SET name = ? WHERE id = 1", `Name ${n}`),
        post: (n) => rows("INSERT INTO posts (title) VALUES (?)", `Post ${n}`),
        async aside(key, load) {
          const hit = await redis.get(key);
          if (hit !== null) return unpack(hit);
          const value = await load();
          await redis.set(key, pack(value), "EX", 60);
          return value;
        },
      });
    },
  };
}

export async function racesOf(strategy, options = { scenario: "in-turn" }) {
  return (await check(strategy, { ...options, repairs: false })).results.flatMap(({ races }) => races);
}

export const sentencesOf = ({ argument }) => argument.map(({ text }) => text).join(" ");

/** The keys and places that are marked as stale after the last step. */
export const staleAtEnd = ({ steps }) =>
  steps.at(-1).values.cache.flatMap(({ key, place, stale }) => (stale ? [place ?? key] : []));
