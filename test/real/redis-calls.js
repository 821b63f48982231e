/** Generators of Redis calls, good and bad, over so few keys and values that they keep meeting. */
import { createHash } from "node:crypto";
import fc from "fast-check";
import { RELAYS, SCRIPTS } from "./redis-scripts.js";

const pick = (...values) => fc.constantFrom(...values);
const words = (text) => pick(...text.split(" "));
const mostly = (usual, rare, weight = 8) => fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 });
const arbitrary = (part) => (typeof part === "string" ? fc.constant(part) : part);
const seq = (...parts) => fc.tuple(...parts.map(arbitrary)).map((args) => args.flat(Infinity));
const some = (...parts) => fc.array(seq(...parts), { minLength: 1, maxLength: 3 });
const maybe = (...parts) => fc.array(seq(...parts), { maxLength: 1 });
const anyCase = (text) => words(`${text} ${text.toUpperCase()}`);
const options = (...choices) => fc.array(fc.oneof(...choices), { maxLength: 3 });

export const KEYS = ["s1", "s\xff", "h1", "e1", "e2", "l1", "l2", "z1", "z2", "x1", "x2"];
const key = pick(...KEYS);
const [s, h, e, l, z, x] = ["s", "h", "e", "l", "z", "x"].map((type) =>
  mostly(pick(...KEYS.filter((name) => name[0] === type)), key),
);

const oddInteger = pick("", "x", "1.5", "01", "+1", " 1", "-0", "9223372036854775808");
const index = mostly(fc.integer({ min: -5, max: 5 }).map(String), oddInteger, 20);
const amount = mostly(index, words("9223372036854775807 -9223372036854775808 9007199254740993"));
const member = pick("a", "b", "1", "2", "10", "-3", "", "__proto__", "\xc3\xa9\0");
const value = fc.oneof(member, amount, pick("2.5", '{"a":1}', "a b\r\n"));
const decimal = mostly(
  words("0 1 2 -1 1.5 -0.25 .5 3. 1e2 1E-7 0.1 1000.1 1893456000000 1e17 inf -inf +inf"),
  pick("x", "", "nan", " 1"),
  20,
);
const bound = fc.oneof(
  decimal,
  decimal.map((text) => `(${String(text)}`),
  words("-inf +inf"),
);
const pattern = fc.oneof(
  words("* __key* s* ?1 [a-h]* *[^1] a"),
  fc.string({ unit: words("* ? [ ] ^ - \\ s e l 1 2 a b"), maxLength: 5 }),
);
const channel = words("a b s1 __keyspace@0__:s1 __keyevent@0__:del");
const cursor = mostly(fc.constant("0"), fc.constant("x"), 20);
const scanOptions = [seq(anyCase("match"), pattern), seq(anyCase("count"), mostly(fc.constant("1000"), words("0 x")))];
const limit = seq(anyCase("limit"), index, index);
const rangeOptions = options(anyCase("withscores"), limit);
const side = mostly(anyCase("left right"), member);
const timeout = mostly(words("0 1000 999.5"), words("-1 x"), 20);
const lexBound = mostly(
  fc.oneof(words("- +"), ...["[", "("].map((bracket) => member.map((text) => bracket + text))),
  member,
  20,
);
const streamId = mostly(words("0 0-0 1 1-1 1-2 2-0 3 3-1 5-5 8 9-1"), words("x 1- -1 - 18446744073709551616"), 20);
const streamBound = fc.oneof(streamId, words("- + (0 (1-1 (3 (9 (-"));
const trimming = seq(
  fc.oneof(seq(anyCase("maxlen"), maybe(words("~ =")), index), seq(anyCase("minid"), maybe(words("~ =")), streamId)),
  mostly(seq(), seq(anyCase("limit"), index)),
);
const group = mostly(fc.constant("g"), fc.constant("h"), 3);
const readOptions = [seq(anyCase("count"), index), seq(anyCase("block"), mostly(words("0 1000000"), words("-1 x")))];
const sources = (id) => seq(anyCase("streams"), mostly(seq(x, id), seq("x1", "x2", id, id), 3));

