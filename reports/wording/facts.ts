/** The labelled facts and the caveats that head a report. */
import { CUSTOM } from "../../scenarios/catalogue.ts";
import type { Row } from "../../sim/result.ts";
import type { Bounds, Range, Settings } from "../../sim/settings.ts";
import { baseName } from "./findings.ts";
import { BOUNDS, topologyOptions } from "./options.ts";
import { count, distinct, duration, pairs } from "./phrases.ts";
import { describeScope, effort, OPERATION_SCENARIOS } from "./scope.ts";

export type Fact = [label: string, text: string];

export const hasFact = (all: readonly Fact[], [label, text]: Fact): boolean =>
  all.some((it) => it[0] === label && it[1] === text);

const describeRange = ({ minMs, maxMs }: Range): string =>
  minMs === 0 ? `up to ${duration(maxMs)}` : `${duration(minMs)} to ${duration(maxMs)}`;

function describeBounds(bounds: Bounds): string {
  const parts = BOUNDS.flatMap(({ key, label }) => (bounds[key] ? `${label} ${describeRange(bounds[key])}` : []));
  const partial = parts.length < BOUNDS.length;
  if (bounds.pauseMs) parts.push(`one pause of up to ${duration(bounds.pauseMs)} in each request`);
  if (parts.length === 0) return "unbounded: any step may take any time";
  return `${parts.join(", ")}${partial ? ", the rest unbounded" : ""}`;
}

export const TOPOLOGIES: Record<Settings["topology"]["kind"], string> = {
  single: "one Redis",
  local: "a cache in each process",
  cluster: "a cluster",
};

function describeTopology(topology: Settings["topology"]): string {
  const changed = pairs(topologyOptions(topology).filter(([name]) => name !== "topology"));
  const nodes = topology.kind === "cluster" ? ` of ${count(topology.nodes, "node")}` : "";
  return `${TOPOLOGIES[topology.kind]}${nodes}${changed && ` (${changed})`}`;
}

function describeGate({ maxStaleMs, accept = [] }: Settings): string {
  const parts = [
    maxStaleMs !== undefined && `a value may be stale for up to ${duration(maxStaleMs)} after an overlap or a fault`,
    accept.length > 0 && count(accept.length, "accept entry", "accept entries"),
  ];
  return parts.filter(Boolean).join("; ");
}

export function facts(row: Row): Fact[] {
  const { bounds, params, settleMs, topology } = row.settings;
  const named = row.scenario === CUSTOM ? "" : row.scenario;
  const description = row.operations ? OPERATION_SCENARIOS.get(baseName(row)) : row.scope?.description;
  const all: Fact[] = [
    ["Scenario", description ? `${(row.operations && row.repeat?.scenario) ?? row.scenario}: ${description}` : named],
    ["Scope", describeScope(row)],
    ["Cache", describeTopology(topology)],
    ["Timing", `${describeBounds(bounds)}; ${duration(settleMs)} to settle`],
    ["Gate", describeGate(row.settings)],
    ["Params", pairs(Object.entries(params))],
    ["Checks", Object.keys(row.checks).join(", ")],
    ["Search", row.replayed?.searched.length === 0 ? "" : `${row.search}, ${effort(row)}`],
    ["Servers", row.servers ? `real ${row.servers}, on which every step matched the model` : ""],
  ];
  return all.filter(([, text]) => text !== "");
}

/** The facts that hold for every one of these rows. */
export function sharedFacts(rows: readonly Row[]): Fact[] {
  const [first = [], ...others] = rows.map(facts);
  return first.filter((fact) => others.every((all) => hasFact(all, fact)));
}

/** Each caveat once, with the rows that it applies to unless that is all of them. */
export function caveats(rows: readonly Row[]): string[] {
  const oneStrategy = distinct(rows.map(({ strategy }) => strategy)).length === 1;
  return distinct(rows.flatMap((row) => row.caveats)).map((caveat) => {
    const having = rows.filter((row) => row.caveats.includes(caveat));
    const names = distinct(having.map((row) => (oneStrategy ? row.scenario : row.strategy)));
    return having.length === rows.length ? caveat : `${caveat} (${names.join(", ")})`;
  });
}
