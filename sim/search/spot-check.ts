import type { History } from "../memo/history.ts";
import { Divergence, divergence } from "../memo/learner.ts";
import { fromScratch, Model, type System, USUAL } from "../model/model.ts";
import { play } from "../model/schedule.ts";
import { synchronously } from "../process/turn.ts";
import type { Scenario } from "../scenario.ts";

/**
 * Runs one schedule from each start again with nothing learned, after all else that the search has run, and requires
 * the same of every process. That catches state which survives between runs even if no replay in the search met it.
 */
export async function spotCheck(system: System, scenario: Scenario): Promise<void> {
  // A repair adds only the lab's own code, which keeps nothing between runs.
  if (system.memo.program.amend) return;
  const reactions = (model: Model): Promise<History[]> =>
    synchronously(() =>
      model.starts.flatMap((start, index) => {
        const clients = model.world.slots.flatMap((slot) => slot.clients).map(([{ actor }]) => `${actor} starts`);
        const { warming, records } = play(
          model,
          { start, schedule: index === 0 ? [] : clients.toReversed() },
          "",
          true,
        );
        return [...warming, ...records].flatMap((record) => record.reactions);
      }),
    );
  const remembered = await reactions(new Model(system, scenario, { fuse: false }));
  const real = await fromScratch(system, { ...USUAL, scenario }, reactions);
  const at = remembered.findIndex((history, index) => history.behaviour !== real[index]?.behaviour);
  if (at < 0) return;
  throw real[at]
    ? divergence(remembered[at], real[at].reaction)
    : new Divergence(remembered[at], "  the run ended sooner");
}
