/**
 * Finds the ages of a warm cache and the random draws at which a request takes another path, by running it alone.
 * Each is then worth a search of its own, where sampling would meet it too seldom.
 */
import { cached } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import { outlineOf, withoutNumbers } from "../memo/op.ts";
import { Model, type System, USUAL } from "../model/model.ts";
import { play } from "../model/schedule.ts";
import type { Variation } from "../result.ts";
import { type Scenario, type Start, targetOf } from "../scenario.ts";
import { DEFAULT_SKEW_MS } from "../settings.ts";
import { type Slot, slotsOf } from "../slots.ts";
import type { Work } from "./meter.ts";

const AGE_GROWTH = 16;

export class Variations {
  private readonly ages = new Map<string, number[]>();
  private readonly draws = new Map<string, number[]>();

  constructor(private readonly system: System) {}

  *ofAge(scenario: Scenario): Work<Variation[]> {
    const ages = new Set<number>();
    for (const { key, solo } of this.solos(scenario)) {
      if (!this.ages.has(key)) this.ages.set(key, yield* this.thresholds(solo));
      for (const ageMs of this.ages.get(key) ?? []) ages.add(ageMs);
    }
    return [...ages].slice(0, LIMITS.variations.kept).map((ageMs) => ({ ...USUAL, ageMs }));
  }

  *ofDraw(scenario: Scenario): Work<Variation[]> {
    const variations = new Map<string, Variation>();
    for (const { key, solo, slot } of this.solos(scenario)) {
      for (const { name, role } of this.slotsOf(solo)) {
        if (!this.draws.has(`${role} ${key}`)) this.draws.set(`${role} ${key}`, yield* this.branches(solo, name));
        const process = role === "worker" ? name : slot.name;
        for (const value of this.draws.get(`${role} ${key}`) ?? []) {
          cached(variations, `${process} ${value}`, () => ({ ...USUAL, draw: { process, value } }));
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
    return [...new Set(pairs)].join("\n");
  }

  /** The least age of each stretch in which the request takes a path of its own, by bisection. */
  private *thresholds(solo: Scenario): Work<number[]> {
    const pathAt = (ageMs: number): string => this.pathOf(solo, { ...USUAL, ageMs }, ["warm-everywhere"]);
    const found: number[] = [];
    const seen = new Set([pathAt(0)]);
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
      if (!seen.has(path)) found.push(fromMs);
      seen.add(path);
    }
    return found;
  }

  /** The draws that lead to a path of their own. */
  private *branches(solo: Scenario, process: string): Work<number[]> {
    const { draws } = LIMITS.variations;
    const pathAt = (value: number): string =>
      this.pathOf(solo, { ...USUAL, draw: { process, value } }, ["cold", "warm"]);
    if (!this.drawsAlone(solo)) return [];
    const seen = new Set([this.pathOf(solo, USUAL, ["cold", "warm"])]);
    const found: number[] = [];
    for (const value of [0, 1, ...Array.from({ length: draws }, (_, index) => (index + 0.5) / draws)]) {
      const path = pathAt(value);
      if (!seen.has(path)) found.push(value);
      seen.add(path);
      yield;
    }
    return found;
  }

  private drawsAlone(solo: Scenario): boolean {
    const model = new Model(this.system, solo);
    for (const start of model.starts) play(model, { start, schedule: [] }, "");
    return model.world.dependencies.random !== undefined;
  }
}
