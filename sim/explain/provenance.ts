/**
 * Follows a wrong answer back to where it came from. A process can only answer with, or store, what has reached it:
 * the replies to the same request, what it remembers from other requests, or a write's own value. A hit leads on to the
 * command that stored its entry. Of all those paths, this picks the one whose origin best accounts for the answer,
 * and leaves out any along which a newer result would have changed nothing.
 */
import { differenceOf, matches } from "../checks/answers.ts";
import { cached } from "../intern.ts";
import type { Reply } from "../messages.ts";
import type { Answer } from "../violation.ts";
import type { Commits } from "./commits.ts";
import { hitAfter, type Outcome, outcomeWith, UNKNOWN } from "./counterfactual.ts";
import { haveOneOwner, isOfRead, type Trace, type TraceEvent } from "./trace.ts";
import { entryAt, firstTouch, type Link, rootOf, storesBehind, trailsOf } from "./trail.ts";

/** A place in which the value lay on its way. `use` took it from there: a hit, or the fill or answer that it went into. */
export type Stage =
  | { holder: "cache"; use: TraceEvent; trail: Link[]; fill?: TraceEvent }
  /** `arrival` is the reply, the message or the start of the write that brought it into the process. */
  | { holder: "memory"; use: TraceEvent; arrival: TraceEvent };

/**
 * How an origin accounts for the answer, from worst to best. It is still `current`, or was never committed (`unsaved`),
 * or belongs to another read (`foreign`). A commit has `outdated` it, and if the answer was right until then, it is `exact`.
 */
const FITS = ["current", "unsaved", "foreign", "outdated", "exact"] as const;
export type Fit = (typeof FITS)[number];

/** The first part of a candidate's rank: whether it came from memory or in the request's own reply, and how it fits. */
const TIERS = { otherMemory: 0, currentReply: 1, wrongMemory: 2, doubtfulReply: 3, exactMemory: 4, wrongReply: 5 };

export interface Provenance {
  /** The one nearest to the answer comes first. */
  stages: Stage[];
  /** The query at the far end. Without one, the value is a write's own, a message's, or was there from the start. */
  source?: TraceEvent;
  fit: Fit;
  commit?: TraceEvent;
}

/** A provenance that ends in a reply, with what that reply would have been if its query had seen the last commit. */
type Reached = Provenance & { fresh?: () => Reply | undefined };
/** A provenance that ends in an answer or a fill, with how the newer reply would have changed that output. */
type Used = Provenance & { outcome: () => Outcome };

const through = <P extends Provenance>(stage: Stage, rest: P): P => ({ ...rest, stages: [stage, ...rest.stages] });

function once<T>(work: () => T): () => T {
  let known: { value: T } | undefined;
  return () => (known ??= { value: work() }).value;
}

export class Flow {
  private readonly ofReplies = new Map<TraceEvent, Reached[]>();
  private readonly ofOutputs = new Map<TraceEvent, Used | undefined>();
  /** The part of the answer that is wrong, as an entry would hold it if it is plain text. It only breaks ties. */
  private readonly wrongText: string;

  constructor(
    private readonly trace: Trace,
    private readonly commits: Commits,
    private readonly victim: TraceEvent,
    private readonly value: Answer,
  ) {
    const got = differenceOf(value, trace.violation?.expected ?? null)?.got;
    this.wrongText = (got ?? value ?? "null").replace(/^"(.*)"$/s, "$1");
  }

  /** What went into an answer or a fill. Among equals, the latest input wins. */
  into(output: TraceEvent): Used | undefined {
    return cached(this.ofOutputs, output, () => {
      const ranked = this.candidates(output)
        .map((it) => ({ it, rank: this.rankOf(it, output) }))
        .toSorted((a, b) => b.rank.map((n, at) => n - a.rank[at]).find((n) => n !== 0) ?? 0);
      // With one candidate there is nothing to tell apart, which spares running the code.
      if (ranked.length === 1) return ranked[0].it;
      const found = ranked.find(({ it }) => it.outcome().kind !== "same")?.it;
      if (!found?.commit || !this.leavesFieldWrong(found)) return found;
      return (
        ranked.find(({ it }) => it.commit && it.outcome().kind === "changed" && !this.leavesFieldWrong(it))?.it ?? found
      );
    });
  }

