/** What a verdict does and does not vouch for. */
import { present } from "../../../sim/assert.ts";
import type { Row } from "../../../sim/result.ts";
import { checkMeaning, coverageGaps } from "../../wording/coverage.ts";
import { caveats } from "../../wording/facts.ts";
import { checksOf, worstIn } from "../../wording/matrix.ts";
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
            <Badge verdict={present(worstIn(rows, check), "a row for each check").checks[check]} />,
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
