import type { Race, Row } from "../../sim/result.ts";
import { UNNAMED } from "./command.ts";
import { isNamed, nameOf } from "./findings.ts";
import { worldOptions } from "./options.ts";
import { literal } from "./printable.ts";

/** A node:test file that runs one race again. What the API was given as a value is left as a variable to supply. */
export function regressionTest(row: Row, race: Race): string {
  const { settings } = row;
  const { cause, check, witness } = race;
  const { strategy } = row.repeat ?? row;
  const options = [
    ...(Object.keys(settings.params).length > 0 ? [`params: ${literal(settings.params)}`] : []),
    ...worldOptions(settings).map(([name, value]) => `${/^\w+$/.test(name) ? name : literal(name)}: ${literal(value)}`),
    ...(row.repeat?.accept ? [`accept: ${literal(row.repeat.accept)}`] : []),
    ...(settings.checks.some((name) => name === check) ? [] : ["invariants"]),
    `replay: { check: ${literal(check)}, witness }`,
  ];
  return `import { test } from "node:test";
import { assertConsistent } from "cache-race-lab";

const witness = ${literal(witness)};

test(${literal(`no ${cause} race breaks ${check}${isNamed(race) ? `: ${nameOf(race)}` : ""}`)}, async () => {
  await assertConsistent(${strategy === UNNAMED ? strategy : literal(strategy)}, {
    ${options.join(",\n    ")},
  });
});
`;
}