  /** Where several parts of an answer are stale, the one to follow is the one that the report names. */
  private leavesFieldWrong({ outcome }: Used): boolean {
    const other = outcome();
    if (other.kind !== "changed" || other.ending?.kind !== "end") return false;
    const expected = this.trace.violation?.expected ?? null;
    return differenceOf(other.ending.value, expected)?.field === differenceOf(this.value, expected)?.field;
  }

  private candidates(output: TraceEvent): Used[] {
    const { trace } = this;
    const kinds = isOfRead(output) ? ["reply", "start", "message"] : ["reply", "start"];
    const inputs = trace.events
      .slice(0, (output.sent ?? output).index + 1)
      .filter(({ kind, process }) => process === output.process && kinds.includes(kind))
      .toReversed();
    const candidates = inputs.flatMap((input) => {
      const reached = this.behind(input);
      const found = reached.map(({ fresh, ...provenance }) => {
        const outcome = once(() => {
          const reply = fresh?.();
          return reply ? outcomeWith(trace, input, reply, output) : UNKNOWN;
        });
        return { ...provenance, outcome };
      });
      if (haveOneOwner(input, output)) return found.filter((it) => !this.isMerelyOverlapped(it, output));
      return found.map((it) => through({ holder: "memory", use: output, arrival: input }, it));
    });
    // Background work may store what a message has brought.
    const isBackground = !output.request && !isOfRead(output);
    return isBackground ? [...candidates, { ...this.ofUnknown(), outcome: () => UNKNOWN }] : candidates;
  }

  /** A read may return what a later commit outdates, and a write may patch the row that it has read. */
  private isMerelyOverlapped({ stages, source, commit, fit }: Provenance, output: TraceEvent): boolean {
    if (stages.length > 0 || !source || !commit) return false;
    if (output === this.victim)
      return source.index < commit.index && !matches(this.value, this.trace.answer(source.record.before));
    return fit === "outdated" && haveOneOwner(commit, output);
  }

  /** Ranks are compared number by number, and the greater wins. */
  private rankOf(candidate: Provenance, output: TraceEvent): number[] {
    const { stages, source, fit } = candidate;
    const [stage] = stages;
    const isOld = fit === "outdated" || fit === "exact";
    const shows = stage?.holder === "cache" && stage.trail[0].entry.value.includes(this.wrongText);
    const details = [FITS.indexOf(fit), Number(shows), Number(source !== undefined), -stages.length];
    if (stage?.holder === "memory") {
      const isOfSameRead = this.trace.isAbout(stage.arrival.request) && isOfRead(stage.arrival);
      // A write has a value of its own to store, and most messages only invalidate.
      const isExact = fit === "exact" && isOfRead(output) && stage.arrival.kind !== "message";
      const tier = isExact ? TIERS.exactMemory : isOld || fit === "foreign" ? TIERS.wrongMemory : TIERS.otherMemory;
      return [tier, FITS.indexOf(fit), Number(isOfSameRead), Number(source !== undefined), 0];
    }
    if (fit === "current") return [TIERS.currentReply, ...details];
    // An entry that a write or another read stored may be a mere generation or lock, beside a value from memory.
    const isDoubtful = stage !== undefined && !shows && !(isOld && source);
    return [isDoubtful || fit === "unsaved" ? TIERS.doubtfulReply : TIERS.wrongReply, ...details];
  }

