import type { TuneResult } from "../../../sim/result.ts";
import { sharedFacts } from "../../wording/facts.ts";
import { distinct, grouped, MARKS, milliseconds, signed } from "../../wording/phrases.ts";
import { tuneHeadline } from "../../wording/summary.ts";
import { type Bar, Bars } from "../charts/bars.tsx";
import { axis, Chart, logAxis, percent, XAxis } from "../charts/frame.tsx";
import { Badge, Facts, Header } from "../parts.tsx";
import { Coverage } from "./coverage.tsx";
import { Detail, Tabs } from "./detail.tsx";
import { OpenSelection, useSelection } from "./selection.tsx";

/** Where the largest value is this many times the least, a linear axis would push the boundary into a corner. */
const WIDE = 10;

/** A line for each value, since those near the boundary would otherwise cover one another. */
function Tried({ result: { param, value: least, tried, terms } }: { result: TuneResult }) {
  const title = terms.length > 0 ? `${param}, in milliseconds` : param;
  const values = tried.map(({ value }) => value);
  const wide = Math.max(...values) > WIDE * Math.min(...values.filter(Boolean));
  const x = wide ? logAxis(title, values) : axis(title, values, { whole: true });
  return (
    <Chart title={`The values of ${param} that were searched`}>
      <div class="tried">
        <div class="area">
          {least !== null && <div class="enough safe" style={{ left: percent(x.at(least)) }} />}
          {tried
            .toSorted((a, b) => a.value - b.value)
            .map(({ value, verdict }) => (
              <div class="attempt">
                <span>{grouped(value)}</span>
                <b class={verdict} style={{ left: percent(x.at(value)) }}>
                  {MARKS[verdict]}
                </b>
              </div>
            ))}
        </div>
        <XAxis axis={x} />
      </div>
      <ul class="legend">
        {distinct(tried.map(({ verdict }) => verdict)).map((verdict) => (
          <li>
            <Badge verdict={verdict} />
          </li>
        ))}
        {least !== null && <li>shaded: {grouped(least)} and over</li>}
      </ul>
    </Chart>
  );
}

function Terms({ terms }: { terms: TuneResult["terms"] }) {
  let total = 0;
  const bars = terms.map(({ label, ms }): Bar => ({ label, text: signed(ms), from: total, to: (total += ms) }));
  bars.push({ label: "in all", text: `= ${milliseconds(total)}`, to: total });
  return <Bars title="The bounds that add up to the longest unsafe value" unit="milliseconds" bars={bars} />;
}

export function TunePage({ result }: { result: TuneResult }) {
  const { param, results: rows, terms } = result;
  const { selection, linkTo, notice } = useSelection(rows, rows[0] && { row: rows[0], race: rows[0].races[0] });
  const shared = sharedFacts(rows.slice(-1));
  const setting = (row: TuneResult["results"][number]): string => `${param}=${row.settings.params[param]}`;
  return (
    <>
      <Header verdict={result.verdict} title={tuneHeadline(result)}>
        <p class={`lede ${result.verdict}`}>{result.summary}</p>
        {notice}
        <Facts facts={shared} />
      </Header>
      <div class="charts">
        <Tried result={result} />
        {terms.length > 0 && <Terms terms={terms} />}
      </div>
      {selection && (
        <OpenSelection>
          <h2 class="title">
            <Badge verdict={selection.row.verdict} /> At {setting(selection.row)}
          </h2>
          <Tabs label="Show" tabs={rows.map((row) => [setting(row), { row, race: row.races[0] }])} linkTo={linkTo} />
          <Detail above={shared} selection={selection} linkTo={linkTo} />
          <Coverage rows={[selection.row]} />
        </OpenSelection>
      )}
    </>
  );
}
