/** One race: the diagram and the argument, the nearest pass, its repairs and how to repeat it. */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Race, Repair, Row } from "../../../sim/result.ts";
import { contrasted } from "../../wording/abridge.ts";
import { fieldOf, NO_REPAIR, placeOf, REPAIRS_NOTE, staleFor, whenOf } from "../../wording/findings.ts";
import { describeFixes, FIXES_TITLE } from "../../wording/fixes.ts";
import { stepNumbers } from "../../wording/phrases.ts";
import { describeReal } from "../../wording/real.ts";
import { describeWitness } from "../../wording/scope.ts";
import { Diagram } from "../diagram/diagram.tsx";
import { lanesOf } from "../diagram/layout.ts";
import { Legend } from "../diagram/legend.tsx";
import { Stepper } from "../diagram/stepper.tsx";
import { Badge, Bullets, classes, Long, Section } from "../parts.tsx";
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

function Repairs({ repairs, tried = [] }: { repairs: Repair[]; tried?: string[] }) {
  if (repairs.length === 0) {
    return (
      <>
        <p>{NO_REPAIR}</p>
        {tried.length > 0 && <Bullets items={tried} />}
      </>
    );
  }
  return (
    <>
      <ol class="repairs">
        {repairs.map((repair) => (
          <li class="card">
            <p>
              {repair.text} <Badge verdict={repair.verdict} />
            </p>
            {repair.site && (
              <p class="site">
                {placeOf(repair) && <span>{placeOf(repair)}</span>}
                <code>{repair.site.code}</code>
              </p>
            )}
          </li>
        ))}
      </ol>
      <small>{REPAIRS_NOTE}</small>
    </>
  );
}

/** What the read got wrong, and for how long. Without a field to show, the sentence above says it all. */
function Harm({ race }: { race: Race }) {
  const { difference } = race;
  if (!difference) return null;
  const [got, expected] = contrasted([difference.got, difference.expected]);
  const parts = {
    Field: <code>{fieldOf(difference)}</code>,
    Got: (
      <code class="race">
        <Long text={difference.got} short={got} />
      </code>
    ),
    Expected: (
      <code class="safe">
        <Long text={difference.expected} short={expected} />
      </code>
    ),
    "Stale for": staleFor(race),
  };
  const given = Object.entries(parts).filter(([, content]) => content);
  return (
    <dl class="card harm">
      {given.map(([title, content]) => (
        <div>
          <dt>{title}</dt>
          <dd>{content}</dd>
        </div>
      ))}
    </dl>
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
              schedule={{ ...race, steps }}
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
  const { steps, argument, timing, nearestPass } = race;
  // It opens at the step that does the harm. Until the reader steps, nothing scrolls and nothing covers the diagram.
  const [chosen, setChosen] = useState<number>();
  const turnsStale = steps.findLastIndex((step, at) => step.values.stale && !steps[at - 1]?.values.stale);
  const current = chosen ?? (turnsStale < 0 ? steps.length - 1 : turnsStale);
  const figure = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (chosen !== undefined) figure.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }, [chosen]);

  const lanes = lanesOf(steps);
  const fixes = describeFixes(row);
  const claims = (at: number) => argument.flatMap((claim, number) => (claim.steps.includes(at) ? `${number + 1}` : []));
  return (
    <>
      <Harm race={race} />
      <div class="race-view">
        <figure class={classes("card schedule", chosen !== undefined && "stepping")} ref={figure} tabIndex={0}>
          <figcaption>
            {whenOf({ row, race })} {describeWitness(row, race.witness)}{" "}
            <span class="hint">Click a step, or use the arrow keys.</span>
          </figcaption>
          <Diagram schedule={race} lanes={lanes} notes={claims} current={current} onSelect={setChosen} />
          <Legend race={race} lanes={lanes} />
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
          {race.repairs && (
            <Section title="Repairs">
              <Repairs repairs={race.repairs} tried={race.tried} />
            </Section>
          )}
          {fixes && (
            <Section title={FIXES_TITLE}>
              <p>{fixes}</p>
            </Section>
          )}
        </aside>
      </div>
      {nearestPass && <NearestPass race={race} pass={nearestPass} />}
      <Repeat row={row} race={race} />
    </>
  );
}
