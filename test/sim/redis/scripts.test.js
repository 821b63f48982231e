import { test } from "uvu";
import * as assert from "uvu/assert";
import { LabError } from "#lab/sim/errors";
import { Model } from "./harness.js";

const RETURN_ONE = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db";

const labError = (text) => (error) => error instanceof LabError && error.message.includes(text);

test("values cross between Lua and Redis as they do on a real server", () => {
  const model = new Model();
  assert.equal(model.eval("return {3.9, true, false, 'a', cjson.null, nil, 1}"), [3, 1, null, "a", null]);
  assert.is(model.eval("return ('a,b'):gsub(',', ';')"), "a;b");
  assert.is(model.eval("return redis.call('echo', 1893456000000123)"), "1893456000000123");
  assert.is(model.eval("return redis.call('set', 'k', 'v').ok"), "OK");
  assert.match(model.eval("\nredis.call('incr', 'k')").error, /^ERR value is not an integer.*, on @user_script:2\.$/);
});

test("the script cache is part of the state", () => {
  const model = new Model();
  const before = model.server.snapshot();
  model.eval("return 1");
  assert.is(model.send(`evalsha ${RETURN_ONE} 0`), 1);
  model.server.restore(before);
  assert.match(model.send(`evalsha ${RETURN_ONE} 0`).error, /^NOSCRIPT/);
});

test("a server that forgets scripts keeps no trace of EVAL", () => {
  const model = new Model({ forgetScripts: true });
  const before = model.server.snapshot();
  model.eval("return 1");
  assert.is(model.server.snapshot(), before);
});

test("a script still runs after so many others that it had to be compiled again", () => {
  const model = new Model();
  model.eval("return 1");
  for (let i = 2; i < 2500; i++) assert.is(model.eval(`return ${i}`), i);
  assert.is(model.send(`evalsha ${RETURN_ONE} 0`), 1);
});

test("an endless script is stopped, even if it catches errors, and the next script runs", () => {
  const model = new Model();
  for (const script of ["while true do end", "while true do pcall(function() while true do end end) end"]) {
    assert.throws(() => model.eval(script), labError("without ending"));
    assert.is(model.eval("return 1"), 1);
  }
});

test("a script cannot swallow a refusal, or go on writing after one", () => {
  const model = new Model();
  assert.throws(() => model.eval("redis.pcall('spop', 'k') redis.pcall('set', 'k', 1)"), labError("SPOP"));
  assert.throws(() => model.eval("pcall(math.random) return 1"), labError("math.random"));
  assert.equal(model.server.entries(), []);
});

test("nothing that a script changes outlives it", () => {
  const model = new Model();
  model.eval("KEYS[1] = 'x'");
  for (const name of ["redis.call", "math.floor", "cjson.encode", "string.x", "pcall", "x"]) {
    assert.match(model.eval(`${name} = 1`).error, "readonly", name);
  }
  assert.equal(model.eval("return {redis.call('echo', math.floor(1.5)), cjson.encode(1), #KEYS}"), ["1", "1", 0]);
  for (const script of [
    "cjson.encode_number_precision(3)",
    "_G.math.random()",
    "tostring({})",
    "collectgarbage('count')",
  ]) {
    assert.throws(() => model.eval(script), labError("is not modelled"), script);
  }
});

test.run();
