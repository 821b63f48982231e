import type { Race, Row } from "../../sim/result.ts";
import { printable } from "./printable.ts";

/** JSON, with the characters that it leaves raw spelt as escapes that JavaScript reads back. */
const literal = (value: unknown): string => printable(JSON.stringify(value));

/** A node:test file that runs one race again. */
export function regressionTest({ strategy, settings }: Row, { cause, check, witness }: Race): string {
  return `import { test } from "node:test";
import { assertConsistent } from "cache-race-lab";

test(${literal(`no ${cause} race breaks ${check}`)}, async () => {
  await assertConsistent(${literal(strategy)}, {
    replay: {
      check: ${literal(check)},
      settings: ${literal(settings)},
      witness: ${literal(witness)},
    },
  });
});
`;
}
