/** What each store holds of a race's row, before the first step and after each. */
import { mentions } from "../../sim/explain/evidence.ts";
import type { Step, Values } from "../../sim/result.ts";
import { distinct } from "./phrases.ts";

export interface Held {
  text: string;
  /** The same, for a narrow column. */
  short: string;
  /** The row's value that it is or contains. */
  value?: string;
  absent: boolean;
  stale: boolean;
}

export interface Band {
  name: string;
  kind: "primary" | "replica" | "cache";
  held: Held[];
}

type Entry = Values["cache"][number];

const LONGEST = 18;

const clipped = (text: string): string =>
  text.length > LONGEST ? `${text.slice(0, LONGEST - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;

const nothing = (text: string): Held => ({ text, short: text, absent: true, stale: false });

const ofRow = (value: string | null): Held =>
  value === null ? nothing("no row") : { text: value, short: clipped(value), value, absent: false, stale: false };

/** A place's role changes from step to step, as in "node 2 (second copy)", while its name stays. */
function placeOf({ place = "cache" }: Entry): { name: string; role: string } {
  const [, name, role = ""] = /^(.*?)( \(.*\))?$/s.exec(place)!;
  return { name, role };
}

/** A band for each place that ever holds the row: the one cache, or its tiers and nodes. */
function cacheBands(states: readonly Values[]): Band[] {
  const entries = states.flatMap(({ cache }) => cache);
  const severalKeys = distinct(entries.map(({ key }) => key)).length > 1;
  const rowValues = distinct(states.flatMap(({ primary }) => primary ?? []));
  const valueIn = ({ value: text }: Entry): string | undefined => {
    const found = rowValues.filter((value) => mentions(text, value));
    return found.length === 1 ? found[0] : undefined;
  };
  // The start of a long entry, such as a row in JSON, is the part that never changes.
  const gist = (entry: Entry): string => {
    const value = entry.value.length > LONGEST ? valueIn(entry) : undefined;
    return value === undefined || value === entry.value ? clipped(entry.value) : `…${clipped(value)}…`;
  };
  function staleEntries({ cache, primary, stale }: Values): Entry[] {
    if (!stale) return [];
    const outdated = cache.filter((entry) => (valueIn(entry) ?? primary) !== primary);
    const unknown = cache.filter((entry) => valueIn(entry) === undefined);
    return [outdated, unknown].find(({ length }) => length > 0) ?? cache;
  }
  function heldAt(name: string, state: Values): Held {
    const own = state.cache.filter((entry) => placeOf(entry).name === name);
    if (own.length === 0) return nothing("empty");
    const joined = (show: (entry: Entry) => string): string =>
      own.map((entry) => `${severalKeys ? `${entry.key}=` : ""}${show(entry)}`).join(", ");
    return {
      text: joined((entry) => entry.value + placeOf(entry).role),
      short: joined(gist),
      value: own.length === 1 ? valueIn(own[0]) : undefined,
      absent: false,
      stale: staleEntries(state).some((entry) => own.includes(entry)),
    };
  }
  const names = distinct(entries.map((entry) => placeOf(entry).name)).toSorted();
  return (names.length > 0 ? names : ["cache"]).map((name) => ({
    name,
    kind: "cache",
    held: states.map((state) => heldAt(name, state)),
  }));
}

export function bands(initial: Values, steps: readonly Step[]): Band[] {
  const states = [initial, ...steps.map(({ values }) => values)];
  return [
    { name: "primary", kind: "primary", held: states.map(({ primary }) => ofRow(primary)) },
    ...initial.replicas.map((_, index): Band => ({
      name: initial.replicas.length > 1 ? `replica ${index + 1}` : "replica",
      kind: "replica",
      held: states.map(({ replicas }) => ofRow(replicas[index])),
    })),
    ...cacheBands(states),
  ];
}
