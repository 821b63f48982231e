/** The `accept` field that lets today's findings pass, ready to paste into a strategy. */
import type { Result } from "../../sim/result.ts";
import { isOwn } from "./command.ts";
import { examples } from "./findings.ts";
import { distinct, groupBy } from "./phrases.ts";
import { literal } from "./printable.ts";

export const ACCEPT_HINT =
  "To let these findings pass and still fail on new ones, add this to the strategy, with your own reasons.";

const REASON = "Known bug";

/** Each entry as its fields. There are none unless the result is of one strategy of the user's own. */
export function acceptEntries({ command, results: rows }: Result): string[][] {
  const [strategy, other] = distinct(rows.map((row) => row.strategy));
  if (command !== "run" || other !== undefined || !isOwn(strategy)) return [];
  const entries = examples(rows).map(({ race: { read, writes, cause } }) =>
    // An entry names one write.
    Object.entries({ read, write: writes?.at(-1), cause, reason: REASON }).flatMap(([field, value]) =>
      value === undefined ? [] : `${field}: ${literal(value)}`,
    ),
  );
  return groupBy(entries, String).map(([, [entry]]) => entry);
}

/** An entry that does not `fit` on one line gets a line for each field. */
export function acceptSource(entries: string[][], fits = (_line: string) => true): string {
  const lines = entries.flatMap((fields) => {
    const line = `  { ${fields.join(", ")} },`;
    return fits(line) ? line : ["  {", ...fields.map((field) => `    ${field},`), "  },"];
  });
  return ["accept: [", ...lines, "],"].join("\n");
}
