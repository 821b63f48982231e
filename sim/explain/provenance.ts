/**
 * Follows a wrong answer back to where it came from. A process can only answer with, or store, what has reached it:
 * the replies to the same request, what it remembers from other requests, or a write's own value. A hit leads on to the
 * command that stored its entry. Of all those paths, this picks the one whose origin best accounts for the answer.
 */
import { differenceOf, matches } from "../checks/answers.ts";
import { cached } from "../intern.ts";
import type { Request } from "../messages.ts";
import { targetOf } from "../scenario.ts";
import type { Answer } from "../violation.ts";
import type { Commits } from "./commits.ts";
import { haveOneOwner, isOfRead, type Trace, type TraceEvent } from "./trace.ts";
import { entryAt, firstTouch, type Link, storesBehind, trailsOf } from "./trail.ts";

/** A place in which the value lay on its way. `use` took it from there: a hit, or the fill or answer that it went into. */
export type Stage =
  | { holder: "cache"; use: TraceEvent; trail: Link[]; fill?: TraceEvent }
  /** `arrival` is the reply, or the start of the write, that brought it into the process. */
  | { holder: "memory"; use: TraceEvent; arrival: TraceEvent };

/**
 * How an origin accounts for the answer, from worst to best. It is still `current`, or was never committed (`unsaved`),
 * or belongs to another read (`foreign`). A commit has `outdated` it, and if the answer was right until then, it is `exact`.
 */
const FITS = ["current", "unsaved", "foreign", "outdated", "exact"] as const;
export type Fit = (typeof FITS)[number];

export interface Provenance {
  /** The one nearest to the answer comes first. */
  stages: Stage[];
  /** The query at the far end. Without one, the value is a write's own, a message's, or was there from the start. */
  source?: TraceEvent;
  fit: Fit;
  commit?: TraceEvent;
}

export function provenanceOf(
  trace: Trace,
  commits: Commits,
  victim: TraceEvent,
  value: Answer,
): Provenance | undefined {
  return new Flow(trace, commits, victim, value).into(victim);
}

const through = (stage: Stage, rest: Provenance): Provenance => ({ ...rest, stages: [stage, ...rest.stages] });

/** The first of those with the highest rank. */
function best(candidates: Provenance[], rankOf: (it: Provenance) => number[]): Provenance | undefined {
  const ranked = candidates.map((it) => ({ it, rank: rankOf(it) }));
  return ranked.toSorted((a, b) => b.rank.map((n, at) => n - a.rank[at]).find((n) => n !== 0) ?? 0)[0]?.it;
}

class Flow {
  private readonly ofReplies = new Map<TraceEvent, Provenance[]>();
  private readonly ofFills = new Map<TraceEvent, Provenance | undefined>();
  /** The part of the answer that is wrong, as an entry would hold it if it is plain text. */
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
  into(output: TraceEvent): Provenance | undefined {
    const sent = output.sent ?? output;
    const inputs = this.trace.events
      .slice(0, sent.index + 1)
      .filter(({ kind, process }) => process === output.process && (kind === "reply" || kind === "start"))
      .toReversed();
    const candidates = inputs.flatMap((input) => {
      const found = input.kind === "reply" ? this.behindReply(input) : this.ofWrite(input);
      if (haveOneOwner(input, output)) return found.filter((it) => !this.isMerelyOverlapped(it, output));
      return found.map((it) => through({ holder: "memory", use: output, arrival: input }, it));
    });
    if (output !== this.victim && !output.request && !isOfRead(output)) candidates.push(this.ofUnknown());
    return best(candidates, (it) => this.rankOf(it, output));
  }

  /** A read may return what a later commit outdates, and a write may patch the row that it has read. */
  private isMerelyOverlapped({ stages, source, commit, fit }: Provenance, output: TraceEvent): boolean {
    if (stages.length > 0 || !source || !commit) return false;
    if (output === this.victim)
      return source.index < commit.index && !matches(this.value, this.trace.answer(source.record.before));
    return fit === "outdated" && haveOneOwner(commit, output);
  }

  private rankOf(candidate: Provenance, output: TraceEvent): number[] {
    const { stages, source, fit } = candidate;
    const [stage] = stages;
    const isOld = fit === "outdated" || fit === "exact";
    const shows = stage?.holder === "cache" && stage.trail[0].entry.value.includes(this.wrongText);
    const details = [FITS.indexOf(fit), Number(shows), Number(source !== undefined)];
    if (stage?.holder === "memory") {
      const isOfSameRead = this.isAbout(stage.arrival.request) && isOfRead(stage.arrival);
      // An overlapping write that has a value of its own does not need to have remembered one.
      const tier = fit === "exact" && isOfRead(output) ? 4 : isOld || fit === "foreign" ? 2 : 0;
      return [tier, FITS.indexOf(fit), Number(isOfSameRead), Number(source !== undefined)];
    }
    if (fit === "current") return [1, ...details];
    // An entry that a write or another read stored may be a mere generation or lock, beside a value from memory.
    const isDoubtful = stage !== undefined && !shows && !(isOld && source);
    return [isDoubtful || fit === "unsaved" ? 3 : 5, ...details];
  }

  private behindReply(reply: TraceEvent): Provenance[] {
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

  private behindHit(use: TraceEvent, trail: Link[]): Provenance[] {
    const { trace } = this;
    const root = trail[trail.length - 1];
    const stores = storesBehind(trace, root);
    if (stores.length === 0) return [through({ holder: "cache", use, trail }, this.ofUnknown("current"))];
    return stores.map((store) => {
      const filler = store.effect ?? store;
      const rest = cached(this.ofFills, filler, () => this.into(filler)) ?? { stages: [], fit: "current" };
      return through({ holder: "cache", use, trail, fill: firstTouch(store, root.entry.key, trace.events) }, rest);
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

  private ofQuery(source: TraceEvent): Provenance {
    const { commit, wasRight, isDirty } = this.commits.outdatingOf(source);
    if (commit) return { stages: [], source, commit, fit: wasRight ? "exact" : "outdated" };
    const isForeign = source.request?.op === "read" && !this.isAbout(source.request);
    return { stages: [], source, fit: isDirty ? "unsaved" : isForeign ? "foreign" : "current" };
  }

  /** The value that a write was given, or worked out. */
  private ofWrite(start: TraceEvent): Provenance[] {
    const { commits, value } = this;
    const { request } = start;
    if (!request || request.op === "read") return [];
    if (!("name" in request) && !this.isAbout(request))
      return "value" in request && request.value === value ? [{ stages: [], fit: "foreign" }] : [];
    const madeIt =
      ("value" in request && request.value === value) ||
      commits.versions.some(({ commit, answer }) => commit && haveOneOwner(commit, start) && matches(value, answer));
    if (madeIt) return [this.ofUnknown()];
    return [{ stages: [], fit: commits.wasRight ? "current" : "unsaved" }];
  }

  /** Something that no query gave, and that only the right answers can date. */
  private ofUnknown(otherwise: Fit = "unsaved"): Provenance {
    const commit = this.commits.outdating;
    return { stages: [], commit, fit: commit ? "exact" : otherwise };
  }

  private isAbout(request: Request | undefined): boolean {
    const { read } = this.trace;
    return request !== undefined && read !== undefined && targetOf(request) === targetOf(read);
  }
}
