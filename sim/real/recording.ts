/** Plays a schedule in the model, and writes down the runs that the real servers must repeat. */
import { probedSlots } from "../checks/convergence.ts";
import { brief, commandText } from "../explain/phrases.ts";
import { Steps } from "../explain/steps.ts";
import { Timing } from "../explain/timing.ts";
import { type Trace, traceOf } from "../explain/trace.ts";
import type { Lab } from "../lab.ts";
import type { Request } from "../messages.ts";
import { fromScratch } from "../model/model.ts";
import { synchronously } from "../process/turn.ts";
import type { Program } from "../process/types.ts";
import type { Witness } from "../result.ts";
import type { Scenario } from "../scenario.ts";
import { processOf } from "../store.ts";
import type { Params } from "../strategy.ts";
import type { Probe, Violation } from "../violation.ts";
import { enabledMoves } from "../world/enabled.ts";
import { CACHE, DATABASE, type State } from "../world/layout.ts";
import { opOf } from "../world/move.ts";
import { runSetup } from "../world/staging.ts";
import type { MoveRecord } from "../world/step.ts";
import type { World } from "../world/world.ts";
import { cannotReplay, endOfProcess, hasTruth, type Instruction, instructionOf } from "./instruction.ts";

export interface Recording {
  program: Program;
  params: Params;
  scenario: Scenario;
  /** How the schedule breaks the check, if it does. */
  violation?: Violation;
  /** The read that it is about, if any. */
  read?: Request;
  /** The strategy's `setup`, with which every run begins. */
  setup: Instruction[];
  /** Every probe starts from the same settled state, to which a real server cannot return, so each has its own run. */
  runs: Instruction[][];
  /** Where the strategy's own code gives the right answer: the read once more, in a new process with nothing cached. */
  uncached?: Instruction[];
}

export function record(lab: Lab, witness: Witness, check: string): Promise<Recording> {
  return lab.attempt(({ system }) =>
    fromScratch(system, witness, (model) =>
      synchronously(() => {
        const trace = traceOf(model, witness, check);
        const instructions = instructionsOf(trace, check);
        const { world, violation } = trace;
        const probes = probesOf(trace);
        const runs = (probes.length > 0 ? probes : [{ more: [] }]).map(({ more }) => [...instructions, ...more]);
        runs.forEach(checkTtlReadings);
        const read = violation?.read === undefined ? undefined : world.reads[violation.read];
        const { program, settings } = system.memo;
        return {
          program,
          params: settings.params,
          scenario: witness.scenario,
          violation,
          read,
          setup: setupOf(world),
          runs,
          uncached:
            read && !hasTruth(world) ? uncachedRead(trace, read, probes[0]?.end ?? trace.played.state) : undefined,
        };
      }),
    ),
  );
}

function describe({ move, reactions: [first] }: MoveRecord): string {
  const op = opOf(move);
  if (op?.kind === "command" && !first) return `${processOf(op.connection)}: ${brief(commandText(op.command))}`;
  return move.label || `${first.identity.name} ${first.edge.stimulus.kind === "boot" ? "boots" : "starts a read"}`;
}

function setupOf(searched: World): Instruction[] {
  const { world, log, state } = runSetup(searched);
  if (log.length === 0) return [];
  const steps = log.map((made) => instructionOf(world, made, `setup() (${describe(made)})`, true));
  return [...steps, endOfProcess(world, "setup", state)];
}

function uncachedRead({ world, model }: Trace, read: Request, state: State): Instruction[] {
  const { oracle } = model.monitor;
  const run = oracle.uncachedRun(read, oracle.dataIn(world.store(state, DATABASE), world.store(state, CACHE)));
  return run.log.map((made) => instructionOf(run.world, made, `the uncached read (${describe(made)})`, true));
}

/** Names each move by the step that the race's report shows for it. */
function instructionsOf(trace: Trace, check: string): Instruction[] {
  const { world, played, violation, events } = trace;
  const report = new Steps(trace, { check, value: violation?.value }, new Timing(trace));
  const instructions: Instruction[] = [];
  played.warming.forEach((made, at) => {
    instructions.push(instructionOf(world, made, `the start (${describe(made)})`));
    const next = (played.warming[at + 1] ?? played.records[0])?.before ?? played.state;
    const outside = world.process(made.after, world.visitor.index).fields.history;
    if (outside && !world.process(next, world.visitor.index).fields.history) {
      instructions.push(endOfProcess(world, outside.identity.name, next));
    }
  });
  let shown = -1;
  for (const made of played.records) {
    const [at = -1] = report.indexOf(events.find((event) => event.record === made));
    const step = report.steps[at];
    const between = at < 0 ? "a move before step 1" : `a move after step ${at + 1}`;
    const name = at > shown ? `step ${at + 1} (${step.actor}: ${step.text})` : `${between} (${describe(made)})`;
    instructions.push(instructionOf(world, made, name));
    [shown = -1] = report.indexOf(events.findLast((event) => event.record === made));
  }
  return instructions;
}

/** The probe that fails, or for a schedule that passes, all of them. */
function probesOf({ world, model, played: { state }, violation }: Trace): { more: Instruction[]; end: State }[] {
  const run = (read: number, probe: Probe) => {
    const prober = model.judge.convergence.prober(state, read, probe);
    prober.follow(probe);
    const more = prober.run.log.map((made) => instructionOf(world, made, `the probe (${describe(made)})`));
    return { more, end: prober.run.state };
  };
  if (violation) return violation.probe ? [run(violation.read ?? 0, violation.probe)] : [];
  if (enabledMoves(world, state).status !== "settled" || !model.checks.includes("converges") || world.scenario.turns)
    return [];
  const usual = { route: 0, earlierMs: [], atMs: world.memo.settings.settleMs, twice: true };
  return probedSlots(world, state).flatMap(({ index }) =>
    world.reads.map((_, read) => run(read, { ...usual, slot: index })),
  );
}

/** A TTL is set to the model's just before a command reads it, which a transaction under way would notice. */
function checkTtlReadings(instructions: Instruction[]): void {
  const names = ({ inputs }: Instruction): string[] =>
    inputs.flatMap(({ input }) =>
      input.kind === "execute" && input.command.store === "cache" ? input.command.calls.map(([name]) => name) : [],
    );
  const watches = instructions.some((instruction) => names(instruction).includes("watch"));
  const reading = instructions.find(
    (instruction) => instruction.ttlsBefore.length > 0 && (watches || names(instruction)[0] === "exec"),
  );
  if (reading) {
    const why = "it reads a TTL, in a run that has a WATCH or a MULTI whose EXEC is sent later";
    cannotReplay(`The command at ${reading.name}`, why);
  }
}
