import type { Bytes } from "../messages.ts";
import type { Connection, Port } from "../store.ts";
import type { Answer } from "./answer.ts";
import type { Keyspace } from "./keyspace.ts";
import type { Notifications } from "./notifications.ts";
import type { ScriptCache } from "./script-cache.ts";
import type { Subscriptions } from "./subscriptions.ts";
import type { Transactions } from "./transactions.ts";
import type { Wanted } from "./waiters.ts";

/** Who makes a call. Some commands are closed to scripts, and a read-only script may not write. */
export type Caller = "client" | "script" | "read-only script";

/** What a command can reach. */
export interface Context {
  readonly port: Port;
  readonly keyspace: Keyspace;
  readonly transactions: Transactions;
  readonly subscriptions: Subscriptions;
  readonly notifications: Notifications;
  readonly scripts: ScriptCache;
  /** The sender of the command being executed. */
  connection: Connection;
  /** Whether it speaks RESP3, in which a subscriber may send any command. */
  resp3?: true;
  /** Set by a blocking command that found nothing. The server then waits, or uses its answer inside MULTI or a script. */
  wait: { wanted: Wanted[]; timeoutMs: number } | undefined;
  /** Runs a call on behalf of EXEC or a script. */
  call(call: Bytes[], caller: Caller): Answer;
}

export interface CommandSpec {
  /** The least and the most arguments after the name. */
  arity: [number, number];
  keys(args: Bytes[]): Bytes[];
  writes: boolean;
  run(context: Context, args: Bytes[]): Answer;
  /** Scripts may not call it. */
  clientOnly?: true;
  /** Inside MULTI it runs at once, or is refused, instead of being queued. */
  inMulti?: "runs" | "refused";
  /** A subscribed connection may call it. */
  whileSubscribed?: true;
  /** What a blocking command needs its key to hold. */
  waitsFor?: "list" | "zset" | "stream" | "group";
}

export type Commands = Record<string, CommandSpec>;
type Traits = Partial<Omit<CommandSpec, "arity" | "run">>;

export const MANY = Infinity;
export const allKeys = (args: Bytes[]): Bytes[] => args;
export const twoKeys = (args: Bytes[]): Bytes[] => args.slice(0, 2);

/** A command that reads the key in its first argument, unless the traits say otherwise. */
export function reads(arity: number | [number, number], run: CommandSpec["run"], traits?: Traits): CommandSpec {
  return {
    arity: typeof arity === "number" ? [arity, arity] : arity,
    keys: (args) => args.slice(0, 1),
    writes: false,
    run,
    ...traits,
  };
}

export const writes: typeof reads = (arity, run, traits) => reads(arity, run, { writes: true, ...traits });
export const keyless: typeof reads = (arity, run, traits) => reads(arity, run, { keys: () => [], ...traits });
