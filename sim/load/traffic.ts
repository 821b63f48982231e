import type { OperationNames, Request } from "../messages.ts";
import type { Action, Agenda } from "./agenda.ts";
import type { Load } from "./load.ts";
import { gapMs, popularity, type Random, randomStream } from "./random.ts";

/** Starts a Poisson process that ends with the load's duration. */
export function repeat(
  { seed, durationMs }: Load,
  agenda: Agenda,
  purpose: string,
  perSecond: number,
  prepare: (random: Random) => Action,
): void {
  if (perSecond === 0) return;
  const endMs = agenda.nowMs + durationMs;
  const random = randomStream(seed, purpose);
  const action = prepare(randomStream(seed, `${purpose} target`));
  const scheduleNext = (): void => {
    const atMs = agenda.nowMs + gapMs(random, perSecond);
    if (atMs < endMs) agenda.at(atMs, strike);
  };
  const strike: Action = () => {
    scheduleNext();
    action();
  };
  scheduleNext();
}

/** Starts the arrivals. Each is for a row, or for one of the named operations, by its popularity. */
export function startRequests(
  load: Load,
  agenda: Agenda,
  names: OperationNames | undefined,
  make: (request: Request) => void,
): void {
  let written = 0;
  const start = (kind: keyof OperationNames, perSecond: number, requestFor: (rank: number) => Request): void => {
    const count = names?.[kind].length ?? load.keys;
    repeat(load, agenda, kind, count === 0 ? 0 : perSecond, (random) => {
      const nextRank = popularity(random, count, load.zipf);
      return () => make(requestFor(nextRank()));
    });
  };
  start("reads", load.readsPerSecond, (id) => (names ? { op: "read", name: names.reads[id - 1] } : { op: "read", id }));
  start("writes", load.writesPerSecond, (id) =>
    names ? { op: "write", name: names.writes[id - 1], n: ++written } : { op: "write", id, value: `v${++written}` },
  );
}
