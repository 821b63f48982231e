/** The page of a whole application: its reads against its writes, and each finding. */
import { useContext, useMemo } from "preact/hooks";
import type { Operations, Race, Result } from "../../../sim/result.ts";
import { sharedFacts } from "../../wording/facts.ts";
import { type Example, examples, nameOf, titleOf } from "../../wording/findings.ts";
import { legend } from "../../wording/grid.ts";
import {
  findingsOf,
  lookOf,
  OPERATION_LOOKS,
  operationGrid,
  OPERATIONS_TITLE,
  suffixNote,
  untested,
  UNTESTED_TITLE,
} from "../../wording/operations.ts";
import { Badge, Bullets, Facts, LookBadge, Printing, Section } from "../parts.tsx";
import { Coverage } from "./coverage.tsx";
import { Detail, EveryRace } from "./detail.tsx";
import { Accept, FindingList, Scenarios } from "./findings.tsx";
import { BackToTable, MarkTable, MarkTables } from "./grid.tsx";
import { ResultHeader } from "./header.tsx";
import { OpenSelection, useSelection } from "./selection.tsx";

/** With more writes than this, the cells have room for a mark alone. */
const MOST_WORDED = 9;

/** A cell opens one finding, and offers the others that it stands for. */
function sharesCell(a: Race, b: Race): boolean {
  const [mine, theirs] = [a.writes ?? [], b.writes ?? []];
  return a.read === b.read && (mine.length + theirs.length === 0 || mine.some((write) => theirs.includes(write)));
}

export function OperationsPage({ result, operations }: { result: Result; operations: Operations }) {
  const rows = result.results;
  const [grid, findings] = useMemo(() => [operationGrid(result, operations), findingsOf(rows)] as const, [result]);
  const { selection, linkTo, notice } = useSelection(rows, findings[0]);
  const printing = useContext(Printing);
  const shared = sharedFacts(rows);
  const open = selection?.race && { row: selection.row, race: selection.race };
  const tabs = findings.flatMap((it): [string, Example][] =>
    open && sharesCell(it.race, open.race) ? [[`${nameOf(it.race)}: ${it.race.cause} (${lookOf(it).name})`, it]] : [],
  );
  const gaps = untested(operations).map(([label, names]) => `${label}: ${names}.`);
  return (
    <>
      <ResultHeader result={result}>{notice}</ResultHeader>
      <MarkTables looks={legend(OPERATION_LOOKS, grid)} note={suffixNote(grid)}>
        <MarkTable title={OPERATIONS_TITLE} grid={grid} linkTo={linkTo} worded={grid.columns.length <= MOST_WORDED} />
      </MarkTables>
      <Facts facts={shared} />
      {printing && <EveryRace examples={examples(rows)} above={shared} />}
      {!printing && selection && (
        <OpenSelection>
          <h2 class="title">
            {open ? <LookBadge look={lookOf(open)} /> : <Badge verdict={selection.row.verdict} />}
            {open ? titleOf(open.race) : selection.row.scenario}
            <BackToTable />
          </h2>
          <Detail selection={selection} linkTo={linkTo} above={shared} tabs={tabs} />
        </OpenSelection>
      )}
      <FindingList title="Every finding" findings={findings} linkTo={linkTo} />
      {gaps.length > 0 && (
        <Section title={UNTESTED_TITLE}>
          <Bullets items={gaps} />
        </Section>
      )}
      <Accept result={result} />
      <Scenarios rows={rows} linkTo={linkTo} />
      <Coverage rows={rows} />
    </>
  );
}
