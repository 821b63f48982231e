/** A problem that the user can act on. It ends a command with exit code 2 and its message alone. */
export class LabError extends Error {
  override name = "LabError";
}

/** Turns the failure of an action into a LabError that begins with `problem`. */
export async function attempt<T>(action: () => T | Promise<T>, problem: string): Promise<T> {
  try {
    return await action();
  } catch (cause) {
    throw new LabError(`${problem}: ${(cause as Error).message}`, { cause });
  }
}

/** Refuses something that the lab does not model. It goes around the strategy, which therefore cannot swallow it. */
export function refuse(what: string, hint?: string): never {
  throw new LabError(`${what} is not modelled${hint ? `: ${hint}` : "."}`);
}
