/** A band is a column beside a schedule. It shows what one store holds before the first step and after each. */
import type { Race, Values } from "../../sim/result.ts";
import { clipped } from "./abridge.ts";
import type { Fact } from "./facts.ts";
import { distinct } from "./phrases.ts";

export interface Held {
  text: string;
  /** The same, for a narrow column. */
  short: string;
  /** The primary's value that it is or contains. */
  value?: string;
  absent: boolean;
  stale: boolean;
}

export interface Band {
  name: string;
  kind: "primary" | "replica" | "cache";
  held: Held[];
}

/** A race, or its start with the steps of another schedule. */
export type Schedule = Pick<Race, "initial" | "steps" | "read" | "writes">;

type Entry = Values["cache"][number];

const LONGEST = 18;
/** More keys than this share a band. */
const MOST_KEY_BANDS = 3;
const ONE_CACHE = "cache";
/** A JSON string, or a word. */
const TOKEN = /(?<=[[,:{]")[^"\\]+(?=")|[\w.@-]+/g;
const FIELD_NAME = /"\w+":/g;
const WORD_CHARACTER = /[a-z\d]/i;

/** Whether `part` stands in the text as a word of its own, as v1 does not in v12. */
function mentions(text: string, part: string): boolean {
  const pieces = part === "" ? [] : text.split(part);
  return pieces.slice(1).some((after, at) => !WORD_CHARACTER.test(pieces[at].slice(-1) + after.slice(0, 1)));
}

const nothing = (text: string): Held => ({ text, short: text, absent: true, stale: false });

const statesOf = ({ initial, steps }: Schedule): Values[] => [initial, ...steps.map(({ values }) => values)];

/** A place's role changes from step to step, as in "node 2 (second copy)", while its name stays. */
function placeOf({ place = ONE_CACHE }: Entry): { name: string; role: string } {
  const [role] = / \(.*\)$/s.exec(place) ?? [""];
  return { name: place.slice(0, place.length - role.length), role };
}

/** The values that the primary holds in turn. A long one is recognised by a marker: a word that the others lack. */
class Versions {
  private readonly markers = new Map<string, string>();

  constructor(states: readonly Values[]) {
    const values = distinct(states.flatMap(({ primary }) => primary ?? []));
    for (const value of values) {
      const others = values.filter((other) => other !== value);
      const tokens =
        value.length > LONGEST && others.length > 0 ? distinct(value.replace(FIELD_NAME, ":").match(TOKEN) ?? []) : [];
      const bare = /^"[^"\\]+"$/.test(value) ? value.slice(1, -1) : value;
      this.markers.set(value, tokens.find((token) => !others.some((other) => mentions(other, token))) ?? bare);
    }
  }

  in(text: string): string | undefined {
    if (this.markers.has(text)) return text;
    const found = [...this.markers].filter(([, marker]) => mentions(text, marker));
    return found.length === 1 ? found[0][0] : undefined;
  }

  /** Shows a long text by its marker, because its start is often the same in every version, as with a row in JSON. */
  gist(text: string): string {
    const value = text.length > LONGEST ? this.in(text) : undefined;
    const marker = value === undefined ? text : (this.markers.get(value) ?? text);
    return marker === text ? clipped(text, LONGEST) : `…${clipped(marker, LONGEST).replace(/…$/, "")}…`;
  }
}

/** A key that is too long to head a column goes by a number. */
function keyLabels(states: readonly Values[]): Map<string, string> {
  const keys = distinct(states.flatMap(({ cache }) => cache.map(({ key }) => key))).filter(Boolean);
  const long = keys.filter((key) => key.length > LONGEST);
  return new Map(keys.map((key) => [key, long.includes(key) ? `key ${long.indexOf(key) + 1}` : key]));
}

/** The keys that the bands do not spell out. */
export function keyNotes(schedule: Schedule): Fact[] {
  const labels = [...keyLabels(statesOf(schedule))];
  return labels.flatMap(([key, label]): Fact[] => (labels.length > 1 && key !== label ? [[label, key]] : []));
}

/** A band for each place that ever holds the data: the one cache or its few keys, tiers, nodes and processes' memory. */
function cacheBands(states: readonly Values[], versions: Versions): Band[] {
  const entries = states.flatMap(({ cache }) => cache);
  const labels = keyLabels(states);
  const labelOf = ({ key }: Entry): string | undefined => (labels.size > 1 ? labels.get(key) : undefined);
  const bandOf = (entry: Entry): string => {
    const { name } = placeOf(entry);
    return (name === ONE_CACHE && labels.size <= MOST_KEY_BANDS && labelOf(entry)) || name;
  };
  // A result of format 1 says that some entry is stale, and not which.
  const marked = entries.some(({ stale }) => stale);
  function staleEntries({ cache, primary, stale }: Values): Entry[] {
    if (marked || !stale) return cache.filter((entry) => entry.stale);
    const outdated = cache.filter(({ value }) => (versions.in(value) ?? primary) !== primary);
    const unknown = cache.filter(({ value }) => versions.in(value) === undefined);
    return [outdated, unknown].find(({ length }) => length > 0) ?? cache;
  }
  function heldAt(name: string, state: Values): Held {
    const own = state.cache.filter((entry) => bandOf(entry) === name);
    if (own.length === 0) return nothing("empty");
    const joined = (show: (entry: Entry) => string): string =>
      own.map((entry) => ((labelOf(entry) ?? name) === name ? "" : `${labelOf(entry)}=`) + show(entry)).join(", ");
    return {
      text: joined((entry) => entry.value + placeOf(entry).role),
      short: joined(({ value }) => versions.gist(value)),
      value: own.length === 1 ? versions.in(own[0].value) : undefined,
      absent: false,
      stale: staleEntries(state).some((entry) => own.includes(entry)),
    };
  }
  const names = distinct(entries.map(bandOf)).toSorted();
  return (names.length > 0 ? names : [ONE_CACHE]).map((name) => ({
    name,
    kind: "cache",
    held: states.map((state) => heldAt(name, state)),
  }));
}

export function bands(schedule: Schedule): Band[] {
  const { initial, read, writes } = schedule;
  const states = statesOf(schedule);
  const versions = new Versions(states);
  const ofRow = (value: string | null): Held =>
    value === null
      ? nothing("no row")
      : { text: value, short: versions.gist(value), value, absent: false, stale: false };
  const database: Band[] = [
    {
      name: read === undefined ? "primary" : "right answer",
      kind: "primary",
      held: states.map(({ primary }) => ofRow(primary)),
    },
    ...initial.replicas.map((_, index): Band => ({
      name: initial.replicas.length > 1 ? `replica ${index + 1}` : "replica",
      kind: "replica",
      held: states.map(({ replicas }) => ofRow(replicas[index] ?? null)),
    })),
  ];
  // A finding about writes alone has no answer to follow.
  return [...(writes && read === undefined ? [] : database), ...cacheBands(states, versions)];
}
