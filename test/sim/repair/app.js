import * as assert from "uvu/assert";
import { check } from "cache-race-lab";
import { application } from "../process/project.js";

export const CLIENTS = {
  ioredis: `const redis = new (await import("ioredis")).Redis("redis://cache");`,
  "ioredis with a prefix, a database and pipelining": `const redis = new (await import("ioredis")).Redis("redis://cache/2", { keyPrefix: "app:", enableAutoPipelining: true });`,
  "node-redis 4": `const redis = await (await import("redis4")).createClient({ url: "redis://cache" }).on("error", () => {}).connect();`,
  "node-redis 6": `const redis = await (await import("redis")).createClient({ url: "redis://cache" }).on("error", () => {}).connect();`,
};

export const UPDATE = `await primary.query("UPDATE items SET value = ? WHERE id = 1", ["v" + n]);`;
export const DELETE = `await redis.del("item");`;

/** Cache-aside, in parts that a test replaces as a person would edit them. */
const PARTS = {
  client: CLIENTS.ioredis,
  get: `const hit = await redis.get("item");`,
  select: `const [[row]] = await primary.query("SELECT value FROM items WHERE id = 1");`,
  fill: `await redis.set("item", row.value);`,
  answer: "value",
  write: UPDATE + "\n" + DELETE,
  reads: "",
};

export const LEASE = {
  get: `const token = "lease:" + crypto.randomUUID();
    const hit = await redis.eval(\`local held = redis.call('GET', KEYS[1])
      if not held then redis.call('SET', KEYS[1], ARGV[1], 'PX', 5000) return false end
      if string.find(held, '^lease:') then return false end
      return held\`, 1, "item", token);`,
  fill: `await redis.eval("if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2]) end", 1, "item", token, row.value);`,
};

export function sourceOf(given) {
  const { client, get, select, fill, answer, write, reads } = { ...PARTS, ...given };
  return `export default {
  async create({ primary, replica }) {
    ${client}
    async function load() {
      ${get}
      if (hit !== null) return hit;
      ${select}
      ${fill}
      return row.value;
    }
    return {
      reads: { show: () => load().then((value) => ${answer}), ${reads} },
      writes: {
        async edit(n) {
          ${write}
        },
      },
    };
  },
};`;
}

export const run = (parts, options) => check(application({ "app.mjs": sourceOf(parts) }), options);

export const racesOf = (result) => result.results.flatMap(({ races }) => races);

export function repairLike(races, pattern) {
  const repair = races.flatMap(({ repairs }) => repairs).find(({ text }) => pattern.test(text));
  assert.ok(repair, JSON.stringify(races.map(({ cause, repairs, tried }) => ({ cause, repairs, tried }))));
  return repair;
}

/**
 * Finds a repair, makes it in the source, and expects the verdict that was promised. `edit` is given the repair.
 * `line` is part of the line that the repair has to name.
 */
export async function keepsPromise({ parts = {}, options, text, line, edit, verdict = "safe" }) {
  const repair = repairLike(racesOf(await run(parts, options)), text);
  assert.match(repair.text, `app.mjs:${repair.site.line}`);
  assert.match(repair.site.code, line);
  const edited = await run(
    { ...parts, ...(edit instanceof Function ? edit(repair) : edit) },
    { ...options, repairs: false },
  );
  assert.equal([repair.verdict, edited.verdict], [verdict, verdict]);
  return repair;
}
