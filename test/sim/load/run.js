import * as assert from "uvu/assert";
import { loadOf } from "#lab/api/load";
import { resolveProgram } from "#lab/api/programs";
import { simulate } from "#lab/sim/load/simulate";

/** Short enough that no two requests overlap. */
export const INSTANT = { cacheLatency: "0.01ms", dbLatency: "0.01ms" };

/** One row, from the flags of `sim measure` by their camel-case names. */
export async function run(strategy, { params, ...flags }) {
  const program = await resolveProgram(strategy);
  return simulate(program, { ...program.strategy.params, ...params }, loadOf(flags));
}

export function near(actual, expected, tolerance) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
}
