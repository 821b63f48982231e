/** The changes that are worth trying against one counterexample, with the words for each. */
import type { Cause } from "../causes.ts";
import { type Diagnosis, diagnose } from "../explain/cause.ts";
import type { Evidence } from "../explain/evidence.ts";
import { durationText, verbOf } from "../explain/phrases.ts";
import { haveOneOwner, isOfRead, type Trace, type TraceEvent } from "../explain/trace.ts";
import { LIMITS } from "../limits.ts";
import type { Bytes, Request } from "../messages.ts";
import { readable } from "../redis/answer.ts";
import { isRead, targetOf } from "../scenario.ts";
import { isBounded } from "../time/deadlines.ts";
import { hardenedBy, type Hardening } from "../topology/options.ts";
import * as calls from "./calls.ts";
import { type Change, operationOf } from "./change.ts";
import { changedFields } from "./fields.ts";

export interface Proposal {
  change: Change;
  /** The command at whose line the change is made. */
  event?: TraceEvent;
  /** `at` is " at file:line", or empty if that is not known. A `repeat` is told the delay that was found for it. */
  text(at: string, delayMs: number): string;
}

const HARDENING_FOR: Partial<Record<Cause, Hardening>> = {
  "stale-local-copy": "fenced-tiers",
  "missed-while-down": "flush-on-rejoin",
  "moved-key": "drop-moved-keys",
  "lost-copy": "both-copies",
  "reordered-copies": "both-copies",
  "stale-ring": "ring-epochs",
};

const nameOf = (request: Request): string => ("name" in request ? request.name : `${request.op}(${request.id})`);
const listed = (keys: Bytes[]): string => keys.map(readable).join(" and ");
const verb = ({ command }: TraceEvent): string => (command ? verbOf(command) : "statement");

/** The call of a cache command that names the key and passes the test. */
function callIn(event: TraceEvent | undefined, key: Bytes, test: (call: Bytes[]) => boolean): Bytes[] | undefined {
  const all = event?.kind === "command" && event.command?.store === "cache" ? event.command.calls : [];
  return all.find((call) => calls.names(call, calls.bare(key)) && test(call));
}

/** Best first. Needs `synchronously`. */
export function proposalsFor(trace: Trace): { cause: Cause; proposals: Proposal[] } {
  const diagnosis = diagnose(trace);
  return { cause: diagnosis.cause, proposals: [...propose(trace, diagnosis)] };
}

function* propose(trace: Trace, { cause, evidence }: Diagnosis): Generator<Proposal> {
  const { read } = trace;
  if (!read) return;
  if (cause === "changed-shape") return yield* conversions(trace, read, evidence);
  if (!evidence) return;
  if (cause === "key-collision") return yield* ownKey(read, evidence);
  const { topology } = trace.world.memo.settings;
  const hardening = HARDENING_FOR[cause];
  if (topology.kind === "cluster" && hardening && evidence.holder === "cache" && !hardenedBy(topology, hardening)) {
    const key = evidence.entry ? `, which serves ${nameOf(read)} an old ${readable(evidence.entry.key)},` : "";
    for (const it of [hardening, "all"] as const)
      yield { change: { kind: "harden", hardening: it }, text: () => `Run the cluster${key} with --harden ${it}.` };
    return;
  }
  yield* deletes(trace, evidence);
  // What goes wrong with one request at a time is no race to be narrowed or outlasted.
  if (trace.world.scenario.turns) return;
  yield* fills(trace, read, evidence);
}

function* conversions(trace: Trace, read: Request, evidence: Evidence | undefined): Generator<Proposal> {
  const fields = changedFields(trace);
  if (fields.length === 0) return;
  const key = evidence?.entry ? readable(evidence.entry.key) : "the cache";
  const steps = fields.map(({ name, to }) =>
    to === "JSON" ? `give ${name} its JSON form on a miss too` : `turn ${name} back into a ${to}`,
  );
  yield {
    change: { kind: "convert", read: operationOf(read), fields: fields.map(({ path, to }) => ({ path, to })) },
    event: evidence?.fetch,
    text: (at) => `In ${nameOf(read)}, which reads ${key}${at}, ${steps.join(", and ")} before returning.`,
  };
}

function* ownKey(read: Request, { entry, fetch }: Evidence): Generator<Proposal> {
  if (!entry) return;
  const suffix = Buffer.from(`:${targetOf(read)}`).toString("latin1");
  yield {
    change: { kind: "own-key", read: operationOf(read), key: entry.key, suffix },
    event: fetch,
    text: (at) =>
      `Give ${nameOf(read)} a key of its own in place of ${readable(entry.key)}${at}, such as ` +
      `${readable(calls.bare(entry.key) + suffix)}, and delete it wherever the shared key is deleted.`,
  };
}

