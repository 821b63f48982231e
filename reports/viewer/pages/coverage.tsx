/** What a verdict does and does not vouch for. */
import type { Row } from "../../../sim/result.ts";
import { checkMeaning, coverageGaps } from "../../wording/coverage.ts";
import { checksOf, worstIn } from "../../wording/matrix.ts";
import { caveats } from "../../wording/scope.ts";
import { Badge, Bullets, Section, Table } from "../parts.tsx";

/** The rows are those of one strategy. */
export function Coverage({ rows }: { rows: readonly Row[] }) {
  return (
    <div class="pair">
      <Section title="What was checked">
        <Table
          titles={["Check", "Verdict", "Holds when"]}
          lines={checksOf(rows).map((check) => [
            check,
            <Badge verdict={worstIn(rows, check)!.checks[check]} />,
            checkMeaning(check),
          ])}
        />
      </Section>
      <Section title="What was not covered">
        <Bullets items={[...caveats(rows), ...coverageGaps(rows)]} />
      </Section>
    </div>
  );
}
