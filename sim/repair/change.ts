/** The changes that a repair is made of, as plain data. docs/repairs.md gives the code that each stands for. */
import type { Bytes, Request } from "../messages.ts";
import { targetOf } from "../scenario.ts";
import type { Hardening } from "../topology/options.ts";

/** A request apart from what it writes: "write rename", or "read 1". */
export type Operation = string;

export const operationOf = (request: Request): Operation => `${request.op} ${targetOf(request)}`;

/** The types that a field can be turned back into. `JSON` gives it the cache's form on a miss too. */
export type Conversion = "Date" | "BigInt" | "Buffer" | "Number" | "JSON";

/** Keys go by their full names, which include a database other than 0. */
export type Change =
  /** At the end of the write. With `always`, even if it throws. */
  | { kind: "delete"; write: Operation; keys: Bytes[]; always?: true }
  | { kind: "move"; write: Operation; keys: Bytes[] }
  | { kind: "repeat"; write: Operation; keys: Bytes[]; delayMs: number }
  | { kind: "retry"; key: Bytes }
  | { kind: "lease"; key: Bytes }
  | { kind: "primary" }
  /** `fill` is the name of the command that stores the entry. */
  | { kind: "ttl"; key: Bytes; fill: Bytes; ms: number }
  | { kind: "own-key"; read: Operation; key: Bytes; suffix: Bytes }
  /** A path is a list of property names, in which null stands for every item of an array. */
  | { kind: "convert"; read: Operation; fields: { path: (string | null)[]; to: Conversion }[] }
  | { kind: "harden"; hardening: Hardening | "all" };
