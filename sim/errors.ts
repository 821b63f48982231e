/** A problem that the user can act on. It ends a command with exit code 2 and its message alone. */
export class LabError extends Error {
  override name = "LabError";
}

/** Refuses something that the lab does not model. It goes around the strategy, which therefore cannot swallow it. */
export function refuse(what: string, hint?: string): never {
  throw new LabError(`${what} is not modelled${hint ? `: ${hint}` : "."}`);
}
