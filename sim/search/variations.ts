/**
 * Finds the ages of a warm cache and the random draws at which a request takes another path, by running it alone.
 * Each is then worth a search of its own, where sampling would meet it too seldom.
 */
import { cached } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import { outlineOf, withoutNumbers } from "../memo/op.ts";
import { Model, type System, USUAL } from "../model/model.ts";
import { play } from "../model/schedule.ts";
import type { Draw } from "../process/types.ts";
import type { Variation } from "../result.ts";
import { type Scenario, type Start, targetOf } from "../scenario.ts";
import { DEFAULT_SKEW_MS } from "../settings.ts";
import { type Slot, slotsOf } from "../slots.ts";
import type { Work } from "./meter.ts";

const AGE_GROWTH = 16;

/** A rare branch is nearly always at one end of the range. */
export const EXTREME_DRAWS: Draw[] = [{ value: 0 }, { value: 1 }];
/** Two conditions may want opposite ends, and a draw may be compared with 1 in a hundred or a thousand. */
const DRAWS: Draw[] = [
  ...EXTREME_DRAWS,
  ...EXTREME_DRAWS.map((it): Draw => ({ ...it, alternates: true })),
  ...[100, 1000].map((range) => ({ value: 1.5 / range })),
  ...Array.from({ length: LIMITS.variations.draws }, (_, at) => ({ value: (at + 0.5) / LIMITS.variations.draws })),
];

export class Variations {
  private readonly ages = new Map<string, Variation[]>();
  private readonly draws = new Map<string, Draw[]>();
  /** The scenarios of one request in which something has drawn a random number, at any age. */
  private readonly drawing = new WeakSet<Scenario>();

  constructor(private readonly system: System) {}

  /** A branch may need both an age and a rare draw, as when an entry near its end is refreshed now and then. */
  *ofAge(scenario: Scenario): Work<Variation[]> {
    const variations = new Map<string, Variation>();
    for (const { key, solo } of this.solos(scenario)) {
      if (!this.ages.has(key)) {
        const seen = new Set<string>();
        const found = yield* this.thresholds(solo, USUAL, seen);
        for (const draw of this.drawing.has(solo) ? EXTREME_DRAWS : [])
          found.push(...(yield* this.thresholds(solo, { ...USUAL, draw }, seen)));
        this.ages.set(key, found);
      }
      for (const variation of this.ages.get(key) ?? []) variations.set(JSON.stringify(variation), variation);
    }
    return [...variations.values()].slice(0, LIMITS.variations.kept);
  }

  *ofDraw(scenario: Scenario): Work<Variation[]> {
    const variations = new Map<string, Variation>();
    for (const { key, solo, slot } of this.solos(scenario)) {
      for (const { name, role } of this.slotsOf(solo)) {
        if (!this.draws.has(`${role} ${key}`)) this.draws.set(`${role} ${key}`, yield* this.branches(solo, name));
        const process = role === "worker" ? name : slot.name;
        for (const found of this.draws.get(`${role} ${key}`) ?? []) {
          const draw = { process, ...found };
          variations.set(JSON.stringify(draw), { ...USUAL, draw });
        }
      }
    }
    return [...variations.values()].slice(0, LIMITS.variations.kept);
  }

  /** Each process in turn is ahead of the servers and the other processes, and behind them. */
  ofSkew(scenario: Scenario): Variation[] {
    const { skewMs = DEFAULT_SKEW_MS } = this.system.memo.settings;
    const skews = skewMs === 0 ? [] : [skewMs, -skewMs];
    return skews.flatMap((ms) => this.slotsOf(scenario).map(({ name }) => ({ ...USUAL, skew: { process: name, ms } })));
  }

  private slotsOf(scenario: Scenario): Slot[] {
    return slotsOf(scenario, this.system.memo.program.strategy.worker !== undefined).slice(0, -1);
  }

  /** Each kind of request in a scenario of its own, with the first process that makes it. */
  private solos(scenario: Scenario): { key: string; solo: Scenario; slot: Slot }[] {
    const { keys, replicas, reads } = scenario;
    const solos = new Map<string, { key: string; solo: Scenario; slot: Slot }>();
    for (const slot of this.slotsOf(scenario)) {
      for (const { request } of slot.clients.flat()) {
        const key = JSON.stringify([request.op, targetOf(request), keys, reads]);
        cached(solos, key, () => ({
          key,
          slot,
          solo: { name: "alone", clients: [[request]], keys, replicas, reads, faults: {} },
        }));
      }
    }
    return [...solos.values()];
  }

  /** What a run from each start does, with its numbers left out: which step follows which, however often. */
  private pathOf(solo: Scenario, variation: Variation, starts: Start[]): string {
    const model = new Model(this.system, solo, { variation });
    const pairs = starts.flatMap((start) => {
      const done = play(model, { start, schedule: [] }, "", true).records.flatMap(({ reactions }) =>
        reactions.flatMap(({ added, endings }) => [
          ...added.map(outlineOf),
          ...endings.map((ending) => withoutNumbers(JSON.stringify(ending))),
        ]),
      );
      return done.map((step, at) => `${start} ${done[at - 1]} ${step}`);
    });
    if (model.world.dependencies.random) this.drawing.add(solo);
    return [...new Set(pairs)].join("\n");
  }

  /** The least age of each stretch in which the request takes a path that has not been `seen`, by bisection. */
  private *thresholds(solo: Scenario, base: Variation, seen: Set<string>): Work<Variation[]> {
    const pathAt = (ageMs: number): string => this.pathOf(solo, { ...base, ageMs }, ["warm-everywhere"]);
    const found: Variation[] = [];
    seen.add(pathAt(0));
    let [fromMs, path] = [0, pathAt(0)];
    for (let toMs = AGE_GROWTH; fromMs < LIMITS.probes.horizonMs && found.length < LIMITS.variations.kept;) {
      yield;
      if (pathAt(toMs) === path) {
        [fromMs, toMs] = [toMs, toMs * AGE_GROWTH];
        continue;
      }
      let changedMs = toMs;
      while (changedMs - fromMs > 1) {
        const middleMs = Math.floor((fromMs + changedMs) / 2);
        if (pathAt(middleMs) === path) fromMs = middleMs;
        else changedMs = middleMs;
        yield;
      }
      [fromMs, path] = [changedMs, pathAt(changedMs)];
      if (!seen.has(path)) found.push({ ...base, ageMs: fromMs });
      seen.add(path);
    }
    return found;
  }

  /** The draws that lead to a path of their own. */
  private *branches(solo: Scenario, process: string): Work<Draw[]> {
    const seen = new Set([this.pathOf(solo, USUAL, ["cold", "warm"])]);
    const found: Draw[] = [];
    for (const draw of this.drawing.has(solo) ? DRAWS : []) {
      const path = this.pathOf(solo, { ...USUAL, draw: { process, ...draw } }, ["cold", "warm"]);
      if (!seen.has(path)) found.push(draw);
      seen.add(path);
      yield;
    }
    return found;
  }
}
