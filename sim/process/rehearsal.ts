/**
 * Looks for state that outlives a process or is shared between two. One process makes each request in turn against
 * the modelled stores. Two more then get the same inputs side by side, and should do the same.
 */
import { LabError } from "../errors.ts";
import type { Input, NamedRequest, Output, Request } from "../messages.ts";
import { NeedsCopy } from "./importing.ts";
import { MissingFile } from "./late-files.ts";
import { startProcess } from "./live.ts";
import { withRuntime } from "./runtime.ts";
import type { SerialStores } from "./serial-stores.ts";
import type { AppProcess, ProcessOptions, Program, Reaction } from "./types.ts";

const CALLS: Request[] = [
  { op: "read", id: 1 },
  { op: "write", id: 1, value: "v1" },
  { op: "read", id: 1 },
];
/** These end a rehearsal whose code polls or loops. */
const MAX_INPUTS = 3000;
const MAX_SLEEPS = 20;

export interface Rehearsal {
  /** `needs-copy` says that a shared package did what only a process's own copy can. */
  outcome: "repeats" | "differs" | "needs-copy";
  /** What the first process of each role did. */
  first: string[];
}

/** Each input, with the reaction to it as text. */
type Recording = [Input, string][];

// A library may draw random bytes for many tokens at once. That matters only if a token shows in an output.
const textOf = (reaction: Reaction): string => JSON.stringify({ ...reaction, drewToken: undefined });

function callsFor({ ops, names }: Output & { kind: "ready" }): (Request | NamedRequest)[] {
  if (!names) return CALLS.filter(({ op }) => ops.includes(op));
  const reads = names.reads.map((name) => ({ op: "read" as const, name }));
  return [...reads, ...names.writes.map((name, index) => ({ op: "write" as const, name, n: index + 1 })), ...reads];
}

/** Chooses the inputs of one process: replies and immediates first, and a sleep ends only if no request can start. */
class Schedule {
  readonly #requests: Input[] = [];
  /** Delays by op. */
  readonly #timers = new Map<number, number>();
  #waiting = false;
  #sleeps = 0;

  constructor(
    readonly name: string,
    readonly stores: SerialStores,
  ) {}

  note(output: Output): void {
    if (output.kind === "send") this.stores.send(this.name, output);
    if (output.kind === "close") this.stores.close(this.name, output.connection);
    if (output.kind === "timer") this.#timers.set(output.op, output.delayMs);
    if (output.kind === "clear") this.#timers.delete(output.op);
    if (output.kind === "end" || output.kind === "threw") this.#waiting = false;
    if (output.kind !== "ready") return;
    this.#requests.push(...callsFor(output).map((call, request) => ({ kind: "request" as const, request, call })));
  }

  #timer(): Input | undefined {
    const [soonest] = [...this.#timers].toSorted((a, b) => a[1] - b[1]);
    if (!soonest || (soonest[1] > 0 && this.#sleeps++ >= MAX_SLEEPS)) return undefined;
    this.#timers.delete(soonest[0]);
    return { kind: "timer", op: soonest[0] };
  }

  next(): Input | undefined {
    if (this.stores.arrived.length > 0) return this.stores.arrived.shift();
    const timerFirst = this.#waiting || this.#requests.length === 0 || [...this.#timers.values()].includes(0);
    const timer = timerFirst ? this.#timer() : undefined;
    this.#waiting ||= !timer;
    return timer ?? this.#requests.shift();
  }
}

/** A refusal only ends the recording: the search reports it with its schedule, if it comes to the same place. */
async function record(process: AppProcess, schedule: Schedule): Promise<Recording> {
  const recording: Recording = [];
  try {
    let input: Input | undefined = { kind: "boot" };
    for (; input && recording.length < MAX_INPUTS; input = schedule.next()) {
      const reaction = await process.deliver(input, 0);
      recording.push([input, textOf(reaction)]);
      for (const output of reaction.outputs) schedule.note(output);
    }
  } catch (error) {
    if (!(error instanceof LabError) || error instanceof MissingFile || error instanceof NeedsCopy) throw error;
  } finally {
    await process.dispose();
  }
  schedule.stores.close(schedule.name);
  return recording;
}

async function repeats(processes: AppProcess[], recording: Recording): Promise<boolean> {
  try {
    for (const [input, text] of recording) {
      for (const process of processes) if (textOf(await process.deliver(input, 0)) !== text) return false;
    }
    return true;
  } catch (error) {
    if (error instanceof LabError) return false;
    throw error;
  } finally {
    for (const process of processes) await process.dispose();
  }
}

export async function rehearse(program: Program): Promise<Rehearsal> {
  const { strategy } = program;
  const start = (role: ProcessOptions["role"]) =>
    startProcess(
      { ...program, preloaded: false },
      { name: role, role, params: strategy.params ?? {}, entropy: 0, watch: "guarded" },
    );
  const rehearsal: Rehearsal = { outcome: "repeats", first: [] };
  const stores = await (await import("./serial-stores.ts")).SerialStores.open(program);
  await withRuntime(async () => {
    for (const role of (["setup", "app", "worker"] as const).filter((it) => it === "app" || strategy[it])) {
      const recording = await record(start(role), new Schedule(role, stores));
      rehearsal.first.push(JSON.stringify(recording));
      if (!(await repeats([start(role), start(role)], recording))) rehearsal.outcome = "differs";
    }
  }).catch((error) => {
    if (!(error instanceof NeedsCopy)) throw error;
    rehearsal.outcome = "needs-copy";
  });
  return rehearsal;
}
