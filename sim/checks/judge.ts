import { LabError } from "../errors.ts";
import { cached } from "../intern.ts";
import type { Invariant, SettledSystem } from "../settings.ts";
import { routesOf } from "../topology/topology.ts";
import { callOf, type Slot } from "../world/cast.ts";
import { BROKER, CACHE, DATABASE, LEDGER, PROCESSES, type State, TIMELINE } from "../world/layout.ts";
import type { Status } from "../world/scheduler.ts";
import { probe } from "../world/staging.ts";
import type { World } from "../world/world.ts";
import type { Violation } from "./ledger.ts";

const NONE: Violation[] = [];

/** The checks on a state in which nothing more has to happen. Those on requests are the ledger's. */
export class Judge {
  private readonly probes = new Map<string, Violation[]>();
  private readonly systems = new Map<string, Violation[]>();
  private readonly checks: readonly string[];

  constructor(
    private readonly world: World,
    private readonly invariants: Record<string, Invariant>,
  ) {
    this.checks = world.memo.settings.checks;
  }

  /** Probes are the costly part, so a caller that has no more use for `converges` turns them off. */
  violations(state: State, status: Status, probing = true): Violation[] {
    if (status === "stuck") return this.stuck(state);
    if (status !== "settled") return NONE;
    const { world } = this;
    return [
      ...(probing && this.checks.includes("converges") ? this.divergence(state) : NONE),
      ...world.ledgers.lostWrites(world.ledgers.all[state[LEDGER]]),
      ...cached(this.systems, `${state[CACHE]} ${state[DATABASE]}`, () => this.brokenInvariants(state)),
    ];
  }

  private stuck(state: State): Violation[] {
    const { world } = this;
    if (!this.checks.includes("completes")) return NONE;
    return world.slots.flatMap((slot) => {
      const { history } = world.situation(state, slot.index).fields;
      if (!history) return NONE;
      const neverReady = !history.methods && !history.mayDie;
      const calls = neverReady ? slot.clients.map(([first]) => first) : history.open.map((it) => callOf(slot, it));
      return calls.map((call): Violation => ({ check: "completes", call, id: call?.request.id, stuck: true }));
    });
  }

  private divergence(state: State): Violation[] {
    const { world } = this;
    const timeline = world.timelines.all[state[TIMELINE]].after(
      world.timelines.edit({ op: "enter", phase: "probing" }),
    )!;
    // Only a process that listens, or still has commands out, can take part in another's probe.
    const involved = world.slots.map(({ index }) => {
      const { history, sent } = world.situation(state, index).fields;
      return history?.listening || sent.length > 0 ? state[PROCESSES + index] : "";
    });
    const shared = `${state[CACHE]} ${state[DATABASE]} ${state[BROKER]} ${timeline.id} ${involved.join()}`;
    for (const slot of probedSlots(world, state)) {
      const { id } = world.situation(state, slot.index);
      for (let route = 0; route < routesOf(world.memo.settings.topology); route++) {
        const violations = cached(this.probes, `${shared} ${id} ${route}`, () => this.probe(state, slot, route));
        if (violations.length > 0) return violations;
      }
    }
    return NONE;
  }

  private probe(settled: State, slot: Slot, route: number): Violation[] {
    const { world } = this;
    const { database } = world.stores;
    const { log, driftMs, violations } = world;
    const { length } = violations;
    world.log = undefined;
    world.driftMs = 0;
    try {
      return world.ids.flatMap((id): Violation[] => {
        const state = settled.slice();
        const outcome = probe(world, state, slot, id, route);
        const expected = world.truth(database.states[state[DATABASE]], 0, id);
        const found = { check: "converges", id, expected, probed: slot.index, route };
        if (!outcome) return [{ ...found, stuck: true }];
        if (outcome.kind === "threw") return [{ ...found, error: outcome.error }];
        return outcome.value === expected ? [] : [{ ...found, value: outcome.value }];
      });
    } finally {
      Object.assign(world, { log, driftMs });
      violations.length = length;
    }
  }

  private brokenInvariants(state: State): Violation[] {
    return Object.entries(this.invariants).flatMap(([check, holds]): Violation[] => {
      try {
        const answer: unknown = holds(this.system(state));
        if (answer instanceof Promise) throw new LabError(`The invariant "${check}" must not be async.`);
        return answer === false ? [{ check }] : [];
      } catch (error) {
        if (error instanceof LabError) throw error;
        return [{ check, error: String(error) }];
      }
    });
  }

  private system(state: State): SettledSystem {
    const { cache, database } = this.world.stores;
    const primary = database.states[state[DATABASE]];
    const entries = cache.inspect(cache.states[state[CACHE]], (store) => store.entries());
    return {
      cache: new Map(entries.map(({ key, value }) => [key, value])),
      value: (id) => this.world.truth(primary, 0, id),
      query(sql) {
        const command = { store: "database", server: "primary", sql } as const;
        const input = database.input({ kind: "execute", connection: "invariant/primary0", command, route: 0 });
        const reply = database.step(primary, input, () => 0).effects.find((effect) => effect.kind === "reply")?.reply;
        if (!reply || !("result" in reply) || !("rows" in reply.result)) {
          const why = reply && "sqlError" in reply ? reply.sqlError.message : "it gave no rows";
          throw new LabError(`An invariant's query failed (${why}): ${sql}`);
        }
        const { columns, rows } = reply.result;
        return rows.map((row) => Object.fromEntries(columns.map(({ name }, index) => [name, row[index]])));
      },
    };
  }
}

/** A new process is probed first: if that fails too, the stale value is in no process's memory. */
export function probedSlots(world: World, state: State): Slot[] {
  const live = world.slots.filter(({ role, index }) => role === "app" && world.situation(state, index).fields.history);
  return [world.slots.at(-1)!, ...live];
}
