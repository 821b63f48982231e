import { figure } from "../../wording/figures.ts";
import { type Axis, axis, Chart, percent, Plot } from "./frame.tsx";

export interface Line {
  name: string;
  /** Picks the colour and the dashes, which stay the same in every chart of a page. */
  style: number;
  points: [x: number, y: number][];
}

interface Props {
  title: string;
  x: Axis;
  yUnit: string;
  /** Gives a value with its unit. */
  show?: (y: number) => string;
  lines: readonly Line[];
  /** Each is a numbered mark, with a rule at each of its moments. */
  events?: readonly number[][];
}

const COLOURS = 6;
const DASHES = ["none", "7 3", "2 3", "9 3 2 3", "13 4"];
/** With no more points than this, each is a measurement worth marking. */
const FEW_POINTS = 20;

const stroke = (style: number) => ({
  class: `series-${style % COLOURS}`,
  "stroke-dasharray": DASHES[style % DASHES.length],
});

export function Lines({ title, x, yUnit, show = figure, lines, events = [] }: Props) {
  const all = lines.flatMap(({ points }) => points);
  const y = axis(
    yUnit,
    all.map((point) => point[1]),
    { show },
  );
  return (
    <Chart title={title}>
      <Plot x={x} y={y}>
        {events.flatMap((moments, at) =>
          moments.map((moment, later) => (
            <div class="event" style={{ left: percent(x.at(moment)) }}>
              {!later && <span class="note">{at + 1}</span>}
            </div>
          )),
        )}
        <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label={`${yUnit} against ${x.title}`}>
          {lines.map(({ style, points }) => (
            <polyline {...stroke(style)} points={points.map(([a, b]) => `${x.at(a)},${100 - y.at(b)}`).join(" ")} />
          ))}
        </svg>
        {lines.flatMap(({ name, style, points }) =>
          (points.length > FEW_POINTS ? [] : points).map(([a, b]) => (
            <i
              class={`dot ${stroke(style).class}`}
              title={`${name}: ${show(b)}`}
              style={{ left: percent(x.at(a)), bottom: percent(y.at(b)) }}
            />
          )),
        )}
      </Plot>
      <ul class="legend">
        {lines.map(({ name, style }) => (
          <li>
            <svg class="sample" aria-hidden="true">
              <line {...stroke(style)} x2="100%" y1="50%" y2="50%" />
            </svg>
            {name}
          </li>
        ))}
      </ul>
    </Chart>
  );
}
