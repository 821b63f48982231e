/*! Bundles Preact (MIT, Jason Miller), shlex (MIT, Ryan Govostes) and d3-scale (ISC, Mike Bostock). */
import { options, render } from "preact";
import { unpack } from "../payload.ts";
import type { Saved } from "../schema.ts";
import { printable } from "../wording/printable.ts";
import { MeasurePage } from "./pages/measure.tsx";
import { ResultPage } from "./pages/result.tsx";
import { TunePage } from "./pages/tune.tsx";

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
  return saved.command === "tune" ? <TunePage result={saved} /> : <ResultPage result={saved} />;
}

const saved = unpack(document.getElementById("result")!.textContent) as Saved;
render(<Page saved={saved} />, document.querySelector("main")!);
document.title = `${document.querySelector("h1")!.textContent} · cache-race-lab`;