/** A lifetime that outlasts the test is left as `{ unit, rank }`, for `withLifetimes` to fill in. */
const lifetime = (unit) => mostly(fc.record({ unit: fc.constant(unit), rank: fc.nat(3) }), words("0 -1 x 1.5"), 4);
const ttl = fc.oneof(...["ex", "px", "exat", "pxat"].map((unit) => seq(anyCase(unit), lifetime(unit))));
const expire = (unit) => [key, lifetime(unit), options(anyCase("nx xx gt lt"))];

/** No two lifetimes of a run end within ten seconds of each other, so GT and LT never hang on the real clock. */
export function withLifetimes(startMs) {
  let count = 0;
  return (call) =>
    call.map((arg) => {
      if (typeof arg === "string") return arg;
      const seconds =
        (arg.rank + 1) * 100_000 + 10 * count++ + (arg.unit.endsWith("at") ? Math.floor(startMs / 1000) : 0);
      return String(arg.unit.startsWith("p") ? seconds * 1000 : seconds);
    });
}

const each = (names, ...parts) => Object.fromEntries(names.split(" ").map((name) => [name, parts]));

/** The arguments of each command, by family. */
const DATA = [
  {
    ...each("get getdel strlen incr decr", s),
    ...each("setnx getset append", s, value),
    ...each("incrby decrby", s, amount),
    ...each("mset msetnx", some(s, value)),
    set: [s, value, options(anyCase("nx xx get keepttl"), ttl)],
    setex: [s, mostly(lifetime("ex"), words("9223372036854775807")), value],
    psetex: [s, mostly(lifetime("px"), words("9223372036854775807")), value],
    getex: [s, options(anyCase("persist"), ttl)],
    mget: [some(key)],
    getrange: [s, index, index],
    incrbyfloat: [s, decimal],
  },
  {
    ...each("del unlink exists touch", some(key)),
    ...each("type ttl pttl expiretime pexpiretime persist", key),
    ...each("rename renamenx", key, key),
    expire: expire("ex"),
    pexpire: expire("px"),
    expireat: expire("exat"),
    pexpireat: expire("pxat"),
    keys: [pattern],
    scan: [cursor, "count", "1000", options(...scanOptions, seq(anyCase("type"), anyCase("string hash zset other")))],
  },
  {
    ...each("hset hmset", h, some(member, value)),
    ...each("hget hexists hstrlen", h, member),
    ...each("hdel hmget", h, some(member)),
    ...each("hlen hgetall hkeys hvals", h),
    hsetnx: [h, member, value],
    hincrby: [h, member, amount],
    hincrbyfloat: [h, member, decimal],
    hscan: [h, cursor, options(...scanOptions)],
  },
  {
    ...each("sadd srem smismember", e, some(member)),
    ...each("smembers scard", e),
    ...each("sunion sinter sdiff", some(e)),
    ...each("sunionstore sinterstore sdiffstore", e, some(e)),
    sismember: [e, member],
    smove: [e, e, member],
    sscan: [e, cursor, options(...scanOptions)],
  },
  {
    ...each("lpush rpush lpushx rpushx", l, some(member)),
    ...each("lpop rpop", l, maybe(index)),
    ...each("lrange ltrim", l, index, index),
    ...each("lset lrem", l, index, member),
    llen: [l],
    lindex: [l, index],
    linsert: [l, mostly(anyCase("before after"), member), member, member],
    lmove: [l, l, side, side],
    rpoplpush: [l, l],
    ...each("blpop brpop", some(l), timeout),
    blmove: [l, l, side, side, timeout],
    brpoplpush: [l, l, timeout],
    lpos: [l, member, options(seq(anyCase("rank count maxlen"), index))],
  },
  {
    ...each("zrem zmscore", z, some(member)),
    ...each("zscore zrank zrevrank", z, member),
    ...each("zpopmin zpopmax", z, maybe(index)),
    ...each("zcount zremrangebyscore", z, bound, bound),
    ...each("zrangebyscore zrevrangebyscore", z, bound, bound, rangeOptions),
    zadd: [z, options(anyCase("nx xx gt lt ch incr")), some(decimal, member)],
    zincrby: [z, decimal, member],
    zcard: [z],
    zremrangebyrank: [z, index, index],
    zrange: [
      z,
      fc.oneof(seq(index, index), seq(bound, bound, anyCase("byscore"))),
      maybe(anyCase("rev")),
      rangeOptions,
    ],
    zrevrange: [z, index, index, rangeOptions],
    zscan: [z, cursor, options(...scanOptions)],
    ...each("bzpopmin bzpopmax", some(z), timeout),
  },
  {
    zadd: ["z2", some("0", member)],
    ...each("zlexcount zremrangebylex", "z2", lexBound, lexBound),
    ...each("zrangebylex zrevrangebylex", "z2", lexBound, lexBound, rangeOptions),
    zrange: ["z2", lexBound, lexBound, anyCase("bylex"), maybe(anyCase("rev")), rangeOptions],
  },
  {
    xadd: [
      x,
      maybe(anyCase("nomkstream")),
      maybe(trimming),
      fc.oneof(streamId, words("0-* 3-* 9-* 9-*")),
      some(member, value),
    ],
    ...each("xrange xrevrange", x, streamBound, streamBound, maybe(anyCase("count"), index)),
    xlen: [x],
    xtrim: [x, trimming],
    xdel: [x, some(streamId)],
    xread: [options(...readOptions), sources(fc.oneof(streamId, fc.constant("$")))],
    xreadgroup: [
      anyCase("group"),
      group,
      words("a b"),
      options(...readOptions, anyCase("noack")),
      sources(mostly(fc.constant(">"), streamId, 2)),
    ],
    xgroup: ["create", x, group, fc.oneof(streamId, fc.constant("$")), maybe(anyCase("mkstream"))],
    xack: [x, group, some(streamId)],
  },
];

