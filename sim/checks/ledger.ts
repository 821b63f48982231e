import { cached } from "../intern.ts";
import type { Check } from "../settings.ts";
import type { Call } from "../world/cast.ts";

type Value = string | null;

export type Observation =
  | { kind: "commit"; values: Value[] }
  | { kind: "start"; call: Call }
  | { kind: "end"; call: Call; value: Value }
  | { kind: "threw"; call?: Call; error: string };

export interface Violation {
  /** A built-in check, or the name of a user's invariant. */
  check: string;
  /** The row, where there is one. */
  id?: number;
  /** What was returned or held, and a value that was due instead. */
  value?: Value;
  expected?: Value;
  /** The request that broke it, or the slot whose probe did. */
  call?: Call;
  probed?: number;
  /** The route to the cache that the probe took. */
  route?: number;
  /** An exception's text; "never ends" is `stuck`. */
  error?: string;
  stuck?: true;
}

/** The least that a read may return. */
interface Floor {
  /** A position in the row's commits. */
  position: number;
  /** Values that must come no later than the read's, and are not committed yet. */
  uncommitted: Value[];
}

interface Row {
  /** The values that it has held: in commit order if a check needs that, else sorted. */
  commits: Value[];
  /** Raised by acknowledged writes, and by reads that have returned. */
  acked: Floor;
  seen: Floor;
  /** Reads of an uncommitted value, which are wrong if that commits before `older` does. */
  doubts: { check: Check; call: Call; value: Value; older: Value }[];
}

interface Fields {
  rows: Row[];
  /** For each request under way, by call index: a read's floors, or the position at which a write began. */
  open: Record<number, { id?: number; acked?: Floor; seen?: Floor; from?: number }>;
}

export interface Entry {
  ledger: Ledger;
  violations: Violation[];
}

/** What the checks on requests must remember. It keeps nothing for a check that is off, since that would split states. */
export class Ledger {
  private readonly entries = new Map<Observation, Entry>();

  constructor(
    readonly id: number,
    readonly fields: Fields,
    private readonly table: Ledgers,
  ) {}

  after(observation: Observation): Entry {
    let entry = this.entries.get(observation);
    if (!entry) this.entries.set(observation, (entry = this.table.record(this.fields, observation)));
    return entry;
  }
}

export class Ledgers {
  readonly all: Ledger[] = [];
  private readonly byText = new Map<string, Ledger>();
  private readonly observations = new Map<string, Observation>();
  private readonly tracksWrites: boolean;
  private readonly ordered: boolean;

  constructor(
    private readonly checks: readonly Check[],
    private readonly ids: number[],
    values: Value[],
  ) {
    this.tracksWrites = checks.includes("fresh-reads") || checks.includes("durable");
    this.ordered = this.tracksWrites || checks.includes("monotonic-reads");
    const floor = { position: 0, uncommitted: [] };
    this.intern({
      rows: values.map((value) => ({ commits: [value], acked: floor, seen: floor, doubts: [] })),
      open: {},
    });
  }

  /** Undefined if no check that is on can care. */
  observe(observation: Observation): Observation | undefined {
    const { kind } = observation;
    const aboutValues = kind === "commit" || (kind === "end" && observation.call.request.op === "read");
    const matters = this.ordered || kind === "threw" || (aboutValues && this.checks.includes("committed-reads"));
    if (!matters) return undefined;
    const detail =
      kind === "commit"
        ? observation.values
        : kind === "threw"
          ? observation.error
          : kind === "end" && observation.value;
    const text = `${kind} ${kind === "commit" ? "" : observation.call?.index} ${JSON.stringify(detail)}`;
    return cached(this.observations, text, () => observation);
  }

  /** Whether an observation changes no ledger and breaks no check, given values that the row has had in commits. */
  ignores(observation: Observation, committed: (id: number) => Value[]): boolean {
    return (
      !this.ordered && observation.kind === "end" && committed(observation.call.request.id).includes(observation.value)
    );
  }

  /** The acknowledged writes that a settled system has not committed. */
  lostWrites({ fields }: Ledger): Violation[] {
    if (!this.checks.includes("durable")) return [];
    return fields.rows.flatMap(({ acked, commits }, index) =>
      acked.uncommitted.map((expected) => ({ check: "durable", id: this.ids[index], value: commits.at(-1), expected })),
    );
  }

