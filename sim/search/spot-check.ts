import type { History } from "../memo/history.ts";
import { Memo } from "../memo/memo.ts";
import { Divergence, divergence } from "../memo/learner.ts";
import { type Scenario, STARTS } from "../scenario.ts";
import { Arena, type Subject } from "./arena.ts";
import { play } from "./schedule.ts";

/**
 * Runs one schedule from each start again with nothing learned, after all else that the search has run, and requires
 * the same of every process. That catches state which survives between runs even if no replay in the search met it.
 */
export async function spotCheck(subject: Subject, scenario: Scenario): Promise<void> {
  const { program, settings, learner } = subject.memo;
  const reactions = async (arena: Arena): Promise<History[]> => {
    const all: History[] = [];
    for (const [index, start] of STARTS.entries()) {
      const clients = arena.world.slots.flatMap((slot) => slot.clients).map(([{ actor }]) => `${actor} starts`);
      const schedule = index === 0 ? [] : clients.toReversed();
      const { warming, events } = await arena.complete(() => play(arena, { start, schedule }, "", true));
      all.push(...[...warming, ...events].flatMap((event) => event.reactions));
    }
    return all;
  };
  const remembered = await reactions(new Arena(subject, scenario, { fuse: false }));
  await learner.close();
  const memo = new Memo(program, settings);
  try {
    const real = await reactions(new Arena({ ...subject, memo }, scenario, { fuse: false }));
    const at = remembered.findIndex((history, index) => history.behaviour !== real[index]?.behaviour);
    if (at >= 0)
      throw real[at]
        ? divergence(remembered[at], real[at].reaction!)
        : new Divergence(remembered[at], "  the run ended sooner");
  } finally {
    await memo.close();
  }
}
