import { oneOf } from "../sim/names.ts";
import type { Topology } from "../sim/topology/topology.ts";

/** These mirror `topologyFlags`. */
export interface TopologyOptions {
  topology?: Topology["kind"];
}

export const TOPOLOGY_OPTIONS: Record<keyof TopologyOptions, true> = { topology: true };

export function topologyOf({ topology = "single" }: TopologyOptions): Topology {
  return { kind: oneOf("topology", topology, ["single"]) };
}
