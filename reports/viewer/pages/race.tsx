/** One race: the diagram and the argument, the nearest pass, what fixes it and how to repeat it. */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Fix, Race, Row } from "../../../sim/result.ts";
import { stepNumbers } from "../../wording/phrases.ts";
import { describeReal } from "../../wording/real.ts";
import { describeWitness } from "../../wording/scope.ts";
import { describeFix, NO_FIX } from "../../wording/summary.ts";
import { Diagram } from "../diagram/diagram.tsx";
import { lanesOf } from "../diagram/layout.ts";
import { Legend } from "../diagram/legend.tsx";
import { Stepper } from "../diagram/stepper.tsx";
import { Bullets, classes, Section } from "../parts.tsx";
import { Repeat } from "./repeat.tsx";

interface Props {
  row: Row;
  race: Race;
}

function Argument({ race, current, onSelect }: { race: Race; current: number; onSelect: (at: number) => void }) {
  return (
    <ol class="argument">
      {race.argument.map(({ text, steps }, number) => (
        <li class={classes(steps.includes(current) && "current")}>
          <span class="note">{number + 1}</span>
          <p>
            {text}{" "}
            {steps.map((at) => (
              <button type="button" class="link" onClick={() => onSelect(at)}>
                {stepNumbers([at])}
              </button>
            ))}
          </p>
        </li>
      ))}
    </ol>
  );
}

function Fixes({ fixes }: { fixes: Fix[] }) {
  if (fixes.length === 0) return <p>{NO_FIX}</p>;
  return (
    <>
      <p>Searched in full in this same scenario, and safe:</p>
      <ul class="fixes">
        {fixes.map((fix) => (
          <li class="badge safe">✓ {describeFix(fix)}</li>
        ))}
      </ul>
    </>
  );
}

function NearestPass({ race, pass }: { race: Race; pass: NonNullable<Race["nearestPass"]> }) {
  const lanes = lanesOf([...race.steps, ...pass.steps]);
  const sides = [
    { verdict: "race", title: "✗ Fails", steps: race.steps, marked: pass.difference.steps },
    { verdict: "safe", title: "✓ Passes", steps: pass.steps, marked: pass.marked },
  ];
  return (
    <Section title="The nearest schedule that passes">
      <p>{pass.difference.text}</p>
      <div class="pair">
        {sides.map(({ verdict, title, steps, marked }) => (
          <figure class="card">
            <figcaption class={verdict}>{title}</figcaption>
            <Diagram
              initial={race.initial}
              steps={steps}
              lanes={lanes}
              marked={marked}
              notes={(at) => (marked.includes(at) ? ["differs"] : [])}
            />
          </figure>
        ))}
      </div>
    </Section>
  );
}

export function RaceView({ row, race }: Props) {
  const { initial, steps, argument, timing, nearestPass } = race;
  // It opens at the step that does the harm. Until the reader steps, nothing scrolls and nothing covers the diagram.
  const [chosen, setChosen] = useState<number>();
  const turnsStale = steps.findLastIndex((step, at) => step.values.stale && !steps[at - 1]?.values.stale);
  const current = chosen ?? (turnsStale < 0 ? steps.length - 1 : turnsStale);
  const figure = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (chosen !== undefined) figure.current!.querySelector("[aria-current]")!.scrollIntoView({ block: "nearest" });
  }, [chosen]);

  const lanes = lanesOf(steps);
  const claims = (at: number) => argument.flatMap((claim, number) => (claim.steps.includes(at) ? `${number + 1}` : []));
  return (
    <>
      <div class="race-view">
        <figure class={classes("card schedule", chosen !== undefined && "stepping")} ref={figure} tabIndex={0}>
          <figcaption>
            {describeWitness(row, race.witness)} <span class="hint">Click a step, or use the arrow keys.</span>
          </figcaption>
          <Diagram
            initial={initial}
            steps={steps}
            lanes={lanes}
            notes={claims}
            current={current}
            onSelect={setChosen}
          />
          <Legend steps={steps} lanes={lanes} />
          {steps.length > 0 && <Stepper race={race} current={current} onSelect={setChosen} />}
        </figure>
        <aside>
          <Section title={`Cause: ${race.cause}`}>
            <Argument race={race} current={current} onSelect={setChosen} />
          </Section>
          {race.real && (
            <Section title="On real servers">
              <p>{describeReal(race.real)}</p>
            </Section>
          )}
          {timing.length > 0 && (
            <Section title="The timing it needs">
              <Bullets items={timing} />
            </Section>
          )}
          {row.fixes && (
            <Section title="What fixes it">
              <Fixes fixes={row.fixes} />
            </Section>
          )}
        </aside>
      </div>
      {nearestPass && <NearestPass race={race} pass={nearestPass} />}
      <Repeat row={row} race={race} />
    </>
  );
}
