import { classes } from "../parts.tsx";
import { axis, Chart, percent, XAxis } from "./frame.tsx";

export interface Bar {
  label: string;
  /** The figure in words, with its unit. */
  text: string;
  from?: number;
  /** Absent where there were no samples. */
  to?: number;
  interval?: [number, number];
}

interface Props {
  title: string;
  unit: string;
  bars: readonly Bar[];
  /** Gives a tick with its unit. */
  show?: (value: number) => string;
}

export function Bars({ title, unit, bars, show }: Props) {
  const x = axis(
    unit,
    bars.flatMap(({ to = 0, interval = [] }) => [to, ...interval]),
    { show },
  );
  const between = (a: number, b: number) => ({
    left: percent(x.at(Math.min(a, b))),
    width: percent(Math.abs(x.at(b) - x.at(a))),
  });
  return (
    <Chart title={title}>
      <div class="bars">
        {bars.map(({ label, text, from = 0, to, interval }) => (
          <>
            <p>
              <span>{label}</span>
              <strong>{text}</strong>
            </p>
            <div class="track">
              {to !== undefined && <i class={classes("bar", to < from && "backward")} style={between(from, to)} />}
              {interval && <i class="interval" style={between(...interval)} />}
            </div>
          </>
        ))}
        <XAxis axis={x} />
      </div>
    </Chart>
  );
}
