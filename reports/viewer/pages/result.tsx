/** The page of `run`, `replay` and `compare`. */
import type { Result, Row } from "../../../sim/result.ts";
import { describeScope, effort, sharedFacts } from "../../wording/scope.ts";
import { byStrategy, causes, examples, gaps, headline, leaders, survival } from "../../wording/summary.ts";
import { Badge, Facts, Header, Section, Table } from "../parts.tsx";
import { Coverage } from "./coverage.tsx";
import { Detail, Tabs } from "./detail.tsx";
import { Costs, Key, Matrices } from "./matrix.tsx";
import { type LinkTo, useSelection } from "./selection.ts";

const Scenarios = ({ rows, linkTo }: { rows: readonly Row[]; linkTo: LinkTo }) => (
  <Section title="Every scenario">
    <Facts facts={survival(rows)} />
    <Table
      titles={["Scenario", "Verdict", "Causes", "Scope", "Search"]}
      lines={rows.map((row) => [
        <a {...linkTo({ row })}>{row.scenario}</a>,
        <Badge verdict={row.verdict} />,
        causes(row).join(", "),
        describeScope(row),
        `${row.search}, ${effort(row)}`,
      ])}
    />
  </Section>
);

export function ResultPage({ result }: { result: Result }) {
  const { results: rows, costs } = result;
  const comparing = result.command === "compare" || byStrategy(rows).length > 1;
  const shown = comparing ? [] : examples(rows);
  const [selection, linkTo] = useSelection(rows, shown[0] ?? (rows.length === 1 ? { row: rows[0] } : undefined));
  return (
    <>
      <Header verdict={result.verdict} title={headline(result)}>
        {gaps(result).map((gap) => (
          <p class="lede inconclusive">{gap}</p>
        ))}
        {byStrategy(rows).length > 1 && <p class="lede">{leaders(rows)}</p>}
        {(comparing || !selection) && <Facts facts={sharedFacts(rows)} />}
        {rows.length > 1 && <Tabs label="Causes" tabs={shown.map((it) => [it.race.cause, it])} linkTo={linkTo} />}
      </Header>
      {comparing && <Matrices rows={rows} linkTo={linkTo} />}
      {comparing && !selection && <p class="hint">Choose a cell to see its race, or what its pass covers.</p>}
      {selection && (
        <article id="detail" tabIndex={-1}>
          {comparing && (
            <h2 class="title">
              <Badge verdict={selection.row.verdict} /> {selection.row.strategy} in {selection.row.scenario}
            </h2>
          )}
          <Detail selection={selection} linkTo={linkTo} />
          {comparing && <Coverage rows={[selection.row]} />}
        </article>
      )}
      {!comparing && rows.length > 1 && <Scenarios rows={rows} linkTo={linkTo} />}
      {!comparing && rows.length > 0 && <Coverage rows={rows} />}
      {comparing && <Key rows={rows} />}
      {costs && <Costs result={result} />}
    </>
  );
}
