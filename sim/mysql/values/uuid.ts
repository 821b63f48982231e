/** What UUID() gives: version 1 values, which count up as those of one server do. */
import type { Row } from "./types.ts";

const TAIL = "-2b5e-11f4-8c1d-0242ac110002";
/** As text, or as bytes in either of UUID_TO_BIN's orders. */
const COUNT = new RegExp(`([\\da-f]{8})${TAIL.replaceAll("-", "-?")}|11f42b5e([\\da-f]{8})8c1d`, "gi");

export const uuidOf = (count: number): string => count.toString(16).padStart(8, "0") + TAIL;

/** The highest count among the row's values of UUID(), or 0. */
export function lastUuidIn(row: Row): number {
  const counts = [...row.join().matchAll(COUNT)].map(([, plain, swapped]) => Number.parseInt(plain ?? swapped, 16));
  return Math.max(0, ...counts);
}
