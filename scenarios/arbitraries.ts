/** Published as `cache-race-lab/arbitraries`, so that the main entry does not load fast-check. */
import fc from "fast-check";
import { type Draft, numberValues, type Faults, type Scenario } from "../sim/scenario.ts";
import { GENERATED } from "./catalogue.ts";
import { FAULTS, type Op } from "./spec.ts";

export interface WorkloadConstraints {
  /** The methods that may be called. `read` and `write` by default. */
  ops?: readonly Op[];
  /** For a strategy with named operations: the names to draw from, in place of `ops`. */
  reads?: readonly string[];
  writes?: readonly string[];
  /** 3 by default. */
  maxClients?: number;
  /** For each client. 2 by default. */
  maxRequests?: number;
  /** 2 by default. */
  maxKeys?: number;
  /** 1 by default. */
  maxReplicas?: number;
  /** The largest budget of each fault. None by default. */
  maxFaults?: Faults;
}

/** Any one fault, or several, once each. */
export const EVERY_FAULT: Faults = Object.fromEntries(FAULTS.map((fault) => [fault, 1]));

type RowDraft = { op: Op; id: number };

/**
 * Makes every request one that an application would send. One row past the last is inserted, at most once. A row is
 * removed at most once, and only if nothing writes it. A request that breaks these rules becomes a read.
 */
function legalise(drafts: RowDraft[][], keys: number): Draft[][] {
  const all = drafts.flat();
  const insert = all.find(({ op }) => op === "insert");
  const existing = (id: number): number => Math.min(id, keys);
  const ownsRow = (remove: RowDraft): boolean =>
    !all.some(({ op, id }) => op === "write" && existing(id) === existing(remove.id)) &&
    all.find(({ op, id }) => op === "remove" && existing(id) === existing(remove.id)) === remove;
  return drafts.map((requests) =>
    requests.map((draft) => {
      const { op, id } = draft;
      if (draft === insert) return { op, id: keys + 1 };
      if (op === "write" || (op === "remove" && ownsRow(draft))) return { op, id: existing(id) };
      return { op: "read", id: Math.min(id, insert ? keys + 1 : keys) };
    }),
  );
}

/** Small scenarios, which shrink towards fewer clients, requests, rows, replicas and faults. */
export function workloads(constraints: WorkloadConstraints = {}): fc.Arbitrary<Scenario> {
  const { ops = ["read", "write"], maxClients = 3, maxRequests = 2, maxKeys = 2 } = constraints;
  const { maxReplicas = 1, maxFaults = {} } = constraints;
  // Races need requests that meet on one row, so most go to the first.
  const id = fc.oneof(
    { withCrossShrink: true },
    { arbitrary: fc.constant(1), weight: 2 },
    { arbitrary: fc.integer({ min: 1, max: maxKeys + 1 }), weight: 1 },
  );
  const request = fc.record({ op: fc.constantFrom(...ops), id });
  const clientsOf = <T>(each: fc.Arbitrary<T>): fc.Arbitrary<T[][]> =>
    fc.array(fc.array(each, { minLength: 1, maxLength: maxRequests, size: "max" }), {
      minLength: 1,
      maxLength: maxClients,
      size: "max",
    });
  const { reads = [], writes = [] } = constraints;
  const operations = [
    ...reads.map((name) => ({ op: "read", name }) as const),
    ...writes.map((name) => ({ op: "write", name }) as const),
  ];
  const requests: fc.Arbitrary<(keys: number) => Draft[][]> =
    operations.length > 0
      ? clientsOf(fc.constantFrom(...operations)).map((clients) => () => clients)
      : clientsOf(request).map((clients) => (keys) => legalise(clients, keys));
  return fc
    .record({
      clients: requests,
      keys: fc.integer({ min: 1, max: maxKeys }),
      shared: fc.boolean(),
      replicas: fc.nat(maxReplicas),
      faults: fc.tuple(...Object.entries(maxFaults).map(([name, max]) => fc.tuple(fc.constant(name), fc.nat(max)))),
    })
    .map(({ clients, keys, shared, replicas, faults }) => ({
      name: GENERATED,
      clients: numberValues(clients(keys)),
      keys,
      ...(operations.length > 0 && { reads: [...reads] }),
      ...(shared && clients(keys).length > 1 && { processes: clients(keys).length - 1 }),
      replicas,
      faults: Object.fromEntries(faults.filter(([, budget]) => budget > 0)),
    }));
}
