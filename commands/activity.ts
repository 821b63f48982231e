import { constants } from "node:os";
import { count } from "../reports/wording/phrases.ts";
import { printable } from "../reports/wording/printable.ts";

const QUIET_MS = 1000;
const REDRAW_MS = 100;
const CLEAR_LINE = "\r\x1b[K";
const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Lets a long task notice Ctrl-C and show its progress. */
export interface Activity {
  /** Aborted by Ctrl-C. The work should then return what it has. */
  signal: AbortSignal;
  /** Shows a line on a terminal, once the work has lasted a second. */
  show: (line: string) => void;
}

/** Runs long work with a progress line and with Ctrl-C caught once. `stoppedCode` is the exit code after a signal. */
export async function withActivity<T>(
  work: (activity: Activity) => Promise<T>,
): Promise<{ value: T; stoppedCode?: number }> {
  const { stderr } = process;
  const controller = new AbortController();
  let stoppedCode: number | undefined;
  let nextDrawMs = performance.now() + QUIET_MS;
  let exitAfterMs = Infinity;
  let drawn = false;

  function stop(signal: NodeJS.Signals): void {
    stoppedCode = 128 + constants.signals[signal];
    // Under npm one Ctrl-C arrives twice, from the terminal and from the parent. Only a later one exits at once.
    if (performance.now() > exitAfterMs) process.exit(stoppedCode);
    exitAfterMs = Math.min(exitAfterMs, performance.now() + QUIET_MS);
    controller.abort();
  }

  function show(line: string): void {
    if (!stderr.isTTY || process.env.TERM === "dumb" || performance.now() < nextDrawMs) return;
    nextDrawMs = performance.now() + REDRAW_MS;
    drawn = true;
    stderr.write(CLEAR_LINE + printable(line).slice(0, (stderr.columns || 80) - 1));
  }

  for (const signal of SIGNALS) process.on(signal, stop);
  try {
    const value = await work({ signal: controller.signal, show });
    return { value, stoppedCode };
  } finally {
    for (const signal of SIGNALS) process.off(signal, stop);
    if (drawn) stderr.write(CLEAR_LINE);
  }
}

export function describeProgress({ states, runs }: { states: number; runs: number }): string {
  return runs > 0 ? count(runs, "run") : count(states, "state");
}
