/** The controls under a diagram, with the details of the current step. */
import { useLayoutEffect } from "preact/hooks";
import type { Race } from "../../../sim/result.ts";
import { bands } from "../../wording/bands.ts";
import type { Fact } from "../../wording/facts.ts";
import { faultName } from "../../wording/scope.ts";
import { Facts, Long } from "../parts.tsx";

interface Props {
  race: Race;
  current: number;
  onSelect: (at: number) => void;
}

function details(race: Race, current: number): Fact[] {
  const { text: what, command, kind, sentAfter, answers, fault } = race.steps[current];
  const facts = bands(race).map(({ name, held }): Fact => {
    const { text, stale } = held[current + 1];
    return [name, stale ? `${text} (stale)` : text];
  });
  if (fault) facts.unshift(["fault", command === undefined ? faultName(fault) : `${faultName(fault)}: ${what}`]);
  if (sentAfter !== undefined) facts.push([kind === "timer" ? "set" : "sent", `after step ${sentAfter + 1}`]);
  if (answers !== undefined) facts.push(["answers", `step ${answers + 1}`]);
  return facts;
}

export function Stepper({ race, current, onSelect }: Props) {
  const last = race.steps.length - 1;
  const { actor, store, text, command, reply, site } = race.steps[current];
  const go = (at: number): void => onSelect(Math.max(0, Math.min(last, at)));

  // Up, Down, Home and End scroll the page unless the focus is in the diagram.
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const inside = (event.target as Element).closest(".schedule") && {
        ArrowUp: -1,
        ArrowDown: 1,
        Home: -last,
        End: last,
      };
      const move = { ArrowLeft: -1, ArrowRight: 1, ...inside }[event.key];
      if (!move || event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      go(current + move);
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });

  return (
    <div class="stepper">
      <div class="controls">
        <button type="button" aria-label="Previous step" aria-disabled={current === 0} onClick={() => go(current - 1)}>
          ←
        </button>
        <button type="button" aria-label="Next step" aria-disabled={current === last} onClick={() => go(current + 1)}>
          →
        </button>
        <strong>
          Step {current + 1} of {last + 1}
        </strong>
        <span>{store ? `${actor}, ${store}` : actor}</span>
      </div>
      <div class="details" aria-live="polite">
        <pre>
          <Long text={command ?? text} />
          {command !== undefined && reply !== undefined && (
            <>
              {" "}
              → <Long text={reply} />
            </>
          )}
        </pre>
        <Facts facts={details(race, current)} expandable />
        {site && (
          <p class="site">
            <span>
              {site.file}:{site.line}
            </span>
            <code>{site.code}</code>
          </p>
        )}
      </div>
    </div>
  );
}
