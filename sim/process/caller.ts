import { ENGINE_URL, sourceFile } from "./sites.ts";

/** The lab's own frames lie between a replaced function and whoever called it. */
const OWN_FRAMES = 8;

export interface Frame {
  /** The script's name, with the line and column in it, both counted from 1. */
  script: string;
  line: number;
  column: number;
  /** The file that this code came from. */
  file: string;
}

let known: Frame[] | undefined;

/** For work in which only the code of this file runs. Reading a stack costs about as much as a query does. */
export function calledFrom<T>(file: string, work: () => T): T {
  const outer = known;
  known = [{ script: file, line: 1, column: 1, file }];
  try {
    return work();
  } finally {
    known = outer;
  }
}

const asCallSites = (_: Error, sites: NodeJS.CallSite[]) => sites;

/**
 * The innermost frames that are neither the lab's nor Node's. It runs for every timer and clock reading, so it never
 * has the stack written as text.
 */
export function callers(count: number): Frame[] {
  if (known) return known;
  // oxlint-disable-next-line typescript/unbound-method -- It is only put back.
  const { stackTraceLimit, prepareStackTrace } = Error;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  Error.stackTraceLimit = OWN_FRAMES + count;
  Error.prepareStackTrace = asCallSites;
  Error.captureStackTrace(holder, callers);
  const sites = holder.stack ?? [];
  Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  const frames: Frame[] = [];
  for (const site of sites) {
    const script = site.getFileName();
    if (!script || script.startsWith(ENGINE_URL) || script.startsWith("node:")) continue;
    const [line, column] = [site.getLineNumber() ?? 1, site.getColumnNumber() ?? 1];
    if (frames.push({ script, line, column, file: sourceFile(script, line, column) }) === count) break;
  }
  return frames;
}

/** The file that called the replaced function which is running. */
export function callerFile(): string | undefined {
  return callers(1).at(0)?.file;
}
