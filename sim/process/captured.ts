import type { Session } from "node:inspector";
import { running } from "./sandbox.ts";
import { currentStack } from "./sites.ts";
import type { Program } from "./types.ts";

const HOOK = "cache-race-lab.captured";
const globals = globalThis as Record<symbol, unknown>;

/** Taken before the lab replaces any of them. */
const ORIGINALS = (() => {
  const crypto = process.getBuiltinModule("node:crypto");
  const pick = (prefix: string, owner: object, ...names: string[]) =>
    names.map((name) => [`${prefix}.${name}`, Reflect.get(owner, name)] as const);
  return [
    ...pick("Date", Date, "now"),
    ...pick("Math", Math, "random"),
    ...pick("performance", performance, "now"),
    ...pick("process", process, "hrtime", "uptime"),
    ...pick("process.hrtime", process.hrtime, "bigint"),
    ...pick("crypto", crypto, "randomUUID", "randomBytes", "randomInt", "randomFillSync"),
  ];
})();

/** The name and `create` source of each program that has been through an audit. One costs some 30 ms, so it is not repeated. */
const audited = new Set<string>();
let underAudit: string[] = [];
let session: Session | undefined;

function onCall(name: string): void {
  if (!running) return;
  // Below this function come the breakpoint's condition, the original, and then its caller.
  const caller = currentStack().split("\n")[4];
  if (/[( ]node:/.test(caller)) return;
  for (const source of underAudit) audited.delete(source);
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
    opened.post("Runtime.evaluate", { expression }, (_, { result: { objectId } }) =>
      opened.post("Debugger.setBreakpointOnFunctionCall", { objectId, condition: `${expression}("${name}")` }),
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
  if (!program.preloaded) return;
  const source = `${program.name} ${String(Reflect.get(program.strategy, "create"))}`;
  if (audited.has(source)) return;
  audited.add(source);
  underAudit.push(source);
  session ??= openSession();
}

export function endAudit(): void {
  session?.disconnect();
  session = undefined;
  underAudit = [];
  delete globals[Symbol.for(HOOK)];
}
