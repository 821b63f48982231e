// The proof that requests share no memory. Each way of sharing some must end it, since a search then skips the sharing.
import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import pino from "pino";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { usesOf } from "#lab/sim/process/memory/effects";
import { key, leasedRead, update } from "../../cases/lease.mjs";
import { count, counted as total } from "../../support/exported-counter.js";
import { inLab } from "../../support/lab.js";

/** `make` is given the context at start-up, and its result is called in each read. */
const isStateless = (make) =>
  inLab(
    {
      create(context) {
        const { redis, primary } = context;
        const extra = make(context);
        return {
          read: async (id) => (await extra(id), leasedRead(redis, primary, id)),
          write: async (id, value) => [await update(primary, id, value), await redis.del(key(id))],
        };
      },
    },
    {},
    async (lab) => lab.alone.stateless,
  );

const holding = (value) => () => () => value;

const STATELESS = {
  "a count of a reply's keys": ({ redis }) => {
    return async () => Object.keys(await redis.hgetall("item")).length;
  },
  "a constant": holding({ ttl: 5, names: ["a"], pattern: /^a/ }),
  "a local that changes": () => () => {
    const found = [];
    for (let at = 0; at < 2; at++) found.push(at);
  },
  "a counter that nothing reads": () => {
    let _reads = 0;
    const stats = { odd: 0, ms: 0 };
    return (id) => {
      _reads++;
      if (id % 2) stats.odd += 1;
      stats.ms += id - 1;
    };
  },
  "a counter that an interval logs and resets": () => {
    const stats = { reads: 0 };
    setInterval(() => {
      console.log(`${stats.reads} reads`, stats);
      stats.reads = 0;
    }, 1000);
    return () => {
      stats.reads++;
    };
  },
  "an idle interval beside a client of the application's": ({ redis }) => {
    let ticks = 0;
    const own = redis.duplicate();
    setInterval(() => ticks++, 1000);
    return () => own.get("other");
  },
  "a logger with a level, and a mixin that changes nothing": () => {
    const log = pino({ level: "error", mixin: () => ({ service: "shop" }) }, { write() {} }).child({ part: "cache" });
    return (id) => log.debug({ id, level: log.levels.values.debug }, "read");
  },
  "a token for each request": () => () => randomUUID(),
  "a listener that changes nothing": ({ redis }) => (redis.on("error", () => {}), () => redis.get("other")),
  "a method that reads its object": () => {
    class Settings {
      prefix = "item";
      keyOf(id) {
        return this.prefix + id;
      }
    }
    const settings = new Settings();
    return (id) => settings.keyOf(id);
  },
};

