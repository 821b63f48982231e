/** What the code has been seen to depend on, and whether a loop was cut. A verdict's caveats come from this. */
export type Noted = Record<"clock" | "random" | "tokens" | "loops" | "replica", boolean>;

export function nothingNoted(): Noted {
  return { clock: false, random: false, tokens: false, loops: false, replica: false };
}

export function addNoted(into: Noted, more: Noted): void {
  for (const name of Object.keys(into) as (keyof Noted)[]) into[name] ||= more[name];
}