  record(before: Fields, observation: Observation): Entry {
    const fields = copyOf(before);
    const violations: Violation[] = [];
    if (observation.kind === "commit") {
      fields.rows.forEach((_, index) => violations.push(...this.commit(fields, index, observation.values[index])));
    } else if (observation.kind === "start") this.start(fields, observation.call);
    else {
      const { call } = observation;
      if (observation.kind === "threw")
        violations.push({ check: "completes", call, id: call?.request.id, error: observation.error });
      else if (observation.call.request.op === "read")
        violations.push(...this.read(fields, observation.call, observation.value));
      else this.acknowledge(fields, observation.call);
      if (call) delete fields.open[call.index];
    }
    return {
      ledger: this.intern(fields),
      violations: violations.filter(({ check }) => this.checks.includes(check as Check)),
    };
  }

  private start({ rows, open }: Fields, { index, request }: Call): void {
    const { acked, seen, commits } = rows[this.ids.indexOf(request.id)];
    if (request.op === "read")
      open[index] = { id: request.id, acked: this.checks.includes("fresh-reads") ? acked : undefined, seen };
    else if (this.tracksWrites) open[index] = { from: commits.length - 1 };
  }

  private acknowledge({ rows, open }: Fields, { index, request }: Call): void {
    if (!this.tracksWrites) return;
    const { acked, commits } = rows[this.ids.indexOf(request.id)];
    const value = "value" in request ? request.value : null;
    const position = commits.indexOf(value, open[index].from);
    // An UPDATE of a row that is absent rightly changes nothing.
    if (position < 0 && request.op === "write" && commits.includes(null, open[index].from)) return;
    raise(acked, value, position);
  }

  private read({ rows, open }: Fields, call: Call, value: Value): Violation[] {
    const { id } = call.request;
    const { commits, seen, doubts } = rows[this.ids.indexOf(id)];
    const violations: Violation[] = commits.includes(value) ? [] : [{ check: "committed-reads", id, call, value }];
    const floors = open[call.index] ?? {};
    const position = commits.lastIndexOf(value);
    for (const [check, floor] of [
      ["fresh-reads", floors.acked],
      ["monotonic-reads", floors.seen],
    ] as const) {
      if (!floor) continue;
      const newer = floor.uncommitted.filter((other) => other !== value);
      if (position < 0) doubts.push(...newer.map((older) => ({ check, call, value, older })));
      else if (floor.uncommitted.includes(value)) continue;
      else if (newer.length > 0) violations.push({ check, id, call, value, expected: newer[0] });
      else if (position < floor.position)
        violations.push({ check, id, call, value, expected: commits[floor.position] });
    }
    if (this.checks.includes("monotonic-reads")) {
      const allowed = commits.indexOf(value, floors.seen!.position);
      raise(seen, value, allowed < 0 ? position : allowed);
    }
    return violations;
  }

  private commit({ rows, open }: Fields, index: number, value: Value): Violation[] {
    const row = rows[index];
    if (!this.ordered) {
      row.commits = [...new Set([...row.commits, value])].toSorted((a, b) => (String(a) < String(b) ? -1 : 1));
      return [];
    }
    if (row.commits.at(-1) === value) return [];
    const position = row.commits.push(value) - 1;
    const id = this.ids[index];
    const floors = Object.values(open).flatMap((it) => (it.id === id ? [it.acked, it.seen] : []));
    for (const floor of [row.acked, row.seen, ...floors]) {
      if (!floor?.uncommitted.includes(value)) continue;
      floor.uncommitted = floor.uncommitted.filter((other) => other !== value);
      floor.position = position;
    }
    const wrong = row.doubts.filter((doubt) => doubt.value === value);
    row.doubts = row.doubts.filter((doubt) => doubt.value !== value && doubt.older !== value);
    return wrong.map(({ check, call, older }) => ({ check, id, call, value, expected: older }));
  }

  private intern(fields: Fields): Ledger {
    return cached(this.byText, JSON.stringify(fields), () => {
      this.all.push(new Ledger(this.all.length, fields, this));
      return this.all.at(-1)!;
    });
  }
}

function copyOf({ rows, open }: Fields): Fields {
  const floor = (it?: Floor): Floor => it! && { position: it.position, uncommitted: it.uncommitted.slice() };
  const copy: Fields = { rows: [], open: {} };
  for (const { commits, acked, seen, doubts } of rows) {
    copy.rows.push({ commits: commits.slice(), acked: floor(acked), seen: floor(seen), doubts: doubts.slice() });
  }
  for (const index in open) {
    const { id, acked, seen, from } = open[index];
    copy.open[index] = { id, acked: floor(acked), seen: floor(seen), from };
  }
  return copy;
}

/** `position` is negative if the value is not committed yet. */
function raise(floor: Floor, value: Value, position: number): void {
  if (position >= 0) floor.position = Math.max(floor.position, position);
  else if (!floor.uncommitted.includes(value)) floor.uncommitted.push(value);
}
