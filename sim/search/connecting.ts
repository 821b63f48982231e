/**
 * Finds out whether it matters that a request comes before the connections which start-up has begun. Most code cannot
 * tell, as its driver holds the commands back, and then those connections need not be events.
 */
import { textOf } from "../intern.ts";
import type { History } from "../memo/history.ts";
import type { Command, Request } from "../messages.ts";
import { Model, type System } from "../model/model.ts";
import { FIRST_STAGED_REQUEST } from "../process/types.ts";
import { type Move, opOf } from "../world/move.ts";
import { stagedStart } from "../world/process-moves.ts";
import { initialState } from "../world/staging.ts";
import { dueMoves, nextUndisturbed, type Plain, UndisturbedRun } from "../world/undisturbed.ts";

const NO_REQUESTS = { name: "connecting", clients: [], reads: [], keys: 1, replicas: 0, faults: {} };

const isConnecting = (move: Move): boolean => move.kind === "timer" && move.op.connecting === true;

/** The wire answers this itself if it is a connection's first command, so it may show in one order and not in another. */
const isInfo = (command: Command): boolean => command.store === "cache" && command.calls[0][0] === "info";

/** The moves that need no time to pass. */
function promptMoves({ world, state }: UndisturbedRun): Plain[] {
  const { work, sleeps } = dueMoves(world, state);
  return [...work, ...sleeps.filter(isConnecting)].filter(({ loop }) => !loop);
}

/** Goes on for as long as the process waits, with the move that `prefer` gives, or else the usual one. */
function advance(
  run: UndisturbedRun,
  waits: (history: History) => boolean,
  prefer: (usual: Plain) => Plain | undefined,
): void {
  const { world, state, stepper } = run;
  const isWaiting = (): boolean => waits(world.process(state, world.visitor.index).history);
  for (let move; isWaiting() && (move = nextUndisturbed(world, state, { isWaiting, isWork: () => false }));)
    stepper.make(prefer(move) ?? move);
}

/** A process that has just got ready. Of several connections that it might be waiting for, it gets the one `at` that place. */
function justReady(system: System, at: number): UndisturbedRun {
  const { world } = new Model({ ...system, invariants: {} }, NO_REQUESTS, { fuse: false });
  const run = new UndisturbedRun(world, initialState(world));
  const prefer = (usual: Plain) => (isConnecting(usual) ? promptMoves(run).filter(isConnecting).at(at) : undefined);
  run.stepper.editTime({ op: "enter", phase: "probing" });
  run.start(world.visitor, "connecting");
  advance(run, ({ ready }) => !ready, prefer);
  return run;
}

/** The commands that are sent, in any order, when a first request goes ahead of all that start-up has left, and how it ends. */
function pathOf(run: UndisturbedRun, call: Request): string {
  const { world, state, stepper, log } = run;
  const request = FIRST_STAGED_REQUEST;
  const own = () => promptMoves(run).find((move) => opOf(move)?.owner === request);
  stepper.make(stagedStart(world.process(state, world.visitor.index), { kind: "request", request, call }));
  advance(run, ({ open }) => open.length > 0, own);
  run.finish({ isWaiting: () => false, isWork: () => false });
  const reactions = log.flatMap((record) => record.reactions);
  const sent = reactions.flatMap(({ added }) =>
    added.flatMap((op) => (op.kind === "command" && !isInfo(op.command) ? textOf(op.command) : [])),
  );
  return JSON.stringify([sent.toSorted(), reactions.flatMap(({ endings }) => endings)]);
}

/** Whether some request takes another path if each connection is made only once nothing else can happen. Needs `synchronously`. */
export function seesConnecting(system: System, requests: Request[]): boolean {
  const [prompt, late] = [false, true].map((connectsLate) => ({ ...system, connectsLate }));
  return [0, -1].some((at) => {
    if (!promptMoves(justReady(late, at)).some(isConnecting)) return false;
    return requests.some((request) => pathOf(justReady(late, at), request) !== pathOf(justReady(prompt, at), request));
  });
}
