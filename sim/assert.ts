/** A broken invariant is a fault in the lab, and must never turn into a verdict. */
export function assert(condition: unknown, invariant: string): asserts condition {
  if (!condition) throw new Error(`An invariant of the lab does not hold: ${invariant}.`);
}

/** The value, which an invariant says is there. */
export function present<T>(value: T | null | undefined, what: string): T {
  if (value === undefined || value === null)
    throw new Error(`An invariant of the lab does not hold: there is ${what}.`);
  return value;
}
