/** Which row and race are open. It lives in the address, so a link to one race can be shared and Back works. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Row } from "../../../sim/result.ts";
import { Addresses } from "../../wording/address.ts";
import type { Selection } from "../../wording/grid.ts";
import type { Parent } from "../parts.tsx";

export type LinkTo = (selection: Selection) => { href: string; "aria-current": boolean };

interface Selected {
  selection?: Selection;
  linkTo: LinkTo;
  /** Says so if the address names something that is not here. */
  notice: ComponentChildren;
}

const LOST = (
  <p class="lede inconclusive" role="alert">
    This report does not have the race or the row that the link names.
  </p>
);

/** Holds the open row or race, and takes the focus when a link opens another. */
export const OpenSelection = ({ children }: Parent) => (
  <article id="detail" tabIndex={-1}>
    {children}
  </article>
);

export function useSelection(rows: readonly Row[], initial?: Selection): Selected {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const onChange = (): void => setHash(location.hash);
    addEventListener("hashchange", onChange);
    return () => removeEventListener("hashchange", onChange);
  }, []);

  const addresses = useMemo(() => new Addresses(rows), [rows]);
  const named = useMemo(() => addresses.find(hash), [addresses, hash]);
  const selection = hash === "" ? initial : named;
  useLayoutEffect(() => {
    const detail = named && document.getElementById("detail");
    if (!detail) return;
    detail.focus({ preventScroll: true });
    const { top } = detail.getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) detail.scrollIntoView();
  }, [hash]);

  const current = selection && addresses.of(selection);
  const linkTo: LinkTo = (target) => {
    const href = addresses.of(target);
    return { href, "aria-current": href === current };
  };
  return { selection, linkTo, notice: hash !== "" && !named && LOST };
}
