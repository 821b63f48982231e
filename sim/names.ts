import { closestMatch } from "leven";
import { LabError } from "./errors.ts";

/** The error for a name that is not among the valid ones. It offers the nearest, or else all of them. */
export function unknownName(kind: string, name: string, valid: readonly string[]): LabError {
  const typed = name.toLowerCase();
  const nearest =
    closestMatch(typed, [...valid], { maxDistance: Math.max(2, Math.floor(typed.length / 3)) }) ??
    valid.find((candidate) => typed.length > 2 && candidate.includes(typed));
  const choices = valid.length > 0 ? `Choose from ${valid.join(", ")}.` : "There is none to choose from.";
  return new LabError(`Unknown ${kind} "${name}". ${nearest ? `Did you mean "${nearest}"?` : choices}`);
}

export function oneOf<Name extends string>(kind: string, name: unknown, valid: readonly Name[]): Name {
  if (valid.includes(name as Name)) return name as Name;
  // The text of a list is that of all that it holds, however deep.
  throw unknownName(kind, Array.isArray(name) ? "[…]" : String(name), valid);
}

/** The API's name for a flag or a fault: `node-down` is `nodeDown`. */
export const optionOf = (name: string): string => name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());

export const flagOf = (option: string): string => `--${option.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
