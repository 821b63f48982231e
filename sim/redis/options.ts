/**
 * Most releases of Redis and Valkey add options to old commands, so no list of them stays complete. A word that the
 * model does not know is therefore refused. As an error reply, it could be swallowed and hide what a server would do.
 */
import type { Bytes } from "../messages.ts";
import { syntaxError } from "./answer.ts";

const WORD = /^[a-z][a-z_-]+$/i;

/** The message is the option. `dispatch` adds the command's name, and turns it into a refusal. */
export class UnknownOption extends Error {}

/** Call it on an argument that is about to be rejected, where an option could stand. */
export function refuseIfOption(argument: Bytes): void {
  if (WORD.test(argument)) throw new UnknownOption(argument.toUpperCase());
}

/** Rejects an argument among a command's options. One of the `known` words is only misplaced, or lacks its value. */
export function badOption(argument: Bytes, known: readonly string[] = []): never {
  if (!known.includes(argument.toLowerCase())) refuseIfOption(argument);
  syntaxError();
}
