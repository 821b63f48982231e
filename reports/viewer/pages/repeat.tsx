import { join } from "shlex";
import type { Race, Row } from "../../../sim/result.ts";
import { runCommand } from "../../wording/command.ts";
import { regressionTest } from "../../wording/regression.ts";
import { Copyable, Section } from "../parts.tsx";

export function Repeat({ row, race }: { row: Row; race?: Race }) {
  const words = runCommand(row);
  const run = words && join(words.flat());
  if (!run && !race) return null;
  return (
    <Section title="Run it yourself">
      {run && <Copyable title="Search again" text={run} />}
      {run && race && (
        <Copyable
          title="Save the exact schedule, and replay it"
          text={`${run} --json > race.json\nsim replay race.json`}
        />
      )}
      {race && (
        <Copyable title="A regression test, which fails while this race can happen" text={regressionTest(row, race)} />
      )}
    </Section>
  );
}
