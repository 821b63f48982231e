/** Why a race happens. docs/causes.md says what each means. */
export const CAUSES = [
  "stale-fill",
  "fill-before-commit",
  "replica-lag",
  "old-snapshot",
  "reordered-writes",
  "lost-invalidation",
  "late-invalidation",
  "never-invalidated",
  "forgotten-version",
  "stale-local-copy",
  "joined-load",
  "key-collision",
  "changed-shape",
  "uncommitted-value",
  "late-commit",
  "lost-write",
  "request-failed",
  "request-stuck",
  "missed-while-down",
  "moved-key",
  "stale-ring",
  "lost-copy",
  "reordered-copies",
  "other",
] as const;

export type Cause = (typeof CAUSES)[number];
