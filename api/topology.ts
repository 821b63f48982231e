import { oneOf } from "../sim/names.ts";
import type { Topology } from "../sim/topology/topology.ts";

/** These mirror `topologyFlags`. */
export interface TopologyOptions {
  topology?: Topology["kind"];
}

export const TOPOLOGY_OPTIONS: Record<keyof TopologyOptions, true> = { topology: true };

/** `base` supplies what the options leave out. */
export function topologyOf({ topology }: TopologyOptions, base: Topology = { kind: "single" }): Topology {
  return topology === undefined ? base : { kind: oneOf("topology", topology, ["single"]) };
}
