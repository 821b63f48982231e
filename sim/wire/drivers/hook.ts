import type { Sandbox } from "../../process/sandbox.ts";

/** Wraps one method of the class that a driver's file exports, for calls from a simulated process. */
export interface Hook {
  file: RegExp;
  method: string;
  around: (sandbox: Sandbox, self: never, args: never, real: (...args: unknown[]) => unknown) => unknown;
}
