import type { RowChange } from "../strategy.ts";
import type { MeasureRow } from "./result.ts";
import { Durations } from "./statistics.ts";

type Value = string | null;

/** A value of a row, and the write that carries it. */
export interface Version {
  readonly row: Row;
  value: Value;
  /** Negative for a value that only a read has shown. */
  readonly startedMs: number;
  ackedMs: number;
  committed: boolean;
  /** A read that starts after this moment must not return it. */
  outdatedMs: number;
  outdatedBy: Version | undefined;
  staleReads: number;
  /** The start of the last read that returned it. */
  lastReadMs: number;
}

interface Row {
  readonly id: number;
  readonly versions: Map<Value, Version>;
  /** Those that are not outdated. The committed ones stand in commit order. */
  current: Version[];
  truth: Value;
  lastRead: Version | undefined;
  endsStale: boolean;
  /** Any value that is not among `versions` was outdated by this moment. */
  forgottenMs: number;
}

/** Memory stays flat because a value that is outdated and goes unread for this many writes is forgotten. */
const WRITES_BETWEEN_SWEEPS = 2000;
const WRITTEN_VALUE = /v\d+/g;

/** The `fresh-reads` check, for a history too long to keep. It knows rows only through `truth`. */
export class Freshness {
  /** The sum of the squares of the number of stale reads in each spell that has been closed. */
  squaredSpells = 0;
  /** The last read, for as long as no read has returned a value of its row. */
  stranger: { id: number; value: Value } | false | undefined;
  readonly #truth: (id: number) => Value;
  readonly #rows = new Map<number, Row>();
  /** By the value that they write. */
  readonly #uncommitted = new Map<string, Version>();
  readonly #outdated = new Set<Version>();
  readonly #spells = new Durations();
  #writes = 0;
  #sweptMs = 0;

  constructor(truth: (id: number) => Value) {
    this.#truth = truth;
  }

  /** The new version's `value` is the one to write. */
  write(id: number, nowMs: number): Version {
    if (++this.#writes % WRITES_BETWEEN_SWEEPS === 0) this.#sweep(nowMs);
    const row = this.#rows.get(id) ?? this.#addRow(id);
    const version = this.#addVersion(row, `v${this.#writes}`, nowMs);
    row.current.push(version);
    this.#uncommitted.set(version.value!, version);
    return version;
  }

  /** The primary has committed. The rows to look at are those of the write behind it, and of any value it holds. */
  committed(changes: RowChange[], cause: Version | undefined, nowMs: number): void {
    if (cause && !cause.committed) this.#look(cause, nowMs);
    if (this.#uncommitted.size === 0) return;
    for (const value of JSON.stringify(changes.map(({ after }) => after)).match(WRITTEN_VALUE) ?? []) {
      const version = this.#uncommitted.get(value);
      if (version) this.#look(version, nowMs);
    }
  }

  acknowledged(version: Version, nowMs: number): void {
    version.ackedMs = nowMs;
    if (version.outdatedMs === Infinity) this.#outdateBefore(version, nowMs);
  }

  /** A write that failed may still commit, but later ones no longer wait for it. */
  failed(version: Version, nowMs: number): void {
    version.ackedMs = nowMs;
  }

  isStale(id: number, value: Value, startedMs: number): boolean {
    const row = this.#rows.get(id);
    if (this.stranger !== false) {
      const known = row ? (row.versions.get(value)?.startedMs ?? -1) >= 0 : value === this.#truth(id);
      this.stranger = known ? false : { id, value };
    }
    if (!row) return false;
    let version = row.versions.get(value);
    if (!version) {
      if (row.forgottenMs >= startedMs) return false;
      version = this.#addVersion(row, value, -1);
      this.#outdate(version, row.forgottenMs);
    }
    row.lastRead = version;
    row.endsStale = version.outdatedMs < startedMs;
    version.lastReadMs = Math.max(version.lastReadMs, startedMs);
    if (row.endsStale) version.staleReads++;
    return row.endsStale;
  }

  /** Closes every spell, so it is the last call. */
  spells(): MeasureRow["staleSpells"] {
    for (const version of this.#outdated) this.#forget(version);
    return { ...this.#spells.summary(), unrepaired: [...this.#rows.values()].filter((row) => row.endsStale).length };
  }

  #addRow(id: number): Row {
    const truth = this.#truth(id);
    const row: Row = {
      id,
      versions: new Map(),
      current: [],
      truth,
      lastRead: undefined,
      endsStale: false,
      forgottenMs: Infinity,
    };
    row.lastRead = this.#addVersion(row, truth, 0);
    row.lastRead.committed = true;
    row.current.push(row.lastRead);
    this.#rows.set(id, row);
    return row;
  }

  #addVersion(row: Row, value: Value, startedMs: number): Version {
    const version: Version = {
      row,
      value,
      startedMs,
      ackedMs: Infinity,
      committed: false,
      outdatedMs: Infinity,
      outdatedBy: undefined,
      staleReads: 0,
      lastReadMs: 0,
    };
    row.versions.set(value, version);
    return version;
  }

  #look(suspect: Version, nowMs: number): void {
    const { row } = suspect;
    const truth = this.#truth(row.id);
    if (truth === row.truth) return;
    row.truth = truth;
    const known = row.versions.get(truth);
    const version = known && !known.committed ? known : suspect;
    this.#uncommitted.delete(version.value!);
    // A schema may hold something derived from the value that was written.
    row.versions.delete(version.value);
    row.versions.set((version.value = truth), version);
    version.committed = true;
    const { outdatedBy } = version;
    version.outdatedBy = undefined;
    if (outdatedBy && !outdatedBy.committed) return;
    // It is the latest commit, even if a write that was acknowledged after it has committed first.
    this.#closeSpell(version);
    this.#outdated.delete(version);
    version.outdatedMs = Infinity;
    row.current = [...row.current.filter((other) => other !== version), version];
    if (version.ackedMs <= nowMs) this.#outdateBefore(version, nowMs);
  }

  /** Outdates the commits before an acknowledged write, and the uncommitted writes that ended before it began. */
  #outdateBefore(version: Version, nowMs: number): void {
    const { row } = version;
    const position = version.committed ? row.current.indexOf(version) : Infinity;
    if (row.forgottenMs === Infinity) row.forgottenMs = nowMs;
    row.current = row.current.filter((other, at) => {
      const older = other.committed ? at < position : other.ackedMs < version.startedMs;
      if (older) this.#outdate(other, nowMs, version);
      return !older;
    });
  }

  #outdate(version: Version, atMs: number, by?: Version): void {
    version.outdatedMs = atMs;
    // Only a version that has yet to commit needs it, and a chain of them would never be freed.
    version.outdatedBy = version.committed ? undefined : by;
    this.#outdated.add(version);
  }

  #sweep(nowMs: number): void {
    for (const version of this.#outdated) {
      const idle = Math.max(version.outdatedMs, version.lastReadMs) < this.#sweptMs;
      if (idle && version.row.lastRead !== version) this.#forget(version);
    }
    this.#sweptMs = nowMs;
  }

  #forget(version: Version): void {
    const { row, value, outdatedMs } = version;
    this.#outdated.delete(version);
    this.#uncommitted.delete(value!);
    if (row.versions.get(value) === version) row.versions.delete(value);
    row.forgottenMs = Math.max(row.forgottenMs, outdatedMs);
    this.#closeSpell(version);
  }

  #closeSpell(version: Version): void {
    if (version.staleReads === 0) return;
    this.#spells.add(version.lastReadMs - version.outdatedMs);
    this.squaredSpells += version.staleReads ** 2;
    version.staleReads = 0;
  }
}
