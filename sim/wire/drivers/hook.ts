import type { Issuer, Sandbox } from "../../process/sandbox.ts";

/** Wraps one method of the class that a driver's file exports, for calls from a simulated process. */
export interface Hook {
  file: RegExp;
  method: string;
  around: (sandbox: Sandbox, self: never, args: never, real: (...args: unknown[]) => unknown) => unknown;
}

export const ISSUER = Symbol("issuer");

/** A driver's own object for a command. A WeakMap would do, but costs each replay much more in garbage collection. */
export interface Issued {
  [ISSUER]?: Issuer;
}
