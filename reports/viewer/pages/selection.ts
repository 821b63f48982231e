/** Which row and race are open. It lives in the address, so a link to one race can be shared and Back works. */
import { useLayoutEffect, useState } from "preact/hooks";
import type { Race, Row } from "../../../sim/result.ts";

export interface Selection {
  row: Row;
  race?: Race;
}

export type LinkTo = (selection: Selection) => { href: string; "aria-current": boolean };

export function useSelection(rows: readonly Row[], initial?: Selection): [Selection | undefined, LinkTo] {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const onChange = (): void => setHash(location.hash);
    addEventListener("hashchange", onChange);
    return () => removeEventListener("hashchange", onChange);
  }, []);

  const [, rowNumber, raceNumber] = /^#row-(\d+)(?:-race-(\d+))?$/.exec(hash) ?? [];
  const named: Row | undefined = rows[Number(rowNumber) - 1];
  const selected = named ? { row: named, race: named.races[Number(raceNumber) - 1] ?? named.races[0] } : initial;
  useLayoutEffect(() => {
    if (!named) return;
    const detail = document.getElementById("detail")!;
    detail.focus({ preventScroll: true });
    const { top } = detail.getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) detail.scrollIntoView();
  }, [hash]);

  const linkTo: LinkTo = ({ row, race }) => ({
    href: `#row-${rows.indexOf(row) + 1}${race ? `-race-${row.races.indexOf(race) + 1}` : ""}`,
    "aria-current": row === selected?.row && (!race || race === selected.race),
  });
  return [selected, linkTo];
}
