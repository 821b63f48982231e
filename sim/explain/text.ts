/** Text helpers that explanations share with the reports. The viewer bundles this file, so it imports nothing. */

/** "a", "a and b", "a, b and c". */
export const list = (items: readonly string[]): string =>
  items.length < 2 ? items.join("") : `${items.slice(0, -1).join(", ")} and ${items.at(-1)}`;

/** The start of a text, without half of a surrogate pair. */
export const head = (text: string, length: number): string => text.slice(0, length).replace(/[\ud800-\udbff]$/, "");

/** The rest of a text, without half of a surrogate pair. A negative `from` counts from the end. */
export const tail = (text: string, from: number): string => text.slice(from).replace(/^[\udc00-\udfff]/, "");

export function commonPrefixLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
