import type { Race } from "../../sim/result.ts";
import { abridged } from "./abridge.ts";
import { list } from "./phrases.ts";

/** The end of a race, as the real servers showed it. */
export function describeReal({ id, returned, primary, replicas, cache }: NonNullable<Race["real"]>): string {
  const rows = [primary, ...replicas].map((value, server) => {
    const name = server === 0 ? "the primary" : replicas.length > 1 ? `replica ${server}` : "the replica";
    return `${value ?? "missing"} on ${name}`;
  });
  const entries = list(cache.map(({ key, value }) => `${key} = ${abridged(value)}`)) || "nothing";
  const read = returned === undefined ? "" : `read(${id}) returned ${returned}. `;
  return `${read}Redis holds ${entries}. Row ${id} is ${list(rows)}.`;
}
