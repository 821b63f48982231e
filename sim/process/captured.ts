import type { Session } from "node:inspector";
import { running } from "./sandbox.ts";
import { currentStack, ENGINE_URL } from "./sites.ts";
import type { Program } from "./types.ts";

const HOOK = "cache-race-lab.captured";
const globals = globalThis as Record<symbol, unknown>;

/** Taken before the lab replaces any of them. */
const ORIGINALS = (() => {
  const crypto = process.getBuiltinModule("node:crypto");
  const fs = process.getBuiltinModule("node:fs");
  const pick = (prefix: string, owner: object, ...names: string[]) =>
    names.map((name) => [`${prefix}.${name}`, Reflect.get(owner, name)] as const);
  return [
    ["Date", Date] as const,
    ...pick("Date", Date, "now"),
    ...pick("Math", Math, "random"),
    ...pick("performance", performance, "now"),
    ...pick("process", process, "hrtime", "uptime"),
    ...pick("process.hrtime", process.hrtime, "bigint"),
    ...pick("crypto", crypto, "randomUUID", "randomBytes", "randomInt", "randomFillSync"),
    // Loggers use writeSync for standard output; any other descriptor has to come from openSync.
    ...pick(
      "fs",
      fs,
      ...Object.keys(fs).filter((name) => name.endsWith("Sync") && name !== "writeSync" && Reflect.get(fs, name)),
    ),
  ];
})();

let session: Session | undefined;

function onCall(name: string): void {
  // Start-up often reads files.
  if (!running || (running.starting && name.startsWith("fs."))) return;
  // Below this function come the breakpoint's condition, the original, and then its caller.
  const caller = currentStack().split("\n")[4];
  if (/[( ]node:/.test(caller) || caller.includes(ENGINE_URL)) return;
  running.refuse(
    `The strategy calls ${name} through a reference that was taken before the lab took control`,
    "pass the strategy as the path of its file, so that the lab loads it and its libraries itself.",
  );
}

function openSession(): Session {
  const opened = new (process.getBuiltinModule("node:inspector").Session)();
  opened.connect();
  opened.on("Debugger.paused", () => opened.post("Debugger.resume"));
  opened.post("Debugger.enable");
  const expression = `globalThis[Symbol.for("${HOOK}")]`;
  for (const [name, original] of ORIGINALS) {
    globals[Symbol.for(HOOK)] = original;
    // A date that is made from arguments reads no clock.
    const condition = `${name === "Date" ? "arguments.length === 0 && " : ""}${expression}("${name}")`;
    opened.post("Runtime.evaluate", { expression }, (_, { result: { objectId } }) =>
      opened.post("Debugger.setBreakpointOnFunctionCall", { objectId, condition }),
    );
  }
  globals[Symbol.for(HOOK)] = onCall;
  return opened;
}

/**
 * Code that was imported before the lab may hold the real `Date.now`, which nothing can replace and no async hook
 * sees. A breakpoint on the function does see it, and turns a verdict on the wrong clock into an error.
 */
export function auditCaptures(program: Program): void {
  if (program.preloaded) session ??= openSession();
}

export function endAudit(): void {
  session?.disconnect();
  session = undefined;
  delete globals[Symbol.for(HOOK)];
}
