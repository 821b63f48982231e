import { join } from "shlex";
import type { Race, Row } from "../../../sim/result.ts";
import { runCommand, SIM } from "../../wording/command.ts";
import { regressionTest } from "../../wording/regression.ts";
import { Copyable, Section } from "../parts.tsx";

export function Repeat({ row, race }: { row: Row; race?: Race }) {
  const words = runCommand(row, race);
  const run = words && join(words.flat());
  // A tolerated race fails neither a replay nor a test.
  const fails = race && row.races.includes(race);
  if (!run && !fails) return null;
  return (
    <Section title="Run it yourself">
      {run && <Copyable title="Search again" text={run} />}
      {run && fails && (
        <Copyable
          title="Save the exact schedule, and replay it"
          text={`${run} --json > race.json\n${SIM.join(" ")} replay race.json`}
        />
      )}
      {fails && (
        <Copyable title="A regression test, which fails while this race can happen" text={regressionTest(row, race)} />
      )}
    </Section>
  );
}
