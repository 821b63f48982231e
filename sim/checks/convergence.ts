import { cached } from "../intern.ts";
import { isAsNew } from "../reduce/independence.ts";
import { requestText } from "../scenario.ts";
import type { Slot } from "../slots.ts";
import { routesOf } from "../topology/topology.ts";
import type { Answer, Probe, Violation } from "../violation.ts";
import { BROKER, CACHE, DATABASE, PROCESSES, type State } from "../world/layout.ts";
import type { Outcome } from "../world/undisturbed.ts";
import type { World } from "../world/world.ts";
import { matches, THROWS } from "./answers.ts";
import { checkpoints, type IsStale, keepStale, type Lifetime, lifetimeOf } from "./lifetime.ts";
import type { Data, Oracle } from "./oracle.ts";
import { type Place, Prober } from "./prober.ts";

/** A new process is probed first: if that fails too, the stale value is in no process's memory. */
export function probedSlots(world: World, state: State): Slot[] {
  const live = world.slots.filter(({ role, index }) => {
    const process = world.process(state, index);
    return role === "app" && process.fields.history?.ready && !isAsNew(world, process);
  });
  return [world.visitor, ...live];
}

/** The check `converges`: once the requests have ended and the settle time has passed, every read is right. */
export class Convergence {
  /** Set once a probe has passed although its first read was stale. */
  revalidated = false;
  private readonly known = new Map<string, Violation[]>();

  constructor(
    private readonly world: World,
    private readonly oracle: Oracle,
  ) {}

  /** For a state that has settled, or that only has to wait for timers and expiries to do so. */
  violations(state: State, settled: boolean): Violation[] {
    const { world } = this;
    const timeline = world.timeline(state).after(world.timelines.edit({ op: "enter", phase: "probing" }));
    // Only a process that listens, or still has work under way, can take part in another's probe.
    const involved = world.slots.map(({ index }) => {
      const { history, sent } = world.process(state, index).fields;
      return history?.listening || history?.ops.length || sent.length > 0 ? state[PROCESSES + index] : "";
    });
    const shared = `${settled} ${state[CACHE]} ${state[DATABASE]} ${state[BROKER]} ${timeline?.id} ${involved.join()}`;
    let tolerated: Violation[] = [];
    for (const { index: slot } of probedSlots(world, state)) {
      for (let route = 0; route < routesOf(world.memo.settings.topology); route++) {
        const found = cached(this.known, `${shared} ${state[PROCESSES + slot]} ${route}`, () =>
          world.reads.flatMap((_, read) =>
            this.placesOf(read, slot, route).flatMap((place) => this.judge(state, read, place, settled) ?? []),
          ),
        );
        if (found.some(({ toleratedMs }) => toleratedMs === undefined)) return found;
        if (found.length > 0) tolerated = [...tolerated, ...found];
      }
    }
    return tolerated.toSorted((a, b) => (b.toleratedMs ?? 0) - (a.toleratedMs ?? 0));
  }

  /** The longest that any process can still get a wrong answer to that read. */
  longestLifetime(state: State, read: number): Lifetime | undefined {
    const { world } = this;
    const lifetimes = probedSlots(world, state).flatMap(({ index: slot }) =>
      Array.from({ length: routesOf(world.memo.settings.topology) }, (_, route) => {
        return this.placesOf(read, slot, route).flatMap(
          (place) => lifetimeOf(this.prober(state, read, place), this.isStale(read)) ?? [],
        );
      }).flat(),
    );
    return lifetimes.toSorted((a, b) => (b.staleMs ?? Number.MAX_VALUE) - (a.staleMs ?? Number.MAX_VALUE))[0];
  }

  prober(state: State, read: number, place: Place): Prober {
    return new Prober(this.world, state, this.world.reads[read], place);
  }

  private placesOf(read: number, slot: number, route: number): Place[] {
    const others = this.world.scenario.renewers?.filter((name) => name !== requestText(this.world.reads[read])) ?? [];
    return [{ slot, route }, ...others.map((renewer) => ({ slot, route, renewer }))];
  }

