import { present } from "../assert.ts";
import { cached } from "../intern.ts";
import type { DatabaseCommand, OperationNames, Request } from "../messages.ts";
import { isRead } from "../scenario.ts";
import type { Port } from "../store.ts";
import type { Agenda } from "./agenda.ts";
import { Arrival, type Cause } from "./call.ts";
import type { Load } from "./load.ts";
import type { Spell, Tally } from "./read-history.ts";
import type { MeasureRow } from "./result.ts";
import type { Staleness } from "./staleness.ts";
import { Durations, ratio, rounded, staleRatio, sum } from "./statistics.ts";

export type Figures = Omit<MeasureRow, "strategy" | "params" | "events" | "ms">;

const SLICES = 60;
const COUNTS = ["reads", "returned", "hits", "stale", "failed", "primary", "replica", "waiting"] as const;

/** Everything that a run counts. */
export class Meter implements Tally {
  /** When the traffic began. Until then, the processes were starting. */
  originMs = 0;
  cacheCommands = 0;
  timedOut = 0;
  /** Set before the first request. It reports back through `Tally`. */
  staleness: Staleness | undefined;
  readonly #agenda: Agenda;
  readonly #load: Load;
  readonly #counts = Object.fromEntries(
    COUNTS.map((name) => [name, Array.from({ length: SLICES }, () => 0)]),
  ) as Record<(typeof COUNTS)[number], number[]>;
  readonly #readLatency = new Durations();
  readonly #writeLatency = new Durations();
  /** The cache's keys whose present value no read has used. */
  readonly #unread = new Set<string>();
  readonly #spells = new Durations();
  readonly #byName = new Map<string, { count: number; stale: number }>();
  /** The sum of the squares of the number of stale reads in each spell. */
  #squaredSpells = 0;
  #requests = 0;
  #writes = 0;
  #stored = 0;
  #used = 0;

  constructor(agenda: Agenda, load: Load) {
    this.#agenda = agenda;
    this.#load = load;
  }

  start(request: Request): Arrival {
    const call = new Arrival(this.#requests++, request, this.#agenda.nowMs);
    if (!isRead(request)) this.#writes++;
    else {
      this.#counts.reads[this.#slice(call.startedMs)]++;
      if ("name" in request) this.#countsOf(request.name).count++;
    }
    this.staleness?.start(call);
    return call;
  }

  end(call: Arrival, value: string | null, { sawDatabase }: Cause): void {
    const { request, startedMs } = call;
    call.endedMs = this.#agenda.nowMs;
    this.staleness?.end(call, value, sawDatabase);
    if (!isRead(request)) return this.#writeLatency.add(call.endedMs - startedMs);
    this.#readLatency.add(call.endedMs - startedMs);
    this.#counts.returned[this.#slice(startedMs)]++;
    if (!sawDatabase) this.#counts.hits[this.#slice(startedMs)]++;
  }

  fail(call: Arrival): void {
    call.endedMs = this.#agenda.nowMs;
    this.#counts.failed[this.#slice(call.startedMs)]++;
    this.staleness?.fail(call);
  }

  staleRead({ request, startedMs }: Arrival): void {
    this.#counts.stale[this.#slice(startedMs)]++;
    if ("name" in request) this.#countsOf(request.name).stale++;
  }

  spellEnded({ outdatedMs, lastReadMs, reads }: Spell): void {
    this.#spells.add(lastReadMs - outdatedMs);
    this.#squaredSpells += reads ** 2;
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

  operations({ reads, writes }: OperationNames): MeasureRow["operations"] {
    return { reads: reads.map((name) => ({ name, ...this.#countsOf(name) })), writes };
  }

  /** Ends every spell, so it is the last call. */
  figures(): Figures {
    const { reads, returned, hits, stale, failed, primary, replica, waiting } = this.#counts;
    const histories = [...present(this.staleness, "a judge of reads").histories.values()];
    for (const history of histories) history.endSpells();
    const staleSpells = { ...this.#spells.summary(), unrepaired: histories.filter((it) => it.endsStale).length };
    const stepMs = this.#load.durationMs / SLICES;
    const perSecond = (counts: number[]): number[] => counts.map((count) => rounded((count * 1000) / stepMs));
    const neverRead = this.#stored - this.#used;
    return {
      reads: sum(reads),
      writes: this.#writes,
      failedRequests: sum(failed),
      staleReads: sum(stale),
      staleRatio: staleRatio({ returned, stale, squaredSpells: this.#squaredSpells, writes: this.#writes }),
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

  #countsOf(read: string): { count: number; stale: number } {
    return cached(this.#byName, read, () => ({ count: 0, stale: 0 }));
  }

  /** The work of requests that are still under way at the end counts towards the last slice. */
  #slice(atMs: number): number {
    return Math.min(SLICES - 1, Math.floor(((atMs - this.originMs) * SLICES) / this.#load.durationMs));
  }
}
