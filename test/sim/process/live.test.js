import crypto from "node:crypto";
import fs from "node:fs";
import net from "node:net";
import timers from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { startProcess } from "#lab/sim/process/live";
import { programOf } from "#lab/sim/process/load";
import { withRuntime } from "#lab/sim/process/runtime";
import { drive, failureOf, OPTIONS, READ, reading, runRead } from "./drive.js";

const boot = (strategy, options) => drive(programOf(strategy, "mine"), (_, reaction) => reaction.outputs, options);
const methods = { read() {}, write() {} };

test("every global is left as it was found, even when the work throws", async () => {
  const owners = [globalThis, process, console, Math, Date, Date.prototype, performance, crypto, fs, timers];
  const functions = () =>
    [...owners, net.Socket.prototype].map((owner) =>
      Object.entries(Object.getOwnPropertyDescriptors(owner)).filter(([, { value }]) => typeof value === "function"),
    );
  // Node itself defines a global, and wraps `process.chdir`, when these are first used.
  assert.ok(MessageChannel && BroadcastChannel && AbortSignal && (await import("node:worker_threads")));
  const before = functions();
  await failureOf(drive(reading(Date.now), () => Promise.reject(new Error("stop"))));
  const changed = functions().flatMap((entries, index) =>
    entries.filter(([key, now]) => !before[index].some(([old, was]) => old === key && was.value === now.value)),
  );
  assert.equal(
    changed.map(([key]) => key),
    [],
  );
});

test("concurrent callers take turns", async () => {
  const events = [];
  const work = (name) => withRuntime(async () => events.push(name, await sleep(2, `${name} done`)));
  await Promise.all([work("a"), work("b")]);
  assert.equal(events, ["a", "a done", "b", "b done"]);
});

test("foreign ticks and microtasks never run as part of a process", async () => {
  const years = new Set();
  let done = false;
  const foreign = async () => {
    for (let round = 0; round < 300 && !done; round++) {
      years.add(new Date().getFullYear());
      await (round % 7 === 0 ? new Promise((resolve) => process.nextTick(resolve)) : null);
    }
  };
  const reaction = await drive(
    reading(() => "v0"),
    (deliver) => (void foreign(), deliver(READ)),
  );
  done = true;
  assert.equal([...years], [new Date().getFullYear()]);
  assert.is(reaction.readClock, false);
});

test("boot reports the repository's methods, or what create threw", async () => {
  assert.equal(await boot({ create: async () => ({ ...methods, remove() {} }) }), [
    { kind: "ready", ops: ["read", "write", "remove"] },
  ]);
  assert.equal(await boot({ create: () => Promise.reject(new TypeError("no")) }), [
    { kind: "uncaught", error: "TypeError: no" },
  ]);
  assert.equal(await boot({ create() {}, worker() {} }, { role: "worker" }), [{ kind: "ready", ops: [] }]);
  assert.match((await failureOf(boot({ create: () => ({ get() {} }) }))).message, "mine: create() returned no read");
});

test("a request for a method that the repository lacks is an error", async () => {
  const remove = { kind: "request", request: 0, call: { op: "remove", id: 1 } };
  const error = await failureOf(drive(reading(String), (deliver) => deliver(remove)));
  assert.equal([error.name, /calls remove\(\)/.test(error.message)], ["LabError", true]);
});

test("errors that nothing handles become outputs and never reach the host", async () => {
  const fail = (text) => () => {
    throw new Error(text);
  };
  const run = await runRead(async () => {
    void Promise.reject(new Error("rejection"));
    process.nextTick(fail("tick"));
    queueMicrotask(fail("microtask"));
    setTimeout(fail("timer"), 1);
    await sleep(2);
    throw "text";
  });
  assert.equal(run.outputs.flatMap(({ kind, error }) => (kind === "uncaught" ? [error] : [])).toSorted(), [
    "Error: microtask",
    "Error: rejection",
    "Error: tick",
    "Error: timer",
  ]);
  assert.is(run.error, "'text'");
});

test("dispose runs finally blocks, also behind retries, polls and deadlines", async () => {
  const waits = [
    ({ redis }) => redis.get("a"),
    ({ primary }) => primary.query("SELECT 1").catch(() => primary.query("SELECT 2")),
    () => new Promise((resolve) => setInterval(resolve, 5)),
    async ({ redis }) => {
      for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(1)) void redis.get("a");
    },
  ];
  for (const wait of waits) {
    let unwound = false;
    await drive(
      reading((context) => wait(context).finally(() => (unwound = true))),
      (deliver) => deliver(READ),
    );
    assert.ok(unwound, String(wait));
  }
});

test("dispose gives up on a loop that retries for ever", async () => {
  let attempts = 0;
  const program = reading(async ({ redis }) => {
    for (;;) await redis.get("a").catch(() => attempts++);
  });
  await drive(program, (deliver) => deliver(READ));
  assert.ok(attempts > 0 && attempts < 100);
});

test("a promise that two processes share is reported", async () => {
  let shared;
  const program = reading(({ redis }) => (shared ??= redis.get("a")));
  const error = await drive(program, async (deliver) => {
    const other = startProcess(program, { ...OPTIONS, name: "q" });
    await other.deliver({ kind: "boot" }, 0);
    await deliver(READ);
    await other.deliver(READ, 0);
    return deliver({ kind: "reply", op: 0, reply: { values: [null] } }).catch((failure) => failure);
  });
  assert.match(error.message, "Two simulated processes share state");
});

test("waiting for a promise that code outside the lab resolves is reported", async () => {
  let release;
  const outside = new Promise((resolve) => (release = resolve));
  const script = async (deliver) => {
    await deliver(READ);
    release();
    await deliver({ ...READ, request: 1 });
  };
  assert.match(
    (
      await failureOf(
        drive(
          reading(() => outside),
          script,
        ),
      )
    ).message,
    "something outside the lab",
  );
});

test("the same inputs give the same outputs, however closely the process is watched", async () => {
  const steps = [
    ({ redis }) => redis.set("a", Math.random()),
    ({ redis }) => redis.multi().get(crypto.randomUUID()).exec(),
    ({ primary }) => primary.query("SELECT ?", [new Date()]),
    ({ queue }) => queue.send(performance.now()),
    () => sleep(Math.random() * 100),
    () => new Promise((resolve) => process.nextTick(resolve)),
  ];
  const thread = fc.array(fc.constantFrom(...steps), { maxLength: 4 });
  const property = fc.asyncProperty(fc.array(thread, { maxLength: 3 }), async (threads) => {
    const body = (context) =>
      Promise.all(
        threads.map((it) => it.reduce((last, step) => last.then(() => step(context).catch(String)), sleep(0))),
      );
    const outputs = async (watch) => (await runRead(body, () => ({ failure: "down" }), { watch })).outputs;
    const expected = await outputs("guarded");
    assert.is(expected.at(-1).kind, "end");
    for (const watch of ["guarded", "fast", "traced"]) assert.equal(await outputs(watch), expected);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test.run();
