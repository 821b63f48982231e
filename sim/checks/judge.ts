import { cached } from "../intern.ts";
import { targetOf } from "../scenario.ts";
import type { Invariant } from "../settings.ts";
import { callOf } from "../slots.ts";
import type { Violation } from "../violation.ts";
import type { Enabled } from "../world/enabled.ts";
import { CACHE, DATABASE, MONITOR, type State } from "../world/layout.ts";
import { NO_VIOLATIONS } from "../world/step.ts";
import type { World } from "../world/world.ts";
import { Convergence } from "./convergence.ts";
import { brokenInvariants } from "./invariants.ts";
import type { RequestMonitor } from "./monitor.ts";

/** The checks on a state in which no more requests will be made. Those on requests are the monitor's. */
export class Judge {
  private readonly systems = new Map<string, Violation[]>();
  private readonly probes: boolean;
  private knownConvergence?: Convergence;

  constructor(
    private readonly world: World,
    private readonly monitor: RequestMonitor,
    private readonly invariants: Record<string, Invariant>,
  ) {
    // Where requests take turns, the scenario's own reads are the probes.
    this.probes = world.memo.settings.checks.includes("converges") && !world.scenario.turns;
  }

  /** Needs `synchronously`. */
  get convergence(): Convergence {
    return (this.knownConvergence ??= new Convergence(this.world, this.monitor.oracle));
  }

  /** Whether a pass rests on a probe's second read. */
  get revalidated(): boolean {
    return this.knownConvergence?.revalidated ?? false;
  }

  /** Probes are the costly part, so a caller that has no more use for `converges` turns them off. */
  violations(state: State, { status, resting }: Enabled, probing = true): readonly Violation[] {
    if (status === "stuck") return this.stuck(state);
    if (!resting && status !== "settled") return NO_VIOLATIONS;
    const { world } = this;
    const stale = probing && this.probes ? this.convergence.violations(state, status === "settled") : NO_VIOLATIONS;
    if (status !== "settled") return stale;
    return [
      ...stale,
      ...this.monitor.ledger.lostWrites(state[MONITOR], world.hadFault(state)),
      ...cached(this.systems, `${state[CACHE]} ${state[DATABASE]}`, () =>
        brokenInvariants(world, state, this.invariants),
      ),
    ];
  }

  private stuck(state: State): Violation[] {
    const { world } = this;
    if (!world.memo.settings.checks.includes("completes")) return [];
    return world.slots.flatMap((slot) => {
      const { history } = world.process(state, slot.index).fields;
      if (!history) return [];
      // A `create` that has rejected was judged when it did.
      const neverReady = !history.ready && history.startError === undefined;
      const calls = neverReady ? slot.clients.map(([first]) => first) : history.open.map((it) => callOf(slot, it));
      return calls.map((call): Violation => {
        const read = world.reads.findIndex((it) => call && targetOf(it) === targetOf(call.request));
        return { check: "completes", call, read: read < 0 ? undefined : read, stuck: true };
      });
    });
  }
}
