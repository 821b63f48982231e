/** The page of `run` and `replay`, for one strategy. */
import { useContext } from "preact/hooks";
import type { Result } from "../../../sim/result.ts";
import { sharedFacts } from "../../wording/facts.ts";
import { examples, nameOf } from "../../wording/findings.ts";
import { Facts, Printing } from "../parts.tsx";
import { Coverage } from "./coverage.tsx";
import { Detail, EveryRace, Tabs } from "./detail.tsx";
import { Accept, FindingList, Scenarios } from "./findings.tsx";
import { ResultHeader } from "./header.tsx";
import { OpenSelection, useSelection } from "./selection.tsx";

export function ResultPage({ result }: { result: Result }) {
  const rows = result.results;
  const shown = examples(rows);
  const { selection, linkTo, notice } = useSelection(
    rows,
    shown[0] ?? (rows.length === 1 ? { row: rows[0] } : undefined),
  );
  const printsAll = useContext(Printing) && shown.length > 1;
  return (
    <>
      <ResultHeader result={result}>
        {notice}
        {!selection && <Facts facts={sharedFacts(rows)} />}
        {rows.length > 1 && <Tabs label="Causes" tabs={shown.map((it) => [nameOf(it.race), it])} linkTo={linkTo} />}
      </ResultHeader>
      {printsAll && <EveryRace examples={shown} />}
      {!printsAll && selection && (
        <OpenSelection>
          <Detail selection={selection} linkTo={linkTo} />
        </OpenSelection>
      )}
      <FindingList title="Tolerated" findings={examples(rows, "tolerated")} linkTo={linkTo} />
      {(rows.length > 1 || (rows.length > 0 && !selection)) && <Scenarios rows={rows} linkTo={linkTo} />}
      {rows.length > 0 && <Coverage rows={rows} />}
      <Accept result={result} />
    </>
  );
}
