/**
 * Like requests may take their first step in number order, if swapping them changes nothing. Processes with the same
 * code, inputs and work differ only in their tokens, which are assumed opaque, and in the values that they write. So
 * what has to be checked is that swapping values changes no behaviour, on every transition that has been learned and
 * on all its images. The same goes for the right answers, which `Questions` checks.
 */
import { present } from "../assert.ts";
import { cached } from "../intern.ts";
import type { History } from "../memo/history.ts";
import {
  STOPPED_CLOCK,
  type StoreGraph,
  type StoreInput,
  type StoreState,
  type StoreStep,
} from "../memo/store-graph.ts";
import { isRead, targetOf } from "../scenario.ts";
import type { Slot } from "../slots.ts";
import { treatsProcessesAlike } from "../topology/topology.ts";
import type { State } from "../world/layout.ts";
import type { World } from "../world/world.ts";
import { type HistoryClass, HistoryClasses } from "./classes.ts";

export type Swap = <T>(data: T) => T;

/** Sets `world.twins`, and returns the swaps of values on which that relies. */
export function assumeSymmetry(world: World, starts: State[]): Swap[] {
  const swaps: Swap[] = [];
  if (!treatsProcessesAlike(world.memo.settings.topology)) return swaps;
  const last = new Map<string, Slot>();
  for (const slot of world.slots.filter(({ clients }) => clients.length === 1)) {
    if (!hasOwnValues(world, slot)) continue;
    const work = slot.clients[0].map(({ request }) => [request.op, targetOf(request)]);
    const pasts = starts.map((state) => world.process(state, slot.index).history.path());
    // A token drawn before the start may stand in a store, where it singles its process out.
    if (pasts.flat().some(({ reaction }) => reaction?.drewToken)) continue;
    const kind = JSON.stringify([work, pasts.map((past) => past.map(({ stimulus }) => stimulus))]);
    const twin = last.get(kind);
    last.set(kind, slot);
    if (!twin) continue;
    const swap = swapOf(valuesOf(twin), valuesOf(slot));
    const keeps = (state: State): boolean =>
      world.graphs.every((graph, place) => image(graph, graph.states[state[place]], swap).id === state[place]);
    if (valuesOf(slot).length > 0) {
      if (!starts.every(keeps)) continue;
      swaps.push(swap);
    }
    world.twins[slot.index] = twin.index;
  }
  return swaps;
}

/** Whether the swaps, and so all their combinations, commute with everything that the world's machines do. */
export function* verifySymmetry(
  world: World,
  swaps: Swap[],
  classes = new HistoryClasses(world.memo.learner, true),
): Generator<void, boolean> {
  for (const root of world.roots) for (const history of descendants(root)) classes.find(history);
  const commutes = !classes.isRefuted && (yield* classesCommute(classes, swaps));
  if (classes.isRefuted && classes.shared)
    return yield* verifySymmetry(world, swaps, new HistoryClasses(world.memo.learner, false));
  if (!commutes) return false;
  for (const graph of world.graphs) if (!(yield* graphCommutes(graph, swaps))) return false;
  return true;
}

/** A swap cannot rename the number of a named write, or a value that another write has too. */
function hasOwnValues({ scenario }: World, slot: Slot): boolean {
  const all = scenario.clients.flat().flatMap((request) => ("value" in request ? [request.value] : []));
  const isOwn = (value: string): boolean => all.indexOf(value) === all.lastIndexOf(value);
  return slot.clients[0].every(({ request }) =>
    "value" in request ? isOwn(request.value) : isRead(request) || "id" in request,
  );
}

function valuesOf(slot: Slot): string[] {
  return slot.clients[0].flatMap(({ request }) => ("value" in request ? [request.value] : []));
}

/** Any one-to-one renaming will do, since it is checked and not trusted. */
function swapOf(ones: string[], others: string[]): Swap {
  const partner = new Map(ones.flatMap((one, index) => [[one, others[index]] as const, [others[index], one] as const]));
  const rename = (text: string): string => text.replace(/v\d+/g, (value) => partner.get(value) ?? value);
  return <T>(data: T): T => (typeof data === "string" ? rename(data) : JSON.parse(rename(JSON.stringify(data)))) as T;
}

function* classesCommute(classes: HistoryClasses, swaps: Swap[]): Generator<void, boolean> {
  const images = swaps.map((swap) => ({ swap, twins: new Map<HistoryClass, HistoryClass>() }));
  // A class comes after its parent, and images join the list as they are learned. Taking one swap at a time keeps the
  // live process at the parent of the next image to learn.
  for (let done = 0; done < classes.all.length;) {
    const batch = classes.all.slice(done);
    done = classes.all.length;
    for (const { swap, twins } of images) {
      for (const node of batch) {
        if (twins.has(node)) continue;
        const parent = present(node.parent, "a parent of each class but the roots");
        const twin = classes.next(twins.get(parent) ?? parent, swap(node.stimulus), node.history.nowMs);
        if (swap(node.behaviour) !== twin.behaviour) return false;
        twins.set(node, twin).set(twin, node);
        yield;
      }
    }
  }
  return true;
}

function descendants(node: History, found: History[] = []): History[] {
  for (const children of node.children.values()) {
    for (const child of children instanceof Map ? children.values() : [children]) {
      found.push(child);
      descendants(child, found);
    }
  }
  return found;
}

function image(graph: StoreGraph, { snapshot, tasks }: StoreState, swap: Swap): StoreState {
  return graph.adopt(swap(snapshot), swap(tasks));
}

function* graphCommutes(graph: StoreGraph, swaps: Swap[]): Generator<void, boolean> {
  const images = swaps.map(() => new Map<StoreState, StoreState>());
  const work = graph.states.flatMap((state) => [...state.edges.keys()].map((input) => ({ state, input })));
  const stepOf = (state: StoreState, input: StoreInput): StoreStep => graph.step(state, input, STOPPED_CLOCK);
  for (const { state, input } of work) {
    // A step that depends on the time is not worth following through every reading.
    if ("answers" in present(state.edges.get(input), "an edge for each input")) return false;
    yield;
    const step = stepOf(state, input);
    for (const [index, swap] of swaps.entries()) {
      const imageOf = (of: StoreState): StoreState => cached(images[index], of, () => image(graph, of, swap));
      const twin = { state: imageOf(state), input: graph.input(swap(input)) };
      if (!twin.state.edges.has(twin.input)) work.push(twin);
      const other = stepOf(twin.state, twin.input);
      if (other.state !== imageOf(step.state) || swap(JSON.stringify(step.effects)) !== JSON.stringify(other.effects)) {
        return false;
      }
    }
  }
  return true;
}
