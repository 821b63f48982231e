import { LabError } from "../errors.ts";
import type { Command, Input, Reply, Request } from "../messages.ts";
import { startProcess } from "./live.ts";
import { withRuntime } from "./runtime.ts";
import type { AppProcess, ProcessOptions, Program } from "./types.ts";

const CALLS: Request[] = [
  { op: "read", id: 1 },
  { op: "write", id: 1, value: "v1" },
  { op: "read", id: 1 },
];
const MAX_INPUTS = 100;

/** What empty stores might say. It need not be right, only the same every time and good enough to get on. */
function answer(command: Command): Reply {
  if (command.store === "broker") return { accepted: true };
  if (command.store === "cache") return { values: command.calls.map(([name]) => (name === "set" ? "OK" : null)) };
  if (/^\W*select/i.test(command.sql)) return { result: { columns: [], rows: [] } };
  return { result: { affectedRows: 1, changedRows: 1, insertId: 0 } };
}

/** Yields the reaction to each input: replies first, then the next request, and timers last. */
async function* perform(process: AppProcess): AsyncGenerator<string> {
  const inputs: Input[] = [{ kind: "boot" }];
  const timers: Input[] = [];
  const requests: Input[] = [];
  for (let count = 0; count < MAX_INPUTS; count++) {
    const input = inputs.shift() ?? requests.shift() ?? timers.shift();
    if (!input) return;
    const reaction = await process.deliver(input, 0);
    for (const output of reaction.outputs) {
      if (output.kind === "send") inputs.push({ kind: "reply", op: output.op, reply: answer(output.command) });
      if (output.kind === "timer") timers.push({ kind: "timer", op: output.op });
      if (output.kind === "ready" && output.ops.length > 0) {
        requests.push(...CALLS.map((call, request) => ({ kind: "request" as const, request, call })));
      }
    }
    yield JSON.stringify(reaction);
  }
}

/** Two processes with the same name and inputs, in lockstep, differ or touch each other only through shared state. */
async function twinsAgree(program: Program, role: ProcessOptions["role"]): Promise<boolean> {
  const params = program.strategy.params ?? {};
  const start = () => startProcess(program, { name: "twin", role, params, entropy: 0, watch: "guarded" });
  const twins = [start(), start()];
  const [first, second] = twins.map(perform);
  try {
    for await (const reaction of first) if (reaction !== (await second.next()).value) return false;
    return true;
  } catch (error) {
    if (error instanceof LabError) return false;
    throw error;
  } finally {
    for (const twin of twins) await twin.dispose();
  }
}

/** A quick look for module-level state that shows. It only chooses how to load: the search checks every replay. */
export function repeatsItself(program: Program): Promise<boolean> {
  const understudy = { ...program, name: `${program.name} (rehearsal)` };
  return withRuntime(
    async () =>
      (await twinsAgree(understudy, "app")) && (!("worker" in program.strategy) || twinsAgree(understudy, "worker")),
  );
}