/** Changes to the write whose commit outdated the entry. */
function* deletes(trace: Trace, evidence: Evidence): Generator<Proposal> {
  const { commit, entry } = evidence;
  const run = trace.events.filter(({ part }) => part === "run" || part === "aftermath");
  // The entries behind the served one go first, or a read in between could build it from them again.
  const all = evidence.keys.toReversed();
  for (const key of all) {
    const failed = run.find((it) => it.fault === "fail" && callIn(it, key, calls.isDelete));
    if (!failed) continue;
    const owner = failed.call ? nameOf(failed.call.request) : "the worker";
    yield {
      change: { kind: "retry", key },
      event: failed,
      text: (at) =>
        `In ${owner}, when the delete of ${readable(key)}${at} fails, send it again every ` +
        `${durationText(LIMITS.repairs.retryMs)} until it succeeds.`,
    };
  }
  if (!entry || !commit?.call || isRead(commit.call.request)) return;
  const { request } = commit.call;
  const [write, name, statement] = [operationOf(request), nameOf(request), commit.effect ?? commit];
  const own = run.filter(({ call }) => call === commit.call);
  const deletion = (key: Bytes, isAfter: boolean): TraceEvent | undefined =>
    own.find((it) => it.index > commit.index === isAfter && callIn(it, key, calls.isDelete));
  const keys = all.filter((key) => !deletion(key, true));
  const early = keys.flatMap((key) => deletion(key, false) ?? []);
  const faulted = own.some(({ fault }) => fault === "db-fail");
  if (faulted) {
    yield {
      change: { kind: "delete", write, keys: all, always: true },
      event: statement,
      text: (at) =>
        `In ${name}, delete ${listed(all)} in a finally block, since the ${verb(statement)}${at} can commit and still throw.`,
    };
  } else if (keys.length > 0 && early.length === keys.length) {
    yield {
      change: { kind: "move", write, keys },
      event: early[0],
      text: (at) => `In ${name}, move the delete of ${listed(keys)}${at} to the end, after the commit.`,
    };
  } else if (keys.length > 0 && !run.some(({ fault }) => fault)) {
    yield {
      change: { kind: "delete", write, keys },
      event: statement,
      text: (at) =>
        `At the end of ${name}, once the ${verb(statement)}${at} has taken effect, also delete ${listed(keys)}.`,
    };
  }
  if (trace.world.scenario.turns || !isBounded(trace.world.memo.settings.bounds)) return;
  const first = all.map((key) => deletion(key, true) ?? deletion(key, false)).find(Boolean);
  if (!first) return;
  yield {
    change: { kind: "repeat", write, keys: all, delayMs: 0 },
    event: first,
    text: (at, delayMs) =>
      `In ${name}, repeat the delete of ${listed(all)}${at} on a timer, ${delayMs} ms after the write ends.`,
  };
}

/** Changes to the read that stored the entry. */
function* fills(trace: Trace, read: Request, { entry, fill, source, commit }: Evidence): Generator<Proposal> {
  const filler = nameOf(fill?.call?.request ?? read);
  const isOnReplica = ({ command }: TraceEvent): boolean =>
    command?.store === "database" && command.server === "replica";
  if (source && commit && isOnReplica(source) && source.index > commit.index) {
    const purpose = entry ? `fills ${readable(entry.key)}` : "gives its answer";
    const others = trace.events.some((it) => isOnReplica(it) && !isOfRead(it));
    yield {
      change: { kind: "primary" },
      event: source,
      text: (at) =>
        `In ${filler}, whose ${verb(source)}${at} ${purpose}, read from the primary and not from a replica.` +
        (others ? " Do the same in the write and the worker." : ""),
    };
  }
  if (!entry || !fill) return;
  const { key } = entry;
  const missed = trace.events.some((it) => haveOneOwner(it, fill) && callIn(it, key, ([name]) => name === "get"));
  if (missed && fill.part === "run" && callIn(fill, key, calls.canLease)) {
    yield {
      change: { kind: "lease", key },
      event: fill,
      text: (at) =>
        `In ${filler}, guard the fill of ${readable(key)}${at} with a lease: a miss leaves a token in the key, and ` +
        "the value is stored only if that token is still there.",
    };
  }
  const { maxStaleMs, settleMs } = trace.world.memo.settings;
  const ms = maxStaleMs ?? settleMs;
  const storing = callIn(fill, key, (call) => !calls.isDelete(call) && !calls.isExpire(call));
  if (!storing || ms < 1 || trace.violation?.check !== "converges") return;
  yield {
    change: { kind: "ttl", key, fill: storing[0], ms },
    event: fill,
    text: (at) =>
      `In ${filler}, ${entry.expiry ? `shorten the TTL of ${readable(key)}${at} to` : `give ${readable(key)}${at} a TTL of`} ` +
      `${durationText(ms)}${calls.isSet(storing) ? "" : ", with a PEXPIRE after that command"}. ` +
      "The race can still happen, but its value lasts no longer than that.",
  };
}
