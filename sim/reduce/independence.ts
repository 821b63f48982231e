/**
 * Requests that share a process but no memory, and keep nothing on their connections, do exactly what they would in
 * processes of their own. Sharing a connection only rules out some orders. So a search of separate processes covers
 * them, and a process that has served such requests answers a probe as a new one does.
 */
import type { Memo } from "../memo/memo.ts";
import type { Output } from "../messages.ts";
import type { AppProcess, Reaction } from "../process/types.ts";
import type { System } from "../model/model.ts";
import { startProcess } from "../process/live.ts";
import type { Scenario } from "../scenario.ts";
import { isBounded } from "../time/deadlines.ts";
import { treatsProcessesAlike } from "../topology/topology.ts";
import type { ProcessState } from "../world/process-state.ts";
import type { World } from "../world/world.ts";

function inspect({ program, settings: { params } }: Memo, role: "app" | "worker"): boolean {
  const process = startProcess(program, {
    name: "inspected",
    role,
    entropy: 0,
    params,
    connectsLate: true,
    watch: "guarded",
  });
  try {
    const boot = process.react({ kind: "boot" }, 0);
    return role === "worker" ? process.isStateless() : isStatelessApp(process, boot);
  } finally {
    process.end();
  }
}

/** Whatever a start-up draws or reads may be kept, and then tells one process from another. */
function isPlain({ outputs, readClock, readRandom, drewToken }: Reaction): boolean {
  const isHarmless = (it: Output): boolean =>
    it.kind === "ready" || (it.kind === "timer" && Boolean(it.repeats ?? it.connecting));
  return outputs.every(isHarmless) && !readClock && !readRandom && !drewToken;
}

function isStatelessApp(process: AppProcess, boot: Reaction): boolean {
  if (!isPlain(boot) || boot.outputs.every(({ kind }) => kind !== "ready")) return false;
  const timers = boot.outputs.filter((it) => it.kind === "timer");
  const fire = ({ op }: { op: number }): Reaction => process.react({ kind: "timer", op }, 0);
  // A request may come before a connection is made, and a listener for that may be gone afterwards.
  if (!process.isStateless()) return false;
  const connected = timers.filter((it) => it.connecting).map(fire);
  if (!connected.every((it) => isPlain(it) && it.outputs.length === 0)) return false;
  // A tick has been proved to throw every time or never, so one shows which.
  return timers.every((it) => it.connecting ?? isPlain(fire(it)));
}

/**
 * Whether all app processes are alike and stay so. A worker may keep what it likes in its own variables, but must be as
 * blind to the state of its clients. Needs `synchronously`, and no other live process.
 */
export function provesStateless(memo: Memo): boolean {
  const hasWorker = memo.program.strategy.worker !== undefined;
  return (
    treatsProcessesAlike(memo.settings.topology) && inspect(memo, "app") && (!hasWorker || inspect(memo, "worker"))
  );
}

/**
 * The scenario with a process for each client, if a search of that covers this one as long as it finds no `session`. A
 * crash or a dropped connection strikes all of a process's requests at once, and waiting for a pool adds to a bound.
 */
export function separated({ stateless, memo }: System, scenario: Scenario): Scenario | undefined {
  const { processes = Infinity, clients, faults } = scenario;
  const strikesProcesses = Object.entries(faults).some(([name, count]) => count > 0 && name !== "evict");
  if (!stateless || processes >= clients.length || strikesProcesses || isBounded(memo.settings.bounds))
    return undefined;
  return { ...scenario, processes: undefined };
}

/** Whether a probe would find in this process only what it finds in a new one. After a fault it has to reconnect first. */
export function isAsNew({ options, dependencies, clocked }: World, { history }: ProcessState): boolean {
  const isRecovering = history.hadFailure && history.ops.length > 0;
  return options.stateless === true && !dependencies.session && !clocked && !isRecovering;
}
