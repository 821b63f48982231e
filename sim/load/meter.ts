import type { DatabaseCommand } from "../messages.ts";
import type { Port } from "../store.ts";
import type { Agenda } from "./agenda.ts";
import type { Freshness, Version } from "./freshness.ts";
import type { Load } from "./load.ts";
import type { MeasureRow } from "./result.ts";
import { Durations, ratio, rounded, staleRatio, sum } from "./statistics.ts";

/**
 * Why a process is running. Whatever it sends in reaction has the same cause, and so has the reaction to the reply.
 * This tells hits from misses, and fills from lookups, without knowing a strategy's keys.
 */
export interface Cause {
  /** It goes back to a read, and no reply from the database has come since. */
  lookingUp: boolean;
  sawDatabase: boolean;
  write: Version | undefined;
}

export const background = (): Cause => ({ lookingUp: false, sawDatabase: false, write: undefined });

export interface Call {
  id: number;
  startedMs: number;
  /** Absent for a read. */
  write: Version | undefined;
}

export type Figures = Omit<MeasureRow, "strategy" | "params" | "events" | "ms">;

const SLICES = 60;
const COUNTS = ["reads", "returned", "hits", "stale", "failed", "primary", "replica", "waiting"] as const;

/** Everything that a run counts. */
export class Meter {
  /** When the traffic began. Until then, the processes were starting. */
  originMs = 0;
  cacheCommands = 0;
  timedOut = 0;
  readonly #agenda: Agenda;
  readonly #load: Load;
  readonly #freshness: Freshness;
  readonly #counts = Object.fromEntries(
    COUNTS.map((name) => [name, Array.from({ length: SLICES }, () => 0)]),
  ) as Record<(typeof COUNTS)[number], number[]>;
  readonly #readLatency = new Durations();
  readonly #writeLatency = new Durations();
  /** The cache's keys whose present value no read has used. */
  readonly #unread = new Set<string>();
  #writes = 0;
  #stored = 0;
  #used = 0;

  constructor(agenda: Agenda, load: Load, freshness: Freshness) {
    this.#agenda = agenda;
    this.#load = load;
    this.#freshness = freshness;
  }

  start(op: "read" | "write", id: number): Call {
    const startedMs = this.#agenda.nowMs;
    if (op === "read") this.#counts.reads[this.#slice(startedMs)]++;
    else this.#writes++;
    return { id, startedMs, write: op === "write" ? this.#freshness.write(id, startedMs) : undefined };
  }

  end({ id, startedMs, write }: Call, value: string | null, cause: Cause): void {
    const { nowMs } = this.#agenda;
    (write ? this.#writeLatency : this.#readLatency).add(nowMs - startedMs);
    if (write) return this.#freshness.acknowledged(write, nowMs);
    const slice = this.#slice(startedMs);
    this.#counts.returned[slice]++;
    if (!cause.sawDatabase) this.#counts.hits[slice]++;
    if (this.#freshness.isStale(id, value, startedMs)) this.#counts.stale[slice]++;
  }

  fail({ startedMs, write }: Call): void {
    this.#counts.failed[this.#slice(startedMs)]++;
    if (write) this.#freshness.failed(write, this.#agenda.nowMs);
  }

  query(server: DatabaseCommand["server"]): void {
    this.#counts[server][this.#slice(this.#agenda.nowMs)]++;
  }

  waiting(queries: number): void {
    const slice = this.#slice(this.#agenda.nowMs);
    this.#counts.waiting[slice] = Math.max(this.#counts.waiting[slice], queries);
  }

  /** What a lookup stores, such as a lease, is bookkeeping; what a fill or a write looks at is not put to use. */
  touch(key: string, access: Parameters<Port["touch"]>[1], { lookingUp }: Cause): void {
    if (access === "store") {
      if (lookingUp) return;
      this.#stored++;
      this.#unread.add(key);
    } else if (access !== "hit") this.#unread.delete(key);
    else if (lookingUp && this.#unread.delete(key)) this.#used++;
  }

  figures(): Figures {
    const { reads, returned, hits, stale, failed, primary, replica, waiting } = this.#counts;
    const staleSpells = this.#freshness.spells();
    const stepMs = this.#load.durationMs / SLICES;
    const perSecond = (counts: number[]): number[] => counts.map((count) => rounded((count * 1000) / stepMs));
    const neverRead = this.#stored - this.#used;
    return {
      reads: sum(reads),
      writes: this.#writes,
      failedRequests: sum(failed),
      staleReads: sum(stale),
      staleRatio: staleRatio({ returned, stale, squaredSpells: this.#freshness.squaredSpells, writes: this.#writes }),
      staleSpells,
      hitRatio: ratio(sum(hits), sum(returned)),
      queries: { primary: sum(primary), replica: sum(replica), timedOut: this.timedOut },
      cacheCommands: this.cacheCommands,
      cacheWrites: { total: this.#stored, neverRead, wastedMs: neverRead * this.#load.computeCostMs },
      readLatency: this.#readLatency.summary(),
      writeLatency: this.#writeLatency.summary(),
      series: {
        stepMs,
        reads,
        returned,
        hits,
        staleReads: stale,
        failedRequests: failed,
        primaryQueriesPerSecond: perSecond(primary),
        replicaQueriesPerSecond: perSecond(replica),
        waitingQueries: waiting,
      },
    };
  }

  /** The work of requests that are still under way at the end counts towards the last slice. */
  #slice(atMs: number): number {
    return Math.min(SLICES - 1, Math.floor(((atMs - this.originMs) * SLICES) / this.#load.durationMs));
  }
}
