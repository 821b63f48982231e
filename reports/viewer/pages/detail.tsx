import { useContext } from "preact/hooks";
import { type Fact, facts, hasFact } from "../../wording/facts.ts";
import { type Example, isNamed, nameOf, titleOf } from "../../wording/findings.ts";
import type { Selection } from "../../wording/grid.ts";
import { list, MEANINGS } from "../../wording/phrases.ts";
import { Facts, Printing } from "../parts.tsx";
import { RaceView } from "./race.tsx";
import { Repeat } from "./repeat.tsx";
import type { LinkTo } from "./selection.tsx";

type Tab = [name: string, selection: Selection];

export const Tabs = ({ label, tabs, linkTo }: { label: string; tabs: Tab[]; linkTo: LinkTo }) =>
  tabs.length < 2 ? null : (
    <nav class="tabs" aria-label={label}>
      <span>{label}</span>
      {tabs.map(([name, selection]) => (
        <a {...linkTo(selection)}>{name}</a>
      ))}
    </nav>
  );

interface Above {
  /** Facts that stand higher on the page already. */
  above?: readonly Fact[];
}

function Summary({ selection: { row, race, check }, above = [] }: Above & { selection: Selection }) {
  const verdict = check === undefined ? row.verdict : row.checks[check];
  const checks = check ?? `a check: ${list(Object.keys(row.checks))}`;
  const but = row.tolerated?.length ? ", apart from what is tolerated" : "";
  const passed =
    verdict === "safe"
      ? `No order of events in this scope breaks ${checks}${but}.`
      : `No race was found${check ? ` that breaks ${check}` : ""}${but}: ${MEANINGS[verdict]}.`;
  const tone = race && !row.races.includes(race) ? "tolerated" : verdict;
  return (
    <>
      <p class={`lede ${tone}`}>{race?.harm ?? passed}</p>
      <Facts facts={facts(row).filter((fact) => !hasFact(above, fact))} />
    </>
  );
}

/** A printed page has no tabs, so it shows one race after another. */
export const EveryRace = ({ examples, above }: Above & { examples: readonly Example[] }) => (
  <>
    {examples.map(({ row, race }) => (
      <article>
        <h2>{isNamed(race) ? titleOf(race) : `${race.cause}, which breaks ${race.check}`}</h2>
        <Summary selection={{ row, race }} above={above} />
        <RaceView row={row} race={race} />
      </article>
    ))}
  </>
);

/** One row: its harm, its scope and one of its races. `tabs` are by default its other races. */
export function Detail({
  selection,
  linkTo,
  above,
  tabs,
}: Above & { selection: Selection; linkTo: LinkTo; tabs?: Tab[] }) {
  const { row, race } = selection;
  const own = row.races.map((it) => ({ row, race: it }));
  if (useContext(Printing) && race && own.length > 1) return <EveryRace examples={own} above={above} />;
  const ownTabs = own.map((it): Tab => [`${nameOf(it.race)} (${it.race.check})`, it]);
  return (
    <>
      <Summary selection={selection} above={above} />
      <Tabs label="Races here" tabs={tabs ?? ownTabs} linkTo={linkTo} />
      {race ? <RaceView key={linkTo(selection).href} row={row} race={race} /> : <Repeat row={row} />}
    </>
  );
}
