import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Redis as Redis5 } from "ioredis";
import { Redis as Redis6 } from "ioredis6";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { drive, READ, reading, runRead } from "../process/drive.js";
import { project } from "../process/project.js";
import { servers } from "./servers.js";

const projectOn6 = dirname(project({ "package.json": "{}", "node_modules/.keep": "" }));
symlinkSync(
  dirname(fileURLToPath(import.meta.resolve("ioredis6/package.json"))),
  join(projectOn6, "node_modules/ioredis"),
);

const sent = ({ outputs }) => outputs.filter(({ kind }) => kind === "send");

for (const { version, Redis, directory } of [
  { version: 5, Redis: Redis5, directory: import.meta.dirname },
  { version: 6, Redis: Redis6, directory: projectOn6 },
]) {
  const program = (body) => ({ ...reading(({ redis }) => body(redis)), directory });
  const run = async (body, answer = servers()) => {
    const result = await runRead(program(body), answer);
    assert.is(result.error, undefined);
    assert.not(result.reactions.some((it) => it.readClock || it.readRandom || it.drewToken));
    return result;
  };

  test(`ioredis ${version}: the client is the user's own class, connected before any request, with the usual events`, async () => {
    const { value } = await run(async (redis) => {
      const copy = redis.duplicate();
      const lazy = redis.duplicate({ lazyConnect: true });
      const seen = [redis instanceof Redis, copy instanceof Redis, lazy.status];
      for (const event of ["connect", "ready", "close", "end"]) copy.on(event, () => seen.push(event));
      await lazy.connect();
      seen.push(lazy.status, ...(await Promise.all([copy.set("a", 1), copy.quit()])));
      await new Promise((resolve) => setImmediate(resolve));
      return [...seen, await copy.get("a").catch(String)];
    });
    const events = ["connect", "ready", "ready", "OK", "OK", "close", "end"];
    assert.equal(value, [true, true, "wait", ...events, "Error: Connection is closed."]);
  });

  test(`ioredis ${version}: text, Buffers, callbacks, letter case and error replies work`, async () => {
    const { value } = await run(async (redis) => {
      await redis.call("SET", "é", "日本", "px", 100);
      await redis.set("b", Buffer.of(0, 255));
      await redis.hset("h", { f: 1 });
      const error = await redis.incr("h").catch((reason) => reason);
      return [
        await new Promise((resolve) => redis.get("é", (_, text) => resolve(text))),
        [...(await redis.getBuffer("b"))],
        await redis.hgetall("h"),
        await redis.duplicate({ stringNumbers: true }).incr("n"),
        [error.name, error.message.split(" ")[0], error.command.name],
      ];
    });
    assert.equal(value, ["日本", [0, 255], { f: "1" }, "1", ["ReplyError", "WRONGTYPE", "incr"]]);
  });

  test(`ioredis ${version}: keyPrefix, defineCommand and scanStream work`, async () => {
    const { value, commands } = await run(async (redis) => {
      const prefixed = redis.duplicate({ keyPrefix: "app:" });
      prefixed.defineCommand("put", { numberOfKeys: 1, lua: "return redis.call('SET', KEYS[1], ARGV[1])" });
      await prefixed.put("a", 1);
      await prefixed.pipeline().put("b", 2).exec();
      return (await redis.scanStream({ match: "app:*" }).toArray()).flat().sort();
    });
    assert.equal(value, ["app:a", "app:b"]);
    assert.equal(commands[1], [["eval", "return redis.call('SET', KEYS[1], ARGV[1])", "1", "app:b", "2"]]);
  });

  test(`ioredis ${version}: a pipeline is separate commands, and a transaction is one`, async () => {
    const { value, commands } = await run(async (redis) => [
      await redis.pipeline().set("a", 1).get("a").exec(),
      await redis.pipeline([["get", "a"]]).exec(),
      await redis.multi().incr("a").get("a").exec(),
    ]);
    assert.is(JSON.stringify(value), '[[[null,"OK"],[null,"1"]],[[null,"1"]],[[null,2],[null,"2"]]]');
    assert.equal(
      commands.map((calls) => calls.map(([name]) => name).join(" ")),
      ["set", "get", "get", "multi incr get exec"],
    );
  });

  test(`ioredis ${version}: a watched key aborts a transaction, also one that is sent step by step`, async () => {
    const { value } = await run(async (redis) => {
      await redis.watch("a");
      await redis.multi({ pipeline: false });
      await redis.duplicate().set("a", 1);
      return [await redis.set("a", 2), await redis.exec(), await redis.get("a")];
    });
    assert.equal(value, ["QUEUED", null, "1"]);
  });

  test(`ioredis ${version}: an error reply rejects the command, and the client goes on`, async () => {
    const replies = [{ failure: "LOADING Redis is loading" }, { values: ["v0"] }];
    const { value } = await run(
      async (redis) => [await redis.get("a").catch(String), await redis.get("a")],
      () => replies.shift(),
    );
    assert.equal(value, ["ReplyError: LOADING Redis is loading", "v0"]);
  });

  test(`ioredis ${version}: a subscriber gets messages, and subscribes again after it was dropped`, async () => {
    const seen = [];
    const subscriber = program(async (redis) => {
      for (const event of ["message", "pmessage", "close", "reconnecting", "ready"]) {
        redis.on(event, (...args) => seen.push([event, ...args].join(" ").trim()));
      }
      seen.push(await redis.subscribe("a", "b"), await redis.get("k").catch(({ message }) => message.slice(0, 29)));
    });
    await drive(subscriber, async (deliver) => {
      const push = (body) => deliver({ kind: "push", connection: 0, push: body });
      assert.is((await deliver(READ)).outputs[0].kind, "listen");
      await deliver({ kind: "reply", op: 0, reply: { values: [2] } });
      await push({ kind: "message", channel: "a", message: "\xc3\xa9" });
      await push({ kind: "message", channel: "a", message: "m", pattern: "*" });
      assert.equal((await push({ kind: "disconnected" })).outputs, [
        { kind: "timer", op: 1, delayMs: 50, reconnects: true },
      ]);
      assert.equal(sent(await deliver({ kind: "timer", op: 1 }))[0].command.calls, [["subscribe", "a", "b"]]);
      const afterwards = ["message a é", "pmessage * a m", "close", "reconnecting 50", "ready"];
      assert.equal(seen, [2, "Connection in subscriber mode", ...afterwards]);
    });
  });
}

test.run();
