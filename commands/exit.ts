import { printable } from "../reports/wording/printable.ts";
import { LabError } from "../sim/errors.ts";
import type { Verdict } from "../sim/result.ts";

export const EXIT_CODES: Record<Verdict | "error", number> = {
  safe: 0,
  "no-race-found": 0,
  race: 1,
  error: 2,
  inconclusive: 3,
};

/** Resolves once the text has left the process, or its reader has gone away, so that exiting cuts nothing off. */
export function write(stream: NodeJS.WriteStream, text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    // The callback gets the error too.
    stream.once("error", () => {});
    stream.write(text, (error?: NodeJS.ErrnoException | null) =>
      error && error.code !== "EPIPE" ? reject(new LabError(`Cannot print: ${error.message}`)) : resolve(),
    );
  });
}

/** A message on standard error. It may quote users' text, so its control characters are escaped. */
export async function warn(message: string): Promise<void> {
  const lines = message.split("\n").map(printable);
  await write(process.stderr, `sim: ${lines.join("\n")}\n`);
}

/** Even a fault in the lab itself exits with 2, since Node's own code, 1, would claim a race. */
export async function exitWithError(error: unknown): Promise<never> {
  const internal = `Internal error. ${(error as Error | undefined)?.stack ?? String(error)}`;
  await warn(error instanceof LabError ? error.message : internal);
  process.exit(EXIT_CODES.error);
}
