import type { Race } from "../../../sim/result.ts";
import { keyNotes } from "../../wording/bands.ts";
import { type Lane, place } from "./layout.ts";

/** Explains only the marks that this diagram has. */
export function Legend({ race, lanes }: { race: Race; lanes: readonly Lane[] }) {
  const { steps } = race;
  const placed = place(steps, lanes);
  const arrows = placed.flatMap((step) => step.arrows.map(({ kind }) => kind));
  const activities = placed.flatMap(({ below }) => below);
  const entries: [shown: boolean, mark: string, meaning: string][] = [
    [arrows.includes("call"), "arrow call", "command"],
    [placed.some(({ sends }) => sends.length > 0), "point sent", "sent"],
    [activities.includes("flying"), "flying", "on its way"],
    [true, "point", "takes effect"],
    [arrows.includes("answer"), "arrow answer", "reply"],
    [arrows.includes("push"), "arrow push", "replication or message"],
    [activities.includes("sleeping"), "sleeping", "timer running"],
    [steps.some(({ fault }) => fault), "point broken", "fault"],
    [steps.some(({ values }) => values.stale), "swatch stale", "stale"],
  ];
  return (
    <ul class="legend">
      {entries
        .filter(([shown]) => shown)
        .map(([, mark, meaning]) => (
          <li>
            <span class="sample">
              <i class={mark} />
            </span>
            {meaning}
          </li>
        ))}
      {steps.some(({ kind }) => kind === "probe") && <li>probe: a read made once everything has settled</li>}
      {keyNotes(race).map(([label, key]) => (
        <li>
          <span>
            {label} is <code>{key}</code>
          </span>
        </li>
      ))}
    </ul>
  );
}