  private judge(state: State, read: number, place: Place, settled: boolean): Violation | undefined {
    const { settleMs, maxStaleMs } = this.world.memo.settings;
    const start = this.prober(state, read, place);
    const isStale = this.isStale(read);
    const violationOf = (probe: Probe): Violation | undefined => {
      const prober = start.copy();
      return this.violationOf(read, probe, prober.follow(probe), prober);
    };

    const now = start.copy();
    const isStaleNow = (!settled || this.world.clocked) && isStale(now.read(), now);
    if (!settled && !isStaleNow) return undefined;
    // A settled system is probed as the contract says. One that is not will be, once the search has settled it.
    const usual = start.copy().waitUntil(settleMs);
    const [first, second] = usual.readTwice();
    const seldom = this.violationOf(read, { ...place, earlierMs: [], atMs: settleMs, twice: true }, second, usual);
    if (seldom && (!settled || seldom.value === undefined)) return settled ? seldom : undefined;
    const wasStale = isStale(first, usual);
    this.revalidated ||= settled && wasStale && !seldom;
    // A read that goes past the cache because of the time may come back to a stale entry later.
    const mayHide = usual.readClock && usual.queried;

    if (maxStaleMs !== undefined) {
      const lifetime = seldom || wasStale || isStaleNow || mayHide ? lifetimeOf(start, isStale) : undefined;
      const staleMs = lifetime ? lifetime.staleMs : 0;
      if (staleMs !== null && staleMs <= maxStaleMs && (lifetime || !seldom))
        return seldom && { ...seldom, toleratedMs: staleMs };
      return seldom ?? (lifetime && violationOf(lifetime.probe));
    }
    if (seldom) return seldom;
    const often = isStaleNow ? keepStale(now, isStale, settleMs) : undefined;
    if (often?.endless) {
      const { timesMs } = often.prober;
      const found = violationOf({
        ...place,
        earlierMs: timesMs.slice(0, -1),
        atMs: timesMs[timesMs.length - 1],
        twice: true,
      });
      if (found) return found;
    }
    for (const idle of settled && mayHide ? checkpoints(start.copy().waitUntil(settleMs)) : []) {
      const [probe, late] = [{ ...place, earlierMs: [], atMs: idle.nowMs, twice: true }, idle.copy()];
      if (this.violationOf(read, probe, late.readTwice()[1], late)) return violationOf(probe);
    }
    return undefined;
  }

  private isStale(read: number): IsStale {
    return (outcome, prober) => this.mismatch(read, outcome, prober) !== undefined;
  }

  private violationOf(read: number, probe: Probe, outcome: Outcome, prober: Prober): Violation | undefined {
    const mismatch = this.mismatch(read, outcome, prober);
    if (!mismatch) return undefined;
    const found = { check: "converges", read, probe, expected: mismatch.expected };
    if (!outcome) return { ...found, stuck: true };
    return outcome.kind === "threw" ? { ...found, error: outcome.error } : { ...found, value: outcome.value };
  }

  private mismatch(
    read: number,
    outcome: Outcome,
    { run: { state }, began = state, nowMs, clockMs, readClock }: Prober,
  ): { expected: Answer } | undefined {
    const { world, oracle } = this;
    const dataIn = (it: State): Data => oracle.dataIn(world.store(it, DATABASE), world.store(it, CACHE));
    const data = dataIn(state);
    const endedMs = clockMs - nowMs;
    const expected = oracle.answer(world.reads[read], data, endedMs);
    if (!outcome) return { expected };
    const value = outcome.kind === "end" ? outcome.value : THROWS;
    const isRight =
      matches(value, expected) ||
      matches(value, oracle.answer(world.reads[read], dataIn(began), endedMs)) ||
      (readClock && oracle.isRightAt(world.reads[read], data, value, clockMs));
    return isRight ? undefined : { expected };
  }
}
