import { test } from "uvu";
import * as assert from "uvu/assert";
import { FAMILIES } from "#lab/sim/redis/table";
import { Model } from "./harness.js";

test("SET compares the value under IFEQ and IFNE", () => {
  const model = new Model();
  const replies = [
    "set k a ifeq a",
    "set k a ifne a",
    "set k b ifne a",
    "set k b IFEQ x get",
    "set k b IFEQ a get px 50",
    "get k",
  ].map((call) => model.send(call));
  assert.equal(replies, [null, "OK", null, "a", "a", "b"]);
  assert.equal([...model.tasks.keys()], ["expire:k"]);
  assert.match(model.send("rpush l a", "set l b ifne a").error, "WRONGTYPE");
  for (const call of ["set k v ifeq", "set k v nx ifeq a"])
    assert.equal(model.send(call), { error: "ERR syntax error" });
});

test("DELEX and DELIFEQ delete only what their condition allows", () => {
  const deletes = (call) => new Model().send("set k a", call);
  assert.equal(["delex k", "delex k ifeq a", "delex k IFNE b", "delifeq k a"].map(deletes), [1, 1, 1, 1]);
  assert.equal(["delex k ifeq b", "delex k ifne a", "delex j ifne a", "delifeq k b"].map(deletes), [0, 0, 0, 0]);
});

test("ranks come with their scores, and scans without their values, when asked", () => {
  const model = new Model();
  model.send("zadd z 1.5 a 2 b", "hset h f 1");
  const calls = ["zrank z b withscore", "zrevrank z a WITHSCORE", "hscan h 0 novalues", "zscan z 0 NOSCORES match a"];
  assert.equal(JSON.stringify(calls.map((call) => model.send(call))), '[[1,"2"],[1,"1.5"],["0",["f"]],["0",["a"]]]');
});

test("Lua knows Valkey's name for redis", () => {
  assert.is(new Model().eval("return server.call('echo', 'a')"), "a");
});

test("a word after any command's arguments is never answered with a syntax or arity error", () => {
  /** Where a further word is data that lacks its partner, or where options come first. */
  const paired = ["mset", "msetnx", "hset", "hmset", "zadd", "xadd", "xtrim", "xread", "xreadgroup", "config|set"];
  for (const [name, { arity }] of Object.values(FAMILIES).flatMap(Object.entries)) {
    if (paired.includes(name)) continue;
    const model = new Model();
    const args = Array.from({ length: Number.isFinite(arity[1]) ? arity[1] : arity[0] }, () => "1");
    const optional = { lpop: ["1"], rpop: ["1"], zpopmin: ["1"], zpopmax: ["1"], ping: ["1"] }[name] ?? [];
    try {
      const reply = model.send([...name.split("|"), ...args, ...optional, "NEWOPTION"]);
      assert.not.match(String(reply?.error), /syntax|wrong number|Unsupported|only support/, name);
    } catch (error) {
      assert.match(error.message, /is not modelled/, `${name}: ${error.message}`);
    }
  }
});

test("an unknown option is refused by name, wherever it stands and whoever sends it", () => {
  for (const [call, option] of [
    ["set k v ifdeq 1", "IFDEQ of the Redis command SET"],
    ["zadd z NEW 1 a", "NEW of the Redis command ZADD"],
    ["xadd x IDMPAUTO p * f v", "IDMPAUTO of the Redis command XADD"],
    ["xtrim x maxlen 1 ACKED", "ACKED of the Redis command XTRIM"],
    ["xread MAXCOUNT 1 streams x 0", "MAXCOUNT of the Redis command XREAD"],
    ["sismember s a XX", "XX of the Redis command SISMEMBER"],
  ]) {
    const refused = (error) => error.message === `The option ${option} is not modelled.`;
    assert.throws(() => new Model().send(call), refused, call);
    assert.throws(() => new Model().send("multi", call, "exec"), refused, call);
    assert.throws(
      () => new Model().send(["eval", "redis.pcall(unpack(ARGV))", "0", ...call.split(" ")]),
      refused,
      call,
    );
  }
  assert.equal(new Model().send(["set", "k", "v", "[object Object]"]), { error: "ERR syntax error" });
});

test.run();
