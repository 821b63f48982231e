import { test } from "uvu";
import * as assert from "uvu/assert";
import { builtIn } from "#lab/strategies/catalogue";
import { key } from "#lab/strategies/parts";
import { search } from "../support/lab.js";

/** A built-in strategy, with `change` applied to the context of each of its processes. */
async function mutant(name, change) {
  const original = await builtIn(name);
  return {
    ...original,
    create: (context) => original.create({ ...context, ...change(context) }),
    ...("worker" in original && { worker: (context) => original.worker({ ...context, ...change(context) }) }),
  };
}

function withoutLine(redis, pattern, when = () => true) {
  const run = redis.eval.bind(redis);
  redis.eval = (script, ...rest) => run(when(rest) ? script.replace(pattern, "") : script, ...rest);
}
const GUARD = /if .* then return 0 end/;

/** Which request a versioned SET belongs to shows in the pool that it last selected from. */
function plainSetAfter(pool) {
  return (context) => {
    let selected = false;
    const query = context[pool].query.bind(context[pool]);
    context[pool].query = (...args) => ((selected = true), query(...args));
    withoutLine(context.redis, GUARD, () => selected);
  };
}

const MUTANTS = [
  ["lease", "without its token check", {}, ({ redis }) => withoutLine(redis, GUARD)],
  [
    "lease",
    "without revocation",
    {},
    ({ redis }) => {
      const script =
        "if string.sub(redis.call('GET', KEYS[1]) or '', 1, 6) ~= 'lease:' then redis.call('DEL', KEYS[1]) end";
      redis.del = () => redis.eval(script, 1, key(1));
    },
  ],
  ["versioned", "with a plain SET in the fill", {}, plainSetAfter("replica")],
  ["versioned", "with a plain SET in the write", { readers: 0, writers: 2 }, plainSetAfter("primary")],
  [
    "lease-binlog",
    "with a worker that does not wait for the commit",
    { replicas: 0, crash: 1 },
    ({ primary }) => ({ primary: { query: (sql, values) => primary.query(sql.split(" LOCK")[0], values) } }),
  ],
  [
    "lease-binlog",
    "filling from the replica",
    { replicas: 1 },
    ({ primary, replica }) => ({
      primary: { query: (sql, values) => (sql.startsWith("SELECT") ? replica : primary).query(sql, values) },
    }),
  ],
  [
    "lease-binlog",
    "without the worker's retry",
    { fail: 2 },
    ({ queue }) => ({ queue: { ...queue, consume: async () => {}, send: async () => {} } }),
  ],
];

for (const [name, mutation, options, change] of MUTANTS) {
  test(`${name} ${mutation} has a race where the original is safe`, async () => {
    assert.is((await search(name, options)).verdict, "safe");
    assert.is((await search(await mutant(name, change), options)).verdict, "race");
  });
}

test.run();
