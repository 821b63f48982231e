import { MEANINGS } from "../../wording/phrases.ts";
import { facts } from "../../wording/scope.ts";
import { Facts } from "../parts.tsx";
import { RaceView } from "./race.tsx";
import { Repeat } from "./repeat.tsx";
import type { LinkTo, Selection } from "./selection.ts";

export const Tabs = ({ label, tabs, linkTo }: { label: string; tabs: [string, Selection][]; linkTo: LinkTo }) =>
  tabs.length < 2 ? null : (
    <nav class="tabs" aria-label={label}>
      <span>{label}</span>
      {tabs.map(([name, selection]) => (
        <a {...linkTo(selection)}>{name}</a>
      ))}
    </nav>
  );

/** One row: its harm, its scope and one of its races. */
export function Detail({ selection: { row, race }, linkTo }: { selection: Selection; linkTo: LinkTo }) {
  const tabs = row.races.map((it): [string, Selection] => [`${it.cause} (${it.check})`, { row, race: it }]);

  return (
    <>
      <p class={`lede ${row.verdict}`}>{race?.harm ?? `No race in ${row.scenario}: ${MEANINGS[row.verdict]}.`}</p>
      <Facts facts={facts(row)} />
      <Tabs label="Races here" tabs={tabs} linkTo={linkTo} />
      {race ? <RaceView key={linkTo({ row, race }).href} row={row} race={race} /> : <Repeat row={row} />}
    </>
  );
}
