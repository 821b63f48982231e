import { type Result, type Row, VERDICTS } from "../../../sim/result.ts";
import { MARKS, MEANINGS, roundTrips } from "../../wording/phrases.ts";
import { causes, checkMatrix, type Matrix, scenarioMatrix } from "../../wording/summary.ts";
import { Badge, Section, Table } from "../parts.tsx";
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
                  <a class={cell.verdict} title={label} aria-label={label} {...linkTo(opens(cell.row, columns[at]))}>
                    {MARKS[cell.verdict]}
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
  return (
    <section class="card matrices">
      <div class="grids">
        <Grid title="By scenario" matrix={scenarioMatrix(rows)} linkTo={linkTo} opens={(row) => ({ row })} />
        <Grid
          title="By check, at its worst"
          matrix={checkMatrix(rows)}
          linkTo={linkTo}
          opens={(row, check) => ({ row, race: row.races.find((race) => race.check === check) })}
        />
      </div>
      <ul class="legend">
        {VERDICTS.map((verdict) => (
          <li>
            <Badge verdict={verdict} /> {MEANINGS[verdict]}
          </li>
        ))}
      </ul>
    </section>
  );
}

export const Costs = ({ costs }: { costs: NonNullable<Result["costs"]> }) => (
  <Section title="Round trips of one request">
    <Table
      titles={["Strategy", "Read, hit", "Read, miss", "Write"]}
      lines={Object.entries(costs).map(([name, { hit, miss, write }]) => [name, ...[hit, miss, write].map(roundTrips)])}
    />
  </Section>
);
