import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { check } from "cache-race-lab";

/** The strategy files that have an expected.tsv beside them. */
export const APPLICATIONS = [
  "shop/broken.mjs",
  "shop-postgres/broken.mjs",
  "blog-http/strategy.mjs",
  "flags-memory/strategy.mjs",
  "library-orm/strategy.mjs",
];

export const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));

export const linesOf = (table) => table.split("\n").slice(1, -1).toSorted();

export const expectedOf = (file) => linesOf(readFileSync(pathOf(file.replace(/[^/]*$/, "expected.tsv")), "utf8"));

/** What is wrong in turn after no write or one, as lines of an expected.tsv. */
export async function findingsOf(strategy, options) {
  const { results } = await check(strategy, { scenario: "in-turn", repairs: false, ...options });
  const races = results.flatMap((row) => row.races).filter(({ writes }) => writes.length < 2);
  return races.map(({ read, writes }) => `${read}\t${writes.join()}`).toSorted();
}
