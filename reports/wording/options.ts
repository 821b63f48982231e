/** The options that give a row's settings, named as the API has them. Each mirrors a flag. Defaults are left out. */
import { DEFAULT_SETTLE_MS, type Settings } from "../../sim/settings.ts";
import { DEFAULT_LOCAL_SIZE, PLAIN_CLUSTER } from "../../sim/topology/options.ts";

type Option = [name: string, value: string | number];

export const BOUNDS = [
  { key: "cache", label: "cache latency", option: "cacheLatency" },
  { key: "database", label: "database latency", option: "dbLatency" },
  { key: "queue", label: "queue latency", option: "queueLatency" },
  { key: "lag", label: "replica lag", option: "lag" },
] as const;

const USUAL: Record<string, unknown> = { topology: "single", localSize: DEFAULT_LOCAL_SIZE, ...PLAIN_CLUSTER };

export const topologyOptions = ({ kind, ...layout }: Settings["topology"]): Option[] =>
  Object.entries<Option[1]>({ topology: kind, ...layout }).filter(([name, value]) => value !== USUAL[name]);

export function worldOptions({ bounds, settleMs, topology, database, skewMs, maxStaleMs }: Settings): Option[] {
  const options = BOUNDS.flatMap(({ key, option }): Option[] => {
    const range = bounds[key];
    return range ? [[option, `${range.minMs > 0 ? `${range.minMs}ms..` : ""}${range.maxMs}ms`]] : [];
  });
  if (bounds.pauseMs !== undefined) options.push(["pause", `${bounds.pauseMs}ms`]);
  if (settleMs !== DEFAULT_SETTLE_MS) options.push(["settle", `${settleMs}ms`]);
  if (skewMs !== undefined) options.push(["skew", `${skewMs}ms`]);
  if (maxStaleMs !== undefined) options.push(["maxStale", `${maxStaleMs}ms`]);
  if (database) options.push(["database", database]);
  return [...options, ...topologyOptions(topology)];
}
