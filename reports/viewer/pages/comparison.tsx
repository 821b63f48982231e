/** The page of `compare`, and of merged results with several strategies. */
import { useMemo } from "preact/hooks";
import type { Result, Row } from "../../../sim/result.ts";
import { checkMeaning } from "../../wording/coverage.ts";
import { caveats, sharedFacts } from "../../wording/facts.ts";
import { legend } from "../../wording/grid.ts";
import { checkGrid, checksOf, COMPARISON_LOOKS, COSTS_TITLE, costTable, scenarioGrid } from "../../wording/matrix.ts";
import { groupBy } from "../../wording/phrases.ts";
import { briefScope, USUAL_SCOPE } from "../../wording/scope.ts";
import { byStrategy, leaders } from "../../wording/summary.ts";
import { Badge, Bullets, Facts, Section, Table } from "../parts.tsx";
import { Coverage } from "./coverage.tsx";
import { Detail } from "./detail.tsx";
import { BackToTable, MarkTable, MarkTables } from "./grid.tsx";
import { ResultHeader } from "./header.tsx";
import { OpenSelection, useSelection } from "./selection.tsx";

/** What the columns of the matrices mean, and what their passes rest on. */
function Key({ rows }: { rows: readonly Row[] }) {
  const scenarios = groupBy(rows, ({ scenario }) => scenario);
  const assumed = caveats(rows);
  return (
    <div class="pair">
      <Section title="The scenarios">
        <Table titles={["Scenario", "Scope"]} lines={scenarios.map(([name, [row]]) => [name, briefScope(row)])} />
        {rows.some(({ scope }) => scope) && <small>{USUAL_SCOPE}</small>}
      </Section>
      <Section title="The checks">
        <Table titles={["Check", "Holds when"]} lines={checksOf(rows).map((it) => [it, checkMeaning(it)])} />
        {assumed.length > 0 && <Bullets items={assumed} />}
      </Section>
    </div>
  );
}

function Strategies({ result }: { result: Result }) {
  const described = Object.entries(result.descriptions ?? {});
  const [titles, ...costs] = costTable(result);
  return (
    <>
      {described.length > 0 && (
        <Section title="The strategies">
          <Table titles={["Strategy", "What it does"]} lines={described} />
        </Section>
      )}
      {costs.length > 0 && (
        <Section title={COSTS_TITLE}>
          <Table titles={titles} lines={costs} />
        </Section>
      )}
    </>
  );
}

export function ComparisonPage({ result }: { result: Result }) {
  const { results: rows, descriptions = {} } = result;
  const { selection, linkTo, notice } = useSelection(rows);
  const [scenarios, checks] = useMemo(() => [scenarioGrid(result), checkGrid(result)], [result]);
  const open = selection?.row;
  return (
    <>
      <ResultHeader result={result}>
        {notice}
        {byStrategy(rows).length > 1 && <p class="lede">{leaders(result)}</p>}
        <Facts facts={sharedFacts(rows)} />
      </ResultHeader>
      {scenarios.lines.length > 0 && (
        <MarkTables looks={legend(COMPARISON_LOOKS, scenarios, checks)}>
          <MarkTable title="By scenario" grid={scenarios} linkTo={linkTo} />
          {checks.columns.length > 0 && <MarkTable title="By check, at its worst" grid={checks} linkTo={linkTo} />}
        </MarkTables>
      )}
      {open && (
        <OpenSelection>
          <h2 class="title">
            <Badge verdict={selection.check ? open.checks[selection.check] : open.verdict} /> {open.strategy} in{" "}
            {open.scenario}
          </h2>
          <p>
            {Object.hasOwn(descriptions, open.strategy) && `${descriptions[open.strategy]} `}
            <BackToTable />
          </p>
          <Detail selection={selection} linkTo={linkTo} />
          <Coverage rows={[open]} />
        </OpenSelection>
      )}
      <Strategies result={result} />
      {rows.length > 0 && <Key rows={rows} />}
    </>
  );
}
