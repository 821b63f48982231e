import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { LabError } from "#lab/sim/errors";
import { findCommand } from "#lab/sim/redis/table";
import { Model } from "../sim/redis/harness.js";
import { KEYS, NOTIFY, withLifetimes } from "./redis-calls.js";
import { RELAYS } from "./redis-scripts.js";
import { Wire } from "./redis-wire.js";

const CONNECTIONS = ["a/0", "a/1", "b/0", "b/1", "c/0", "d/0", "e/0", "admin/0"];
const CLOCK_SLACK = { ttl: 4, expiretime: 4, time: 4, pttl: 4000, pexpiretime: 4000 };
const UNORDERED = ["keys", "smembers", "sunion", "sinter", "sdiff"];
const DUMP = {
  string: ["get"],
  hash: ["hgetall"],
  set: ["smembers"],
  list: ["lrange", "0", "-1"],
  zset: ["zrange", "0", "-1", "withscores"],
  stream: ["xrange", "-", "+"],
};

const sorted = (items) => items.map((item) => JSON.stringify(item)).sort();

/** A sum's last digits depend on the server's processor, so the two states have parted for a known reason. */
class Rounded extends Error {}

/** Replies must be equal, except in what Redis leaves open: the clock, its own statistics, and some orders. */
function agree(call, model, real) {
  const [name] = call;
  const same = (view) => assert.deepEqual(view(model), view(real), JSON.stringify({ call, model, real }));
  if (/ script: \w+$/.test(model?.error)) return same((reply) => reply?.error?.replace(/, on @user_script:\d+\.$/, ""));
  // The parser decodes an error as UTF-8, which spoils a key that is not.
  if (real?.error?.startsWith("NOGROUP")) return same((reply) => reply?.error?.replace(/[^ -~]/g, "?"));
  if (real === "QUEUED" || real?.error || model?.error) return same((reply) => reply);
  if (RELAYS.includes(call[1]) && name !== "script") return agree(call.slice(3), model, real);
  if (name in CLOCK_SLACK && [real].flat()[0] > 0) {
    return same((reply) => Math.abs([reply].flat()[0] - [real].flat()[0]) <= CLOCK_SLACK[name]);
  }
  if (name === "info")
    return same((reply) => model.split("\r\n").filter((line) => !reply.includes(line.replace(/:7.*/, ""))));
  if (
    name.endsWith("incrbyfloat") &&
    model !== real &&
    Math.abs(model - real) < 1e-15 * Math.max(1000, Math.abs(real))
  ) {
    throw new Rounded();
  }
  if (UNORDERED.includes(name)) return same(sorted);
  if (name === "scan" || name === "sscan") return same(([cursor, names]) => [cursor, sorted(names)]);
  same((reply) => reply);
}

/** Runs the same steps on the model and on a real server. */
export class Comparison {
  runs = 0;
  calls = 0;
  woken = 0;
  pushes = 0;
  refusals = [];
  /** The commands that have run without an error. */
  covered = new Set();
  #wires = new Map();
  /** For each blocked connection, its call and the promise of the real reply. */
  #blocked = new Map();

  constructor(options) {
    this.options = options;
  }

