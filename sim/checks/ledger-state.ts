/** What the ledger remembers of a run. */
import { cached } from "../intern.ts";
import type { Call } from "../slots.ts";
import { sortedByKey } from "../sorted.ts";
import type { Connection } from "../store.ts";
import type { Answer } from "../violation.ts";
import type { Versions } from "./freshness.ts";

interface Write {
  call: Call;
  /** For each read: the position of its answers at which the write began, and at which it committed. */
  from?: number[];
  at?: number[];
  /** Its value is not in the database yet. */
  unsaved?: true;
  acknowledged?: true;
}

/** It keeps nothing for a check that is off, since that would split states. */
export interface Fields {
  versions: Versions[];
  /** The states of the data so far. In turn, the last is the present one. */
  data: number[];
  /** By call index: the states that a request could have met before its own first commit. */
  met: Record<number, number[]>;
  /**
   * By call index: each read under way, with its floors and, in turn, the right answer as it began; and each write that
   * is under way or unsaved.
   */
  reads: Record<number, { read: number; floors: Partial<Versions["floors"]>; began?: Answer }>;
  writes: Record<number, Write>;
  /** The writes whose changes a connection has neither committed nor rolled back, and those that threw. */
  uncommitted: Record<Connection, Call>;
  threw: number[];
}

export class LedgerStates {
  /** By id. */
  readonly all: Fields[] = [];
  private readonly byText = new Map<string, number>();
  private readonly versionIds = new WeakMap<Versions[], number>();
  private readonly versionTexts = new Map<string, number>();

  intern(fields: Fields): number {
    fields.uncommitted = Object.fromEntries(sortedByKey(Object.entries(fields.uncommitted)));
    const text = `${this.idOf(fields.versions)} ${JSON.stringify({ ...fields, versions: undefined }, byIndex)}`;
    return cached(this.byText, text, () => this.all.push(fields) - 1);
  }

  /** With many reads, their versions are most of a state, and few entries change them. */
  private idOf(versions: Versions[]): number {
    const { versionIds, versionTexts } = this;
    return cached(versionIds, versions, () =>
      cached(versionTexts, JSON.stringify(versions, byIndex), () => versionTexts.size),
    );
  }
}

/** Has `JSON.stringify` write a call as its index. */
export const byIndex = (key: string, value: unknown): unknown =>
  key === "call" || key === "by" ? (value as Call | undefined)?.index : value;

export function copyOf(
  { versions, data, met, reads, writes, uncommitted, threw }: Fields,
  changesVersions: boolean,
): Fields {
  const copied = <F extends Partial<Versions["floors"]>>(floors: F): F =>
    Object.fromEntries(
      Object.entries(floors).map(([check, it]) => [check, { ...it, uncommitted: it.uncommitted.slice() }]),
    ) as F;
  const each = <T>(all: Record<number, T>, copy: (it: T) => T): Record<number, T> =>
    Object.fromEntries(Object.entries(all).map(([index, it]) => [index, copy(it)]));
  return {
    versions: changesVersions
      ? versions.map((it) => ({
          ...it,
          answers: it.answers.slice(),
          floors: copied(it.floors),
          doubts: it.doubts.slice(),
        }))
      : versions,
    data: data.slice(),
    met: { ...met },
    reads: each(reads, (it) => ({ ...it, floors: copied(it.floors) })),
    writes: each(writes, (write) => ({ ...write })),
    uncommitted: { ...uncommitted },
    threw,
  };
}
