/*! Bundles Preact (MIT, Jason Miller), shlex (MIT, Ryan Govostes), ms (MIT, Vercel) and d3-scale (ISC, Mike Bostock). */
import { options, render } from "preact";
import { present } from "../../sim/assert.ts";
import { unpack } from "../payload.ts";
import type { Saved } from "../schema.ts";
import { operationsOf } from "../wording/operations.ts";
import { printable } from "../wording/printable.ts";
import { isComparison } from "../wording/summary.ts";
import { ComparisonPage } from "./pages/comparison.tsx";
import { MeasurePage } from "./pages/measure.tsx";
import { OperationsPage } from "./pages/operations.tsx";
import { ResultPage } from "./pages/result.tsx";
import { TunePage } from "./pages/tune.tsx";
import { Printing } from "./parts.tsx";

// Every piece of text on the page passes through here, so no value can hide behind a control character or reorder
// its neighbours. Line breaks and tabs are harmless in a page, and scripts and SQL need them.
function visible(child: unknown): unknown {
  if (Array.isArray(child)) return child.map(visible);
  return typeof child === "string" ? child.replace(/[^\n\t]+/g, printable) : child;
}
options.vnode = ({ props }) => {
  if (props.children) props.children = visible(props.children) as typeof props.children;
};

function Page({ saved }: { saved: Saved }) {
  if (saved.command === "measure") return <MeasurePage result={saved} />;
  if (saved.command === "tune") return <TunePage result={saved} />;
  if (isComparison(saved)) return <ComparisonPage result={saved} />;
  const operations = operationsOf(saved);
  return operations ? <OperationsPage result={saved} operations={operations} /> : <ResultPage result={saved} />;
}

const elementAt = (selector: string): Element => present(document.querySelector(selector), `a ${selector} in the page`);

const saved = unpack(elementAt("#result").textContent) as Saved;
const draw = (printing: boolean): void =>
  render(
    <Printing.Provider value={printing}>
      <Page saved={saved} />
    </Printing.Provider>,
    elementAt("main"),
  );
draw(false);
addEventListener("beforeprint", () => draw(true));
addEventListener("afterprint", () => draw(false));
document.title = `${elementAt("h1").textContent} · cache-race-lab`;
