/** Scales map to percentages and labels are ordinary text, so a chart fits any width without being measured. */
import { scaleLinear } from "d3-scale";
import type { Parent } from "../parts.tsx";

export interface Axis {
  /** With its unit. */
  title: string;
  /** From 0 to 100. */
  at: (value: number) => number;
  ticks: { at: number; label: string }[];
}

/** An axis from zero that covers the values. `whole` keeps its ticks on whole numbers. */
export function axis(title: string, values: readonly number[], { whole = false } = {}): Axis {
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), 0);
  const scale = scaleLinear([low, high === low ? 1 : high], [0, 100]).nice(4);
  const format = scale.tickFormat(4, high >= 100_000 ? "~s" : ",~f");
  const ticks = scale.ticks(4).filter((tick) => !whole || Number.isInteger(tick));
  return { title, at: scale, ticks: ticks.map((tick) => ({ at: scale(tick), label: format(tick) })) };
}

export const percent = (at: number): string => `${at}%`;

export const Chart = ({ title, children }: Parent & { title: string }) => (
  <figure class="card chart">
    <figcaption>{title}</figcaption>
    {children}
  </figure>
);

export const XAxis = ({ axis: { title, ticks } }: { axis: Axis }) => (
  <div class="x-axis">
    <div class="ticks">
      {ticks.map(({ at, label }) => (
        <span style={{ left: percent(at) }}>{label}</span>
      ))}
    </div>
    <p class="axis-title">{title}</p>
  </div>
);

export const Plot = ({ x, y, children }: Parent & { x: Axis; y: Axis }) => (
  <div class="plot">
    <p class="axis-title">{y.title}</p>
    <div class="area">
      {y.ticks.map(({ at, label }) => (
        <div class="rule" style={{ bottom: percent(at) }}>
          <span>{label}</span>
        </div>
      ))}
      {children}
    </div>
    <XAxis axis={x} />
  </div>
);
