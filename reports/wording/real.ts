import type { RealOutcome } from "../../sim/result.ts";
import { abridged } from "./abridge.ts";
import { list } from "./phrases.ts";

function describeAnswers({ read, returned, primary, difference }: RealOutcome): string {
  if (read === undefined) return "";
  const right = abridged(String(primary));
  if (returned === undefined) return `With nothing cached, ${read} returned ${right}. `;
  if (!difference) return `${read} returned ${abridged(String(returned))}, and with nothing cached, ${right}. `;
  const { field, got, expected } = difference;
  return `${read} returned ${abridged(got)}${field && ` in ${field}`}, and with nothing cached, ${abridged(expected)}. `;
}

/** The end of a race, as the real servers showed it. */
export function describeReal(real: RealOutcome): string {
  const { id, returned, primary, replicas, cache } = real;
  const entries = `Redis holds ${list(cache.map(({ key, value }) => `${key} = ${abridged(value)}`)) || "nothing"}.`;
  if (id === undefined) return describeAnswers(real) + entries;
  const rows = [primary, ...replicas].map((value, server) => {
    const name = server === 0 ? "the primary" : replicas.length > 1 ? `replica ${server}` : "the replica";
    return `${value ?? "missing"} on ${name}`;
  });
  const read = returned === undefined ? "" : `read(${id}) returned ${returned}. `;
  return `${read}${entries} Row ${id} is ${list(rows)}.`;
}
