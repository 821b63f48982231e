import type { Strategy } from "cache-race-lab";

/** The built-in strategies. Each is the file of that name in this folder. */
export const BUILT_IN: readonly string[] = [
  "ttl-only",
  "update-cache",
  "delete-before",
  "delete-after",
  "double-delete",
  "double-delete-async",
  "delete-after-delayed",
  "retry-timer",
  "retry-queue",
  "binlog",
  "lease",
  "versioned",
  "lease-binlog",
  "write-behind",
];

export async function builtIn(name: string): Promise<Strategy> {
  return ((await import(`#lab/strategies/${name}`)) as { default: Strategy }).default;
}
