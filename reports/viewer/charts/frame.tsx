/** Scales map to percentages and labels are ordinary text, so a chart fits any width without being measured. */
import { scaleLinear, scaleSymlog } from "d3-scale";
import type { Parent } from "../parts.tsx";

export interface Axis {
  /** With its unit. */
  title: string;
  /** From 0 to 100. */
  at: (value: number) => number;
  ticks: { at: number; label: string }[];
}

interface AxisOptions {
  /** Keeps the ticks on whole numbers. */
  whole?: boolean;
  /** Gives a tick with its unit. */
  show?: (value: number) => string;
}

/** An axis from zero that covers the values. */
export function axis(title: string, values: readonly number[], { whole = false, show }: AxisOptions = {}): Axis {
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), 0);
  const scale = scaleLinear([low, high === low ? 1 : high], [0, 100]).nice(4);
  const format = show ?? scale.tickFormat(4, high >= 100_000 ? "~s" : ",~f");
  const ticks = scale.ticks(4).filter((tick) => !whole || Number.isInteger(tick));
  return { title, at: scale, ticks: ticks.map((tick) => ({ at: scale(tick), label: format(tick) })) };
}

const SHORT = new Intl.NumberFormat("en", { notation: "compact" });

/** For whole numbers from zero that span several powers of ten. */
export function logAxis(title: string, values: readonly number[]): Axis {
  const decades = Math.ceil(Math.log10(Math.max(10, ...values)));
  const at = scaleSymlog([0, 10 ** decades], [0, 100]);
  const stride = Math.ceil(decades / 4);
  const powers = Array.from({ length: Math.ceil(decades / stride) }, (_, step) => 10 ** (decades - step * stride));
  const ticks = [0, ...powers.toReversed()].map((tick) => ({ at: at(tick), label: SHORT.format(tick) }));
  return { title: `${title}, on a logarithmic scale`, at, ticks };
}

/** Labels any closer than this, in percent, would touch on a phone. */
const LABEL_ROOM = 19;

/** An axis with its ticks at the values themselves. Values such as 1, 10 and 1000 would crowd one end, and are spread out. */
export function valueAxis(title: string, values: readonly number[], show: (value: number) => string): Axis {
  const sorted = [...new Set(values)].toSorted((a, b) => a - b);
  const linear = scaleLinear([sorted[0], sorted[sorted.length - 1]], [0, 100]);
  const step = 100 / (sorted.length - 1);
  const crowded = sorted.some((value, at) => at > 0 && linear(value) - linear(sorted[at - 1]) < step / 3);
  const at = crowded ? (value: number) => step * sorted.indexOf(value) : linear;
  const ticks: Axis["ticks"] = [];
  for (const value of sorted) {
    if (at(value) - (ticks.at(-1)?.at ?? -Infinity) >= LABEL_ROOM) ticks.push({ at: at(value), label: show(value) });
  }
  return { title: crowded ? `${title}, evenly spaced` : title, at, ticks };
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
