const MAX_JUMPS = 12;
const STRIDE = 8;

type Passes = (value: number) => Promise<boolean>;

/** A passing value that is next to a failing one, between these two. Either may be the larger. */
export async function bisect(passes: Passes, failing: number, passing: number): Promise<number> {
  while (Math.abs(passing - failing) > 1) {
    const middle = Math.floor((failing + passing) / 2);
    if (await passes(middle)) passing = middle;
    else failing = middle;
  }
  return passing;
}

/** A few values above `from`, each several times the one before, that end at `max`. */
export function largerValues(from: number, max: number): number[] {
  const next = Math.min(max, Math.max(1, from * STRIDE));
  return from >= max ? [] : [next, ...largerValues(next, max)];
}

/**
 * The least whole number from 0 to `max` that passes, or null if `max` fails, given that larger is safer. It gallops
 * outward from `guess` and then bisects, so a right guess costs two tries.
 */
export async function threshold(passes: Passes, guess: number, max: number): Promise<number | null> {
  let failing = -1;
  let passing = Infinity;
  const attempt = async (value: number): Promise<void> => {
    if (await passes(value)) passing = value;
    else failing = value;
  };
  await attempt(guess);
  for (let stride = 1; passing === Infinity; stride *= STRIDE) {
    if (failing === max) return null;
    await attempt(Math.min(max, failing + stride));
  }
  for (let stride = 1; failing < 0 && passing > 0; stride *= STRIDE) await attempt(Math.max(0, passing - stride));
  return bisect(passes, failing, passing);
}

/**
 * A likely threshold, no less than `from`. `windowAt` gives undefined for a value that passes. For a value that fails,
 * it gives the longest wait with which that race could still happen. Most parameters are such a wait, so the next try
 * is just past that, and a few tries are enough whatever the size of the durations.
 */
export async function estimate(
  windowAt: (value: number) => Promise<number | undefined>,
  from: number,
  max: number,
): Promise<number> {
  for (let value = from, jumps = 0; ; jumps++) {
    const windowMs = await windowAt(value);
    if (windowMs === undefined) return value;
    if (windowMs >= value && windowMs < max && jumps < MAX_JUMPS) value = windowMs + 1;
    else if ((await windowAt(max)) !== undefined) return max;
    else return (await threshold(async (next) => (await windowAt(next)) === undefined, value + 1, max)) ?? max;
  }
}