/** Keys that are mostly empty, so that several commands wait on one at a time. */
const [, , , , LISTS, SORTED_SETS, , STREAMS] = DATA;
DATA.push({
  ...Object.fromEntries(
    Object.entries({ ...LISTS, ...SORTED_SETS }).filter(([name]) => /^(?:b|rpush$|zadd)/.test(name)),
  ),
  del: ["l1", "l2", "z1", "z2"],
  unlink: [x],
  xadd: [x, "9-*", member, value],
  xread: ["block", "1000000", sources(fc.constant("$"))],
  xreadgroup: ["group", "g", words("a b"), maybe("count", "1"), "block", "0", "streams", "x1", ">"],
  xgroup: STREAMS.xgroup,
});

export const NOTIFY = "notify-keyspace-events";

const CHATTER = {
  ...each("dbsize time"),
  ...each("flushdb flushall", maybe(anyCase("sync async"))),
  ping: [maybe(value)],
  echo: [value],
  info: [maybe(anyCase("server persistence replication cluster"))],
  select: [words("0 x")],
  client: [anyCase("setname"), value],
  quit: [],
  config: [fc.oneof(seq("get", NOTIFY), seq("set", NOTIFY, pick("", "KEA", "Egx", "K$lshzt")))],
};

const PUBSUB = {
  subscribe: [some(channel)],
  psubscribe: [some(pattern)],
  unsubscribe: [options(channel)],
  punsubscribe: [options(pattern)],
};

/** Later versions give ZRANK a third argument. */
const lengthened = (args) => [...args, "extra!", ...(args[0].endsWith("rank") ? ["extra!"] : [])];

/** Now and then a call loses its last argument, or gains one. A further word would be refused as an option. */
function callsOf(family) {
  const call = fc.oneof(...Object.entries(family).map(([name, parts]) => seq(name, ...parts)));
  const damaged = call.chain((args) => pick(args.slice(0, Math.max(1, args.length - 1)), lengthened(args)));
  return mostly(call, damaged, 15);
}