const STATEFUL = {
  "a variable": () => {
    let count = 0;
    return () => count++;
  },
  "a counter that a request reads": () => {
    let count = 0;
    const isLate = () => count > 5;
    return () => {
      count++;
      return isLate();
    };
  },
  "a counter whose object a request reads": () => {
    const stats = { reads: 0 };
    const all = [stats];
    return () => {
      stats.reads++;
      return JSON.stringify(all);
    };
  },
  "a counter that is a driver's option": ({ redis }) => {
    const { options } = redis;
    return () => {
      options.maxRetriesPerRequest = 0;
    };
  },
  "a counter that a listener reads": ({ redis }) => {
    let count = 0;
    redis.on("close", () => assert.ok(count < 2));
    return () => {
      count++;
    };
  },
  "a counter that another module imports": () => () => (count(), total < 0),
  "a counter that is a static field": () => {
    const stats = { reads: 0 };
    const service = new (class {
      static stats = stats;
      name = "items";
    })();
    return () => {
      stats.reads++;
      const made = "constructor";
      return service[made].stats.reads;
    };
  },
  "a counter on a logger": () => {
    const stats = { reads: 0 };
    const log = Object.assign(pino({ enabled: false }), { stats });
    return () => {
      stats.reads++;
      return log.stats.reads;
    };
  },
  "a Set on the queue": ({ queue }) => ((queue.seen = new Set()), (id) => queue.seen.add(id)),
  "a Set in the context that no request names": (context) => {
    context.seen = new Set();
    return (id) => Object.values(context).at(-1).add(id);
  },
  "a variable that a logger's hook sets": () => {
    let hasFailed = false;
    const log = pino({ hooks: { logMethod: () => (hasFailed = true) } }).child({});
    return () => (log.error("miss"), hasFailed);
  },
  "a logger's bindings": () => {
    const log = pino({}, { write() {} });
    return (id) => log.bindings().id ?? log.setBindings({ id });
  },
  "a list that one of a logger's streams fills": () => {
    const lines = [];
    const log = pino({}, pino.multistream([{ stream: { write: (line) => lines.push(line) } }]));
    return () => (log.info("read"), lines.length);
  },
  "a client's status, by a name in a template": ({ redis }) => {
    const own = redis.duplicate();
    return () => own[`status`];
  },
  "a variable that is set once a client has connected": ({ redis }) => {
    let cache;
    const own = redis.duplicate();
    own.once("ready", () => (cache = own));
    setInterval(() => {}, 1000);
    return () => cache?.get("other");
  },
  "a counter that is read once a client has connected": ({ redis }) => {
    let reads = 0;
    const own = redis.duplicate();
    own.once("ready", () => reads > 0 && own.flushdb());
    setInterval(() => {}, 1000);
    return () => {
      reads++;
    };
  },
  "a variable that an interval sets": () => {
    let age = 0;
    setInterval(() => age++, 1000);
    return () => age;
  },
  "an interval that sends a command": ({ redis }) => (setInterval(() => redis.info(), 60_000), () => {}),
  "an interval that throws in the end": () => {
    let ticks = 0;
    setInterval(() => {
      ticks++;
      if (ticks > 5) throw new Error("late");
    }, 60_000);
    return () => {};
  },
  "a timeout from start-up": () => (setTimeout(() => {}, 60_000), () => {}),
  "a variable in a pattern": () => {
    let last;
    return (id) => ([last] = [last ?? id]);
  },
  "a property": () => {
    const seen = {};
    return (id) => (seen[id] = true);
  },
  "a property, through another name": () => {
    const seen = {};
    return () => {
      const alias = seen;
      alias.any = true;
    };
  },
  "an object that a fresh one holds": () => {
    const seen = {};
    return () => {
      const holder = { seen };
      holder.seen.any = true;
    };
  },
  "Object.assign": () => {
    const seen = {};
    return () => Object.assign(seen, { any: true });
  },
  "an array": () => {
    const seen = [];
    return (id) => seen.push(id);
  },
  "an array, by a computed method": () => {
    const [seen, method] = [[], "push"];
    return (id) => seen[method](id);
  },
  "a Map": holding(new Map()),
  "a WeakSet": holding(new WeakSet()),
  "a Date": holding(new Date(0)),
  "a Buffer": holding(Buffer.alloc(1)),
  "a promise": holding(Promise.resolve()),
  "a global pattern": holding(/a/g),
  "a proxy": holding(new Proxy({}, {})),
  "a generator": holding([1, 2].values()),
  "an emitter": holding(new EventEmitter()),
  "an asynchronous context": holding(new AsyncLocalStorage()),
  "a bound function": () => Set.prototype.add.bind(new Set()),
  "a private field": () => {
    const counter = new (class {
      #count = 0;
      next() {
        return this.#count++;
      }
    })();
    return () => counter.next();
  },
  "the object of an arrow function": () =>
    new (class {
      seen = new Set();
      note = (id) => this.seen.add(id);
    })().note,
  "a listener that sends a command": ({ redis }) => (redis.on("reconnecting", () => redis.flushdb()), () => {}),
  "a symbol on a client": ({ primary }) => {
    const seen = Symbol("seen");
    primary[seen] = new Set();
    return (id) => primary[seen].add(id);
  },
  "a computed property of a client": ({ primary }) => {
    const seen = ["se", "en"].join("");
    primary[seen] = new Set();
    return (id) => primary[seen].add(id);
  },
  "a property of a client, by a name that the request holds": ({ primary }) => {
    primary.seen = new Set();
    return (id) => {
      const name = "seen";
      primary[name].add(id);
    };
  },
  "the values of a client": ({ redis: client }) => {
    return () => Object.values(client).includes("ready");
  },
  "the values of a client under another name": ({ redis }) => {
    const valuesOf = (it) => Object.values(it);
    return () => valuesOf(redis).includes("ready");
  },
  "a client's fields by their keys": ({ redis }) => {
    const valuesOf = (it) => Object.keys(it).map((key) => it[key]);
    return () => valuesOf(redis).includes("ready");
  },
  "a getter": () => {
    let count = 0;
    const counter = {
      get next() {
        return count++;
      },
    };
    return () => counter.next;
  },
  "a global": () => () => globalThis.seen,
  "the process's id": () => () => process.pid,
  "a token from start-up": () => holding(randomUUID())(),
  "a variable that a driver's listener sets": ({ redis }) => {
    let isUp = true;
    redis.on("close", () => (isUp = false));
    return () => isUp;
  },
  "a property of a client": ({ redis }) => ((redis.seen = new Set()), (id) => redis.seen.add(id)),
  "a method that was put on a client": ({ redis }) => {
    const [get, seen] = [redis.get.bind(redis), new Map()];
    redis.get = (name) => seen.get(name) ?? get(name);
    return () => redis.get("other");
  },
  "a client's status": ({ redis }) => {
    return () => redis.status;
  },
  "a connection that is held": ({ primary }) => {
    return async () => (await primary.getConnection()).release();
  },
  "a pool that does not wait": ({ mysql2 }) => {
    const pool = mysql2.createPool({ host: "primary", waitForConnections: false }).promise();
    return () => pool.query("SELECT 1");
  },
  "a client that gives up reconnecting": ({ redis }) => ((redis.options.retryStrategy = () => null), () => {}),
  "a WATCH that is left": ({ redis }) => {
    return () => redis.watch("other");
  },
};

for (const [cases, expected] of [
  [STATELESS, true],
  [STATEFUL, false],
]) {
  for (const [name, make] of Object.entries(cases)) {
    test(`${name} is ${expected ? "no " : ""}shared state`, async () => assert.is(await isStateless(make), expected));
  }
}

test("a statement that is given a name after it was made is shared state", async () => {
  const read = ({ primary }) => ({
    async read() {
      const statement = { text: "SELECT value FROM items WHERE id = 1" };
      statement.name = "item";
      return (await primary.query(statement)).rows[0].value;
    },
  });
  assert.not(await inLab({ database: "postgres", create: read }, {}, async (lab) => lab.alone.stateless));
});

test("a function's text gives the variables and properties that it names", () => {
  const { variables, properties, changed } = usesOf("async read({ id }) { let row; row = await db.find(id); }");
  assert.equal([[...variables], properties, [...changed]], [["id", "row", "db"], new Set(["id", "find"]), ["row"]]);
});

test.run();