  /** A run ends early at a refusal, such as of a number that APPEND has made enormous. */
  async check(steps) {
    this.runs++;
    try {
      await this.#run(steps);
    } catch (error) {
      if (error instanceof LabError) this.refusals.push(error.message);
      else if (!(error instanceof Rounded)) throw error;
    } finally {
      for (const connection of this.#blocked.keys()) await this.#unblock(connection);
      this.#blocked.clear();
    }
  }

  async #run(steps) {
    for (const name of CONNECTIONS) {
      if (!this.#wires.has(name)) this.#wires.set(name, await Wire.open(this.options));
      await this.#wires.get(name).reset();
      this.#wires.get(name).pushes = [];
    }
    this.model = new Model({ clock: Date.now });
    // One connection works in another database, and must disturb nobody.
    this.model.databases["b/1"] = 3;
    await this.#wires.get("b/1").send(["select", "3"]);
    this.queued = new Map();
    await this.#real("config", "set", NOTIFY, "");
    await this.#real("flushall");
    await this.#real("script", "flush");
    const fill = withLifetimes(Date.now());
    for (const [i, step] of steps.entries()) {
      if (step.event) await this.#strike(step);
      else if (!this.#blocked.has(step.connection)) await this.#send(step.connection, step.calls.map(fill));
      await this.#compareWoken();
      // Skipping some lets a fault of the live state show too.
      if (i % 3 === 0) this.model.server.restore(this.model.server.snapshot());
    }
    while (this.#blocked.size > 0) {
      const [connection] = this.#blocked.keys();
      await this.#timeOut(connection);
      await this.#compareWoken();
    }
    await this.#compareEnds();
  }

  close() {
    for (const wire of this.#wires.values()) wire.close();
  }

  #real(...call) {
    return this.#wires.get("admin/0").send(call);
  }

  async #send(connection, calls, counted = true) {
    const values = this.model.execute(connection, calls);
    if (!values) return this.#block(connection, calls[0]);
    for (const [i, call] of calls.entries()) {
      const real = await this.#wires.get(connection).send(call);
      const queued = this.queued.get(connection);
      if (call[0] === "multi" && real === "OK") this.queued.set(connection, []);
      if (real === "QUEUED") queued.push(call);
      if (call[0] === "exec" && Array.isArray(real) && values[i]?.length === real.length) {
        queued.forEach((inner, j) => agree(inner, values[i][j], real[j]));
      } else agree(call, values[i], real);
      if (call[0] === "quit") await this.#reopen(connection);
      if (!counted) continue;
      this.calls++;
      if (real !== "QUEUED" && !real?.error) this.covered.add(findCommand(call).name);
    }
  }

  async #block(connection, call) {
    const reply = this.#wires.get(connection).send(call);
    let answered;
    void reply.then((value) => (answered = JSON.stringify({ call, value })));
    this.#blocked.set(connection, { call, reply });
    while ((await this.#blockedCount()) < this.#blocked.size) assert.equal(answered, undefined);
  }

  async #blockedCount() {
    return Number(/blocked_clients:(\d+)/.exec(await this.#real("info", "clients"))[1]);
  }

  #unblock(connection) {
    return this.#real("client", "unblock", String(this.#wires.get(connection).id), "timeout");
  }

  #timeOut(connection) {
    this.model.run(`timeout:${connection}`);
    return this.#unblock(connection);
  }

  async #compareWoken() {
    if (this.#blocked.size === 0) return;
    const woken = [...this.#blocked].filter(([connection]) => this.model.replies.has(connection));
    assert.equal(await this.#blockedCount(), this.#blocked.size - woken.length, "blocked connections");
    for (const [connection, { call, reply }] of woken) {
      this.#blocked.delete(connection);
      agree(call, this.model.take(connection)[0], await reply);
      this.woken++;
    }
  }

  async #reopen(connection) {
    const old = this.#wires.get(connection);
    delete this.model.databases[connection];
    old.close();
    this.#wires.set(connection, Object.assign(await Wire.open(this.options), { pushes: old.pushes }));
  }

  async #strike({ event, choice }) {
    const possible = [...this.model.tasks.keys(), ...this.model.server.faults().map(({ task }) => task)];
    const tasks = possible.filter((task) => task.startsWith(event) && !task.endsWith(")"));
    if (tasks.length === 0) return;
    const task = tasks[choice % tasks.length];
    const subject = task.slice(event.length + 1);
    if (event === "timeout") return this.#timeOut(subject);
    if (this.#blocked.has(subject)) return;
    this.model.run(task);
    if (event === "disconnect") return this.#wires.get(subject).reset();
    // The command that stands in for the event must send no notification of its own. An eviction's is sent by hand.
    const [, flags] = await this.#real("config", "get", NOTIFY);
    const standIn = event === "evict" ? ["del", subject] : ["pexpire", subject, "1", "xx"];
    for (const call of [["multi"], ["config", "set", NOTIFY, ""], standIn, ["config", "set", NOTIFY, flags]]) {
      await this.#real(...call);
    }
    assert.equal((await this.#real("exec"))[1], 1, `${subject} can ${event}`);
    if (event === "evict" && flags.includes("A")) {
      await this.#real("publish", `__keyspace@0__:${subject}`, "evicted");
      await this.#real("publish", "__keyevent@0__:evicted", subject);
    }
    while (await this.#real("exists", subject)) await sleep(1);
  }

  async #compareEnds() {
    for (const key of KEYS) {
      const [name, ...args] = DUMP[await this.#real("type", key)] ?? ["exists"];
      await this.#send(
        "admin/0",
        [
          [name, key, ...args],
          ["pttl", key],
        ],
        false,
      );
    }
    for (const [connection, wire] of this.#wires) {
      await wire.reset();
      const pushes = this.model.pushes.flatMap(([to, push]) =>
        to === connection && push.kind === "message" ? [push] : [],
      );
      // Redis tries a connection's patterns in no fixed order.
      const view = (all) => [all.map(({ channel, message }) => [channel, message]), sorted(all)];
      assert.deepEqual(view(pushes), view(wire.pushes));
      this.pushes += pushes.length;
    }
  }
}