const script = pick(...SCRIPTS);
const cachedScript = pick(...SCRIPTS.filter((body) => /redis.call\(.(GET|get)., KEYS/.test(body)));
const sha = cachedScript.map((body) => createHash("sha1").update(body).digest("hex"));
const scriptArguments = [mostly(fc.constant("1"), words("-1 9 x"), 20), key, value, value];
const scripting = fc.oneof(
  callsOf(each("eval eval_ro", mostly(script, cachedScript), ...scriptArguments)),
  callsOf(each("eval", script, ...scriptArguments)),
  callsOf(
    each(
      "evalsha evalsha_ro",
      mostly(
        sha,
        fc.oneof(
          member,
          sha.map((hex) => hex.toUpperCase()),
        ),
      ),
      ...scriptArguments,
    ),
  ),
  seq(
    "script",
    mostly(seq(anyCase("load"), mostly(cachedScript, script)), seq(anyCase("flush"), maybe(anyCase("sync async ?")))),
  ),
  seq("script", anyCase("exists"), some(sha)),
);

const publish = seq("publish", channel, value);
const control = callsOf({ ...each("multi exec discard unwatch"), watch: [some(key)] });
const connection = words("a/0 a/1 b/0 b/1");

/** Fills a key of each type, so that most calls meet data. */
const filling = fc.tuple(
  seq("mset", "s1", value, "s\xff", value),
  seq("hset", "h1", some(member, value)),
  ...["e1", "e2"].map((name) => seq("sadd", name, some(member), some(member))),
  ...["l1", "l2"].map((name) => seq("rpush", name, some(member), some(member))),
  seq("zadd", "z1", ...Array(5).fill(seq(words("0 1 1.5 2 -1 0.1"), member))),
  seq("zadd", "z2", ...Array(4).fill(seq("0", member))),
  ...["1-1", "1-2", "3-0"].map((id) => seq("xadd", "x1", id, member, value)),
  seq("xgroup", "create", "x1", "g", "0"),
  seq("config", "set", NOTIFY, "KEA"),
);

/** Redis 7.0 keeps these out of scripts. Later versions, like the model, have them time out at once. */
const BLOCKING = /^b(?:[lrz]pop|lmove|lock)/i;

function stepsOf(family) {
  const data = mostly(callsOf(family), callsOf(DATA[1]), 5);
  const relayed = seq(
    words("eval eval eval eval_ro"),
    pick(...RELAYS),
    "0",
    mostly(data, fc.oneof(control, publish, callsOf(CHATTER))),
  ).filter((args) => !args.some((arg) => typeof arg === "string" && BLOCKING.test(arg)));
  const call = mostly(data, fc.oneof(relayed, relayed, scripting, scripting, publish), 2);
  const one = (calls, from = connection) => fc.record({ connection: from, calls: calls.map((args) => [args]) });
  const transaction = fc.array(call, { maxLength: 3 }).map((calls) => [["multi"], ...calls, ["exec"]]);
  const weighted = [
    [40, one(call)],
    [5, fc.record({ connection, calls: transaction })],
    [4, one(seq("watch", some(key)))],
    [2, one(control)],
    [2, one(callsOf(CHATTER))],
    [4, one(mostly(callsOf(PUBSUB), fc.oneof(data, seq("ping", maybe(value))), 4), words("c/0 d/0"))],
    [2, one(publish)],
    [2, fc.record({ event: words("expire evict disconnect timeout"), choice: fc.nat(7) })],
  ];
  const step = fc.oneof(...weighted.map(([weight, arbitrary]) => ({ weight, arbitrary })));
  return fc.tuple(filling, fc.array(step, { maxLength: 60, size: "max" }));
}

/** Steps are `{ connection, calls }`, or `{ event, choice }` for an expiry or a fault. */
export const steps = fc
  .oneof(...DATA.map(stepsOf))
  .map(([calls, rest]) => [
    { connection: "a/0", calls },
    { connection: "e/0", calls: [["psubscribe", "__keyevent*"]] },
    ...rest,
  ]);
