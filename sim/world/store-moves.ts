/** Lists what a store can do on its own: its pending tasks, and its faults. */
import { present } from "../assert.ts";
import type { StoreState, Task } from "../memo/store-graph.ts";
import { isDataKey } from "../redis/data-keys.ts";
import { parseTask } from "../redis/server.ts";
import { type Fault, processOf } from "../store.ts";
import type { State } from "./layout.ts";
import { loopOf } from "./loops.ts";
import { common, type Move, NONE, type TimeoutMove } from "./move.ts";
import { firstOfEach } from "./process-moves.ts";
import type { World } from "./world.ts";

export function storeMovesOf(world: World, state: State, place: number): Move[] {
  const store = world.graphs[place].states[state[place]];
  const moves = (world.storeMoves[place][store.id] ??= listTasks(world, place, store));
  if (!store.isBlocking) return moves;
  return [...moves, ...store.tasks.flatMap((task) => timeoutOf(world, state, place, task))];
}

/** The states of a store whose moves have been listed, which are all that a search has reached. */
export function statesSeen(world: World, place: number): StoreState[] {
  return world.graphs[place].states.filter(({ id }) => world.storeMoves[place][id] !== undefined);
}

function taskOf(world: World, store: number, task: string, lane?: string) {
  const graph = world.graphs[store];
  const key = graph.deadlineKey(task);
  const fire = world.timelines.edit({ op: "fire", key });
  return { ...common(key, world.actor(lane ?? key)), fire, store, input: graph.input({ kind: "run", task }) };
}

function listTasks(world: World, place: number, { tasks, faults }: StoreState): Move[] {
  const moves = firstOfEach(tasks, ({ task, lane }) => lane ?? task).flatMap(({ task, lane, delay }): Move[] => {
    if (!("expiresInMs" in delay))
      return [{ ...taskOf(world, place, task, lane), kind: "task", finishesCommand: delay.within === "round-trip" }];
    return delay.wakes ? [] : [{ ...taskOf(world, place, task, lane), loop: delay.upkeep && "upkeep", kind: "expire" }];
  });
  for (const fault of faults) {
    const budget = world.budget(fault.budget);
    if (budget !== NONE && !evictsData(world, fault))
      moves.push({
        ...taskOf(world, place, fault.task, "fault"),
        budget,
        fire: undefined,
        kind: "task",
        finishesCommand: false,
      });
  }
  return moves;
}

/** Keys that hold data, such as a queue's, are kept where nothing is evicted. */
function evictsData({ memo }: World, { budget, task }: Fault): boolean {
  return budget === "evict" && isDataKey(memo.program.strategy)(parseTask(task)[1]);
}

/** A blocking command that gives up and is sent again is a loop, so this move depends on its process too. */
function timeoutOf(world: World, state: State, place: number, { task, delay }: Task): TimeoutMove[] {
  if (!("expiresInMs" in delay) || !delay.wakes) return [];
  const process = world.processNamed(state, processOf(delay.wakes));
  const { op } = present(process.sentOn(delay.wakes), "a blocked command behind each timeout");
  // Its command has run, so the lap that may be held back is the next.
  const loop = loopOf(world, process.slot, { ...op, lap: op.lap + 1 });
  return [
    {
      ...taskOf(world, place, task),
      loop: delay.upkeep && loop !== "spent" ? "upkeep" : loop,
      kind: "timeout",
      process,
      op,
    },
  ];
}
