import type { Result, Row } from "../../../sim/result.ts";
import { checkMeaning } from "../../wording/coverage.ts";
import { checkMatrix, COSTS_TITLE, costTable, legend, type Matrix, scenarioMatrix } from "../../wording/matrix.ts";
import { briefScope, caveats, USUAL_SCOPE } from "../../wording/scope.ts";
import { causes, groupBy } from "../../wording/summary.ts";
import { Bullets, Section, Table } from "../parts.tsx";
import type { LinkTo, Selection } from "./selection.ts";

interface GridProps {
  title: string;
  matrix: Matrix;
  linkTo: LinkTo;
  opens: (row: Row, column: string) => Selection;
}

function Grid({ title, matrix: { columns, lines }, linkTo, opens }: GridProps) {
  return (
    <table class="matrix">
      <caption>{title}</caption>
      <thead>
        <tr>
          <td />
          {columns.map((column) => (
            <th scope="col">
              <span>{column}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {lines.map(({ strategy, cells }) => (
          <tr>
            <th scope="row">{strategy}</th>
            {cells.map((cell, at) => {
              if (!cell) return <td />;
              const why = cell.verdict === "race" ? ` (${causes(cell.row).join(", ")})` : "";
              const label = `${strategy}, ${columns[at]}: ${cell.verdict}${why}`;
              return (
                <td>
                  <a class={cell.tone} title={label} aria-label={label} {...linkTo(opens(cell.row, columns[at]))}>
                    {cell.mark}
                  </a>
                </td>
              );
            })}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Matrices({ rows, linkTo }: { rows: readonly Row[]; linkTo: LinkTo }) {
  const [scenarios, checks] = [scenarioMatrix(rows), checkMatrix(rows)];
  const { looks, note } = legend(scenarios, checks);
  return (
    <section class="card matrices">
      <div class="grids">
        <Grid title="By scenario" matrix={scenarios} linkTo={linkTo} opens={(row) => ({ row })} />
        <Grid
          title="By check, at its worst"
          matrix={checks}
          linkTo={linkTo}
          opens={(row, check) => ({ row, race: row.races.find((race) => race.check === check) })}
        />
      </div>
      <ul class="legend">
        {looks.map(({ mark, tone, verdict, meaning }) => (
          <li>
            <span class={`badge ${tone}`}>
              {mark} {verdict}
            </span>
            {meaning}
          </li>
        ))}
        {note && <li>{note}</li>}
      </ul>
    </section>
  );
}

/** What the columns of the matrices mean, and what their passes rest on. */
export function Key({ rows }: { rows: readonly Row[] }) {
  const scenarios = groupBy(rows, ({ scenario }) => scenario);
  const assumed = caveats(rows);
  return (
    <div class="pair">
      <Section title="The scenarios">
        <Table titles={["Scenario", "Scope"]} lines={scenarios.map(([name, [row]]) => [name, briefScope(row)])} />
        <small>{USUAL_SCOPE}</small>
      </Section>
      <Section title="The checks">
        <Table titles={["Check", "Holds when"]} lines={checkMatrix(rows).columns.map((it) => [it, checkMeaning(it)])} />
        {assumed.length > 0 && <Bullets items={assumed} />}
      </Section>
    </div>
  );
}

export function Costs({ result }: { result: Result }) {
  const [titles, ...lines] = costTable(result);
  return (
    <Section title={COSTS_TITLE}>
      <Table titles={titles} lines={lines} />
    </Section>
  );
}
