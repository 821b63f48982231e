// Runs one script in a simulated process, against the models of Redis and the database.
import { createDatabase, loadDatabase } from "#lab/sim/database";
import { programOf } from "#lab/sim/process/load";
import { loadRedis, RedisServer } from "#lab/sim/redis/server";
import { EPOCH_MS } from "#lab/sim/store";
import { drive, READ } from "../process/drive.js";

await loadRedis();

/** A command that holds such a word loses its connection, the first time only: before its effect, or after it. */
export const DROP = /drop-(before|after)-\w+/;

function openStores(program, deliver) {
  const ignored = ["block", "schedule", "cancel", "touch", "commit", "binlog", "wrote"];
  const port = {
    ...Object.fromEntries(ignored.map((name) => [name, () => {}])),
    reply: (connection, reply) => deliver(connection, { kind: "reply", reply }),
    push: (connection, push) => deliver(connection, { kind: "push", push }),
    nowMs: () => EPOCH_MS,
    remainingMs: () => 1000,
  };
  return { cache: new RedisServer(port), database: createDatabase(port, program, { keys: 2, replicas: 0 }) };
}

/**
 * Commands are answered in the order sent, and a timer fires when nothing else is left. Gives the script's `value`, with
 * the `outputs` and `reactions` of the process. With `outage`, each drop is one.
 */
export async function runInLab(script, { schema, outage, strategy, directory, ...options } = {}) {
  const run = { outputs: [], reactions: [], nowMs: 0 };
  const read = async (context) => void (run.value = await script(context));
  const program = programOf({ ...strategy, create: (context) => ({ read: () => read(context), write() {} }) }, "test");
  if (schema !== undefined) program.schema = [{ name: "the schema", sql: schema }];
  await loadDatabase(program);
  const inputs = [READ];
  const ops = new Map();
  const timers = new Map();
  const [markers, dropped] = [new Set(), new Set()];
  const stores = openStores(program, (name, input) => {
    const connection = Number(name.slice("p/".length));
    if (dropped.has(connection)) return;
    inputs.push(input.kind === "reply" ? { ...input, op: ops.get(connection).shift() } : { ...input, connection });
  });

  function send({ op, connection, command }) {
    if (dropped.has(connection)) return;
    const [marker, when] = DROP.exec(JSON.stringify(command)) ?? [];
    const drops = marker && !markers.has(marker);
    if (drops) {
      markers.add(marker);
      dropped.add(connection);
    }
    ops.set(connection, [...(ops.get(connection) ?? []), op]);
    if (!drops || when === "after") stores[command.store].execute(`p/${connection}`, command, 0);
    if (!drops) return;
    stores[command.store].disconnect(`p/${connection}`);
    inputs.push({ kind: "push", connection, push: { kind: "disconnected", outage } });
  }

  function absorb(reaction) {
    run.reactions.push(reaction);
    for (const output of reaction.outputs) {
      run.outputs.push(output);
      if (output.kind === "send") send(output);
      if (output.kind === "close") stores[output.store].disconnect(`p/${output.connection}`);
      if (output.kind === "timer") timers.set(output.op, run.nowMs + output.delayMs);
      if (output.kind === "clear") timers.delete(output.op);
      if (output.kind === "threw" || output.kind === "uncaught") throw new Error(`The script failed: ${output.error}`);
    }
  }

  function nextTimer() {
    if (timers.size === 0) throw new Error(`The script never ends, after: ${commandsOf(run).slice(-5).join(", ")}`);
    const [[op, dueMs]] = [...timers].sort((a, b) => a[1] - b[1]);
    timers.delete(op);
    run.nowMs = dueMs;
    return { kind: "timer", op };
  }

  async function play(deliver, boot) {
    absorb(boot);
    while (!("value" in run)) absorb(await deliver(inputs.shift() ?? nextTimer(), run.nowMs));
    return run;
  }
  return drive(directory ? { ...program, directory } : program, play, options);
}

export const sends = ({ outputs }) => outputs.filter(({ kind }) => kind === "send");

/** Each command that was sent, as text. */
export const commandsOf = (run) =>
  sends(run).map(({ command }) => command.sql ?? command.calls.map((call) => call.join(" ")).join("; "));
