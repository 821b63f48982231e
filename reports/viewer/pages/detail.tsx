import type { Row } from "../../../sim/result.ts";
import { list, MEANINGS } from "../../wording/phrases.ts";
import { type Fact, facts } from "../../wording/scope.ts";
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

interface Props {
  selection: Selection;
  linkTo: LinkTo;
  /** Facts that stand higher on the page already. */
  above?: readonly Fact[];
}

const passed = ({ verdict, checks }: Row): string =>
  verdict === "safe"
    ? `No order of events in this scope breaks a check: ${list(Object.keys(checks))}.`
    : `No race was found: ${MEANINGS[verdict]}.`;

/** One row: its harm, its scope and one of its races. */
export function Detail({ selection: { row, race }, linkTo, above = [] }: Props) {
  const tabs = row.races.map((it): [string, Selection] => [`${it.cause} (${it.check})`, { row, race: it }]);

  return (
    <>
      <p class={`lede ${row.verdict}`}>{race?.harm ?? passed(row)}</p>
      <Facts facts={facts(row).filter(([label, text]) => !above.some((it) => it[0] === label && it[1] === text))} />
      <Tabs label="Races here" tabs={tabs} linkTo={linkTo} />
      {race ? <RaceView key={linkTo({ row, race }).href} row={row} race={race} /> : <Repeat row={row} />}
    </>
  );
}