  private behind(input: TraceEvent): Reached[] {
    if (input.kind === "reply") return this.behindReply(input);
    if (input.stimulus?.kind !== "push") return this.ofWrite(input);
    return input.stimulus.push.kind === "disconnected" ? [] : [this.ofUnknown("current")];
  }

  private behindReply(reply: TraceEvent): Reached[] {
    const { trace, commits } = this;
    const command = reply.effect;
    if (!command?.ran || !reply.reply || "failure" in reply.reply) return [];
    return cached(this.ofReplies, command, () => {
      if (commits.isQuery(command)) {
        const afterWaiting = trace.events.find((it) => it.kind === "command" && it.effect === command);
        return [this.ofQuery(afterWaiting ?? command)];
      }
      if (command.command?.store !== "cache") return [];
      const found = trailsOf(trace, command).flatMap((trail) => this.behindHit(command, trail));
      return found.length > 0 ? found : this.ofCounter(command);
    });
  }

  private behindHit(use: TraceEvent, trail: Link[]): Reached[] {
    const { trace } = this;
    const root = rootOf(trail);
    const stores = storesBehind(trace, root);
    if (stores.length === 0) return [through({ holder: "cache", use, trail }, this.ofUnknown("current"))];
    return stores.map((store) => {
      const filler = store.effect ?? store;
      const { outcome, ...rest } = this.into(filler) ?? { stages: [], fit: "current" as const, outcome: () => UNKNOWN };
      const fresh = (): Reply | undefined => {
        const other = outcome();
        return other.kind === "changed" && use.reply ? hitAfter(use.reply, filler.command, other.command) : undefined;
      };
      return through(
        { holder: "cache", use, trail, fill: firstTouch(store, root.entry.key, trace.events) },
        { ...rest, fresh },
      );
    });
  }

  /** A command such as INCR answers with what its key held, though it does not count as a hit. */
  private ofCounter(use: TraceEvent): Provenance[] {
    const last = use.reply && "values" in use.reply ? use.reply.values.at(-1) : undefined;
    return use.touches.flatMap((touch) => {
      const [entry, after] = [use.record.before, use.record.after].map((it) => entryAt(this.trace, it, touch));
      if (!entry || typeof last !== "number" || after?.value !== String(last)) return [];
      const trail = [{ entry, hit: use }];
      return [
        { stages: [{ holder: "cache", use, trail, fill: storesBehind(this.trace, trail[0])[0] }], fit: "unsaved" },
      ];
    });
  }

  private ofQuery(source: TraceEvent): Reached {
    const { commit, wasRight, isDirty } = this.commits.outdatingOf(source);
    if (commit)
      return {
        stages: [],
        source,
        commit,
        fit: wasRight ? "exact" : "outdated",
        fresh: () => this.commits.freshReply(source),
      };
    const isForeign = source.request?.op === "read" && !this.trace.isAbout(source.request);
    return { stages: [], source, fit: isDirty ? "unsaved" : isForeign ? "foreign" : "current" };
  }

  /** The value that a write was given, or worked out. */
  private ofWrite(start: TraceEvent): Provenance[] {
    const { commits, value } = this;
    const { request } = start;
    if (!request || request.op === "read") return [];
    if (!("name" in request) && !this.trace.isAbout(request))
      return "value" in request && request.value === value ? [{ stages: [], fit: "foreign" }] : [];
    const madeIt =
      ("value" in request && request.value === value) ||
      commits.versions.some(({ commit, answer }) => commit && haveOneOwner(commit, start) && matches(value, answer));
    if (madeIt) return [this.ofUnknown()];
    return [{ stages: [], fit: commits.wasRight ? "current" : "unsaved" }];
  }

  /** A value that no query returned. Only the history of right answers can tell when it became outdated. */
  private ofUnknown(otherwise: Fit = "unsaved"): Provenance {
    const commit = this.commits.outdating;
    return { stages: [], commit, fit: commit ? "exact" : otherwise };
  }
}
