import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { jsonAnswer } from "#lab/sim/process/answer";
import { programOf } from "#lab/sim/process/load";
import { drive, failureOf } from "./drive.js";

/** The outputs of the boot and of each call. */
const outputsOf = (created, ...calls) =>
  drive(programOf({ create: () => created }, "mine"), async (deliver, boot) => {
    const outputs = [...boot.outputs];
    for (const [request, call] of calls.entries()) {
      outputs.push(...(await deliver({ kind: "request", request, call })).outputs);
    }
    return outputs;
  });

test("named reads and writes are announced and served", async () => {
  let last = 0;
  const created = {
    reads: { last: () => ({ last, at: new Date(0) }), text: () => "a" },
    writes: { set: (n) => (last = n) },
  };
  const calls = [
    { op: "write", name: "set", n: 7 },
    { op: "read", name: "last" },
    { op: "read", name: "text" },
  ];
  assert.equal(await outputsOf(created, ...calls), [
    { kind: "ready", ops: ["read", "write"], names: { reads: ["last", "text"], writes: ["set"] } },
    { kind: "end", request: 0, value: null },
    { kind: "end", request: 1, value: '{"at":"1970-01-01T00:00:00.000Z","last":7}', shape: { "/at": "Date" } },
    { kind: "end", request: 2, value: '"a"' },
  ]);
});

test("a strategy may have only reads or only writes", async () => {
  assert.equal((await outputsOf({ writes: { take() {} } }))[0].names, { reads: [], writes: ["take"] });
  assert.equal((await outputsOf({ read() {} }))[0].ops, ["read"]);
});

test("a mistake in what create returns is named", async () => {
  for (const [created, message, call] of [
    [{ reads: { a: Promise.resolve() } }, /mine: reads\.a must be a function/],
    [{ reads: [() => 1] }, /must be an object with a function for each name/],
    [{ reads: {} }, /nothing to check/],
    [{ reads: { a() {} }, write: { b() {} } }, /misspelling of "writes"/],
    [{ reads: { a() {} }, write() {} }, /Use one form/],
    [{ reads: { orders() {} } }, /Did you mean "orders"/, { op: "read", name: "order" }],
    [{ reads: { a: () => ({ b: Promise.resolve() }) } }, /"a" returns a Promise at \/b/, { op: "read", name: "a" }],
  ]) {
    assert.match((await failureOf(outputsOf(created, ...(call ? [call] : [])))).message, message);
  }
});

test("the setup role runs setup, and not create", async () => {
  const program = programOf({ setup: ({ params }) => Promise.reject(new Error(params.text)), create() {} }, "mine");
  const outputs = await drive(program, (_, boot) => boot.outputs, { role: "setup", params: { text: "ran" } });
  assert.equal(outputs, [{ kind: "uncaught", error: "Error: ran" }]);
});

test("a field of the wrong kind is named", () => {
  for (const [fields, message] of [
    [{ database: "pg" }, /database must be "mysql" or "postgres"/],
    [{ env: { A: undefined } }, /variable A must be/],
    [{ hosts: { "localhost:6379": "redis" } }, /host localhost:6379 must be "cache"/],
    [{ dataKeys: "views:*" }, /dataKeys must be an array/],
    [{ accept: [{ reads: "a" }] }, /accept\[0\] has the field "reads"/],
    [{ accept: [{ reason: "slow" }] }, /must name a read, a write or a cause/],
    [{ datakeys: [] }, /misspelling of "dataKeys"/],
  ]) {
    assert.throws(() => programOf(Object.assign({ create() {} }, fields), "mine"), message);
  }
});

test("every type that JSON loses has a shape, and its contents are compared", () => {
  const pairs = {
    Date: [new Date(0), new Date(1)],
    Map: [new Map([[1, 2]]), new Map([[1, 3]])],
    Set: [new Set([1]), new Set([2])],
    BigInt: [1n, 2n],
    RegExp: [/a/, /b/],
    Error: [new Error("a"), new Error("b")],
    Buffer: [Buffer.from("a"), Buffer.from("b")],
    Float32Array: [Float32Array.of(1), Float32Array.of(2)],
    ArrayBuffer: [new ArrayBuffer(1), new ArrayBuffer(2)],
    DataView: [new DataView(new ArrayBuffer(1)), new DataView(new ArrayBuffer(2))],
    String: [Object("a"), Object("b")],
    URL: [new URL("a:1"), new URL("a:2")],
    NaN: [NaN, 1],
    undefined: [undefined, 1],
  };
  for (const [type, pair] of Object.entries(pairs)) {
    const [first, second] = pair.map((value) => jsonAnswer({ "a/b": [value] }));
    assert.equal(first.shape, { "/a~1b/0": type });
    assert.is.not(first.value, second.value, type);
  }
  const user = { posts: [] };
  user.posts.push({ user });
  assert.equal(jsonAnswer(user), { value: '{"posts":[{"user":{"$ref":"#"}}]}' });
});

test("an answer has the value of its copy through JSON, and the copy has no shape", () => {
  const values = fc.anything({ withDate: true, withBoxedValues: true, withSparseArray: true, withTypedArray: true });
  const property = fc.property(values, (value) => {
    assert.equal(jsonAnswer(JSON.parse(JSON.stringify([value]))), { value: jsonAnswer([value]).value });
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test.run();
