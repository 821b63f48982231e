/** Entries in the order of their keys, for text that does not depend on the order in which they were added. */
export function sortedByKey<Entry extends readonly [string | number, ...unknown[]]>(entries: Iterable<Entry>): Entry[] {
  return [...entries].sort(([a], [b]) => (a < b ? -1 : 1));
}
