import { LabError } from "../errors.ts";
import type { Command, Input, NamedRequest, Output, Reply, Request } from "../messages.ts";
import { MissingFile } from "./late-files.ts";
import { startProcess } from "./live.ts";
import { withRuntime } from "./runtime.ts";
import type { AppProcess, ProcessOptions, Program } from "./types.ts";

const CALLS: Request[] = [
  { op: "read", id: 1 },
  { op: "write", id: 1, value: "v1" },
  { op: "read", id: 1 },
];
const MAX_INPUTS = 100;

export interface Rehearsal {
  /** `refused` says that it could not run even alone. */
  outcome: "repeats" | "differs" | "refused";
  /** What the first process of each role did. */
  first: string[];
}

function callsFor({ ops, names }: Output & { kind: "ready" }): (Request | NamedRequest)[] {
  if (!names) return CALLS.filter(({ op }) => ops.includes(op));
  const reads = names.reads.map((name) => ({ op: "read" as const, name }));
  return [...reads, ...names.writes.map((name, index) => ({ op: "write" as const, name, n: index + 1 })), ...reads];
}

/** What the stores might say. It need not be right, only the same every time and good enough to get on. */
function answer(command: Command): Reply {
  if (command.store === "broker") return { accepted: true };
  if (command.store === "cache") return { values: command.calls.map(([name]) => (name === "set" ? "OK" : null)) };
  if (/^\W*select/i.test(command.sql))
    return { result: { columns: [{ name: "value", table: "items", type: "VAR_STRING" }], rows: [["v0"]] } };
  return { result: { affectedRows: 1, changedRows: 1, insertId: 0 } };
}

/** Yields the reaction to each input: replies first, then the next request, and timers last. */
async function* perform(process: AppProcess): AsyncGenerator<string> {
  const inputs: Input[] = [{ kind: "boot" }];
  const timers: Input[] = [];
  const requests: Input[] = [];
  for (;;) {
    const input = inputs.shift() ?? requests.shift() ?? timers.shift();
    if (!input) return;
    const reaction = await process.deliver(input, 0);
    for (const output of reaction.outputs) {
      if (output.kind === "send") inputs.push({ kind: "reply", op: output.op, reply: answer(output.command) });
      if (output.kind === "timer") timers.push({ kind: "timer", op: output.op });
      if (output.kind === "ready") {
        requests.push(...callsFor(output).map((call, request) => ({ kind: "request" as const, request, call })));
      }
    }
    // A library may draw random bytes for many tokens at once. That matters only if a token shows in an output.
    yield JSON.stringify({ ...reaction, drewToken: undefined });
  }
}

/** The reactions of like processes that take their inputs in lockstep, or undefined if the lab refuses something. */
async function transcripts(
  program: Program,
  role: ProcessOptions["role"],
  count: number,
): Promise<string[] | undefined> {
  const options = {
    name: "rehearsal",
    role,
    params: program.strategy.params ?? {},
    entropy: 0,
    watch: "guarded",
  } as const;
  const processes = Array.from({ length: count }, () => startProcess(program, options));
  const performances = processes.map(perform);
  const texts = processes.map(() => "");
  try {
    for (let step = 0; step < MAX_INPUTS; step++) {
      for (const [index, steps] of performances.entries()) texts[index] += (await steps.next()).value ?? "";
    }
    return texts;
  } catch (error) {
    if (error instanceof LabError && !(error instanceof MissingFile)) return undefined;
    throw error;
  } finally {
    for (const process of processes) await process.dispose();
  }
}

/**
 * Looks for state that outlives a process or is shared between two: one runs alone, then two side by side, and all
 * three should do the same.
 */
export function rehearse(program: Program): Promise<Rehearsal> {
  const understudy = { ...program, preloaded: false };
  return withRuntime(async () => {
    const first: string[] = [];
    let outcome: Rehearsal["outcome"] = "repeats";
    for (const role of "worker" in program.strategy ? (["app", "worker"] as const) : (["app"] as const)) {
      const alone = await transcripts(understudy, role, 1);
      if (!alone) return { outcome: "refused", first };
      first.push(alone[0]);
      const together = await transcripts(understudy, role, 2);
      if (!together?.every((text) => text === alone[0])) outcome = "differs";
    }
    return { outcome, first };
  });
}
