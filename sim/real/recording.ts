/** Plays a schedule in the model, and writes down the runs that the real servers must repeat. */
import { probedSlots } from "../checks/judge.ts";
import type { Violation } from "../checks/ledger.ts";
import { commandText } from "../explain/phrases.ts";
import { fromScratch, tell } from "../explain/race.ts";
import { Steps } from "../explain/steps.ts";
import type { Story } from "../explain/story.ts";
import { Timing } from "../explain/timing.ts";
import type { Lab } from "../lab.ts";
import type { Program } from "../process/types.ts";
import type { Witness } from "../result.ts";
import type { Scenario } from "../scenario.ts";
import type { Arena } from "../search/arena.ts";
import { processOf } from "../store.ts";
import type { Params } from "../strategy.ts";
import type { Slot } from "../world/cast.ts";
import { probe } from "../world/staging.ts";
import type { Event } from "../world/world.ts";
import { cannotReplay, type Instruction, instructionOf, dismissal } from "./instruction.ts";

export interface Recording {
  program: Program;
  params: Params;
  scenario: Scenario;
  /** How the schedule breaks the check, if it does. */
  violation?: Violation;
  /** Every probe starts from the same settled state, to which a real server cannot return, so each has its own run. */
  runs: Instruction[][];
}

export function record(lab: Lab, witness: Witness, check: string): Promise<Recording> {
  return lab.attempt((subject) =>
    fromScratch(subject, witness, async (arena) => {
      const story = await tell(arena, witness, check);
      const instructions = cuesOf(story, check);
      const probes = await arena.complete(() => probesOf(arena, story));
      const runs = probes.length > 0 ? probes.map((more) => [...instructions, ...more]) : [instructions];
      runs.forEach(checkTtlReadings);
      const { program, settings } = subject.memo;
      return { program, params: settings.params, scenario: witness.scenario, violation: story.violation, runs };
    }),
  );
}

function describe({ move: { op, label }, reactions: [first] }: Event): string {
  if (op?.kind === "command" && !first) return `${processOf(op.connection)}: ${commandText(op.command)}`;
  return label || `${first.identity.name} ${first.stimulus!.kind === "boot" ? "boots" : "starts a read"}`;
}

/** Names each event by the step that the race's report shows for it. */
function cuesOf(story: Story, check: string): Instruction[] {
  const { world, played, violation, beats } = story;
  const focus = { check, id: violation?.id ?? world.ids[0], value: violation?.value };
  const report = new Steps(story, focus, new Timing(story));
  const instructions = played.warming.map((event) => instructionOf(world, event, `the start (${describe(event)})`));
  const visitor = world.slots.at(-1)!.index;
  const warmed = played.warming.at(-1);
  const outside = warmed && world.situation(warmed.after, visitor).fields.history;
  if (outside) instructions.push(dismissal(world, outside.identity.name, played.events[0]?.before ?? played.state));
  let shown = -1;
  for (const event of played.events) {
    const [at = -1] = report.indexOf(beats.find((beat) => beat.event === event));
    const step = report.steps[at];
    const between = at < 0 ? "a move before step 1" : `a move after step ${at + 1}`;
    const name = at > shown ? `step ${at + 1} (${step.actor}: ${step.text})` : `${between} (${describe(event)})`;
    instructions.push(instructionOf(world, event, name));
    [shown = -1] = report.indexOf(beats.findLast((beat) => beat.event === event));
  }
  return instructions;
}

/** The probe that fails, or for a schedule that passes, all of them. */
function probesOf({ world, scheduler, checks }: Arena, { played: { state }, violation }: Story): Instruction[][] {
  const run = (slot: Slot, id: number): Instruction[] =>
    world
      .record(() => probe(world, state.slice(), slot, id, 0))
      .map((event) => instructionOf(world, event, `the probe (${describe(event)})`));
  if (violation) return violation.probed === undefined ? [] : [run(world.slots[violation.probed], violation.id!)];
  scheduler.list(state);
  if (scheduler.status !== "settled" || !checks.includes("converges")) return [];
  return probedSlots(world, state).flatMap((slot) => world.ids.map((id) => run(slot, id)));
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
