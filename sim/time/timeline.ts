import { interned } from "../intern.ts";
import type { Settings } from "../settings.ts";
import type { Edit, Phase } from "./deadlines.ts";

export interface Reading {
  ms: number;
  /** The timeline once the reading has fixed the present. */
  timeline: Timeline;
}

/** When the pending events can happen. Timelines are interned, and remember what each edit gives. */
export abstract class Timeline {
  private readonly edited = new Map<Edit, Timeline | null>();

  constructor(
    readonly id: number,
    readonly phase: Phase,
    protected readonly table: Timelines,
  ) {}

  /** Null if the edit fires an event that cannot come next. */
  after(edit: Edit): Timeline | null {
    let next = this.edited.get(edit);
    if (next === undefined) this.edited.set(edit, (next = this.apply(edit)));
    return next;
  }

  abstract has(key: string): boolean;

  /** The latest that a sleep is due: after the requests ended, if they have, and else from now. */
  abstract dueMs(key: string): number;

  /** Reads the clock, or the time left until the deadline `key`: at the earliest moment, or up to `driftMs` later. */
  abstract read(key: string | undefined, driftMs: number): Reading;

  protected abstract apply(edit: Edit): Timeline | null;
}

/** The timelines of one world, by id. */
export class Timelines {
  readonly all: Timeline[] = [];
  /** For finding equal ones: those with the same text, which differ at most in their zones, by the zone's hash. */
  readonly byText = new Map<string, { id: number; byHash: Map<number, Timeline[]> }>();
  private readonly edits = new Map<string, Edit>();

  /** Keeping the start of time multiplies the timelines, so it is done only for code that reads the clock. */
  constructor(
    readonly settings: Settings,
    readonly clocked: boolean,
  ) {}

  /** The known timeline with this text and hash that `isEqual` accepts, or else a new one. */
  intern<T extends Timeline>(
    text: string,
    hash: number,
    isEqual: (known: T) => boolean,
    make: (id: number, textId: number) => T,
  ): T {
    let group = this.byText.get(text);
    if (!group) this.byText.set(text, (group = { id: this.byText.size, byHash: new Map() }));
    let alike = group.byHash.get(hash) as T[] | undefined;
    if (!alike) group.byHash.set(hash, (alike = []));
    let timeline = alike.find(isEqual);
    if (!timeline) {
      this.all.push((timeline = make(this.all.length, group.id)));
      alike.push(timeline);
    }
    return timeline;
  }

  /** Equal edits become one object, which is what a timeline remembers them by. */
  edit<E extends Edit>(edit: E): E {
    return interned(this.edits, edit) as E;
  }
}
