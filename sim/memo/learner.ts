import { LabError } from "../errors.ts";
import { cached, textOf } from "../intern.ts";
import { startProcess } from "../process/live.ts";
import type { AppProcess, ProcessOptions, Program, Reaction } from "../process/types.ts";
import type { Params } from "../strategy.ts";
import { History, type Identity, type Stimulus } from "./history.ts";
import { recall, record, type Recordings } from "./recordings.ts";

/**
 * Keeps a tree of histories for each process, and runs the real code once for each new edge. An async function
 * cannot be copied, so reaching an edge means replaying that one process from its boot, and every replay must repeat
 * what was recorded.
 */
export class Learner {
  private readonly roots = new Map<string, History>();
  /** How many processes may be live at once. With one, none can see another's unfinished work in a module. */
  mostLive = 1;
  /** By the history that each is at, with the one that ran last at the end. */
  private readonly live = new Map<History, AppProcess>();

  constructor(
    private readonly program: Program,
    private readonly params: Params,
    private readonly watch: ProcessOptions["watch"],
    /** Without them, each process runs for itself. */
    private readonly recordings?: Recordings,
  ) {}

  root(identity: Identity): History {
    return cached(this.roots, JSON.stringify(identity), () => {
      const root = new History(identity);
      root.place = this.recordings?.placeOfRoot(root);
      return root;
    });
  }

  known(parent: History, stimulus: Stimulus, nowMs: number): History | undefined {
    const child = parent.children.get(textOf(stimulus));
    return child instanceof Map ? child.get(nowMs) : child;
  }

  /** Needs `synchronously`, as it may run the real code. */
  next(parent: History, stimulus: Stimulus, nowMs: number): History {
    const known = this.known(parent, stimulus, nowMs);
    if (known) return known;
    const child = this.recalled(parent, stimulus, nowMs) ?? this.run(parent, stimulus, nowMs);
    const key = textOf(stimulus);
    const byTime = parent.children.get(key) as Map<number, History> | undefined;
    parent.children.set(key, byTime || child.reaction?.readClock ? (byTime ?? new Map()).set(nowMs, child) : child);
    return child;
  }

  /** New worlds start new trees. Whoever still holds a history can go on using it. */
  forget(): void {
    this.roots.clear();
    this.recordings?.clear();
  }

  async close(): Promise<void> {
    const processes = [...this.live.values()];
    this.live.clear();
    for (const process of processes) await process.dispose();
  }

  private recalled(parent: History, stimulus: Stimulus, nowMs: number): History | undefined {
    const found = parent.place && recall(parent.place, stimulus, nowMs);
    if (!found) return undefined;
    const child = new History(parent.identity, parent, stimulus, nowMs, found[0]);
    child.place = found[1];
    return child;
  }

  private run(parent: History, stimulus: Stimulus, nowMs: number): History {
    const process = this.bringTo(parent);
    let child: History;
    try {
      const reaction = process.react(parent.toInput(stimulus), nowMs);
      child = new History(parent.identity, parent, stimulus, nowMs, reaction);
      child.place = parent.place && record(parent.place, stimulus, nowMs, reaction);
    } catch (error) {
      if (!(error instanceof LabError)) throw error;
      child = new History(parent.identity, parent, stimulus, nowMs, undefined, error);
    }
    this.live.set(child, process);
    return child;
  }

  /** Takes the live process that is nearest to a history, or else a new one, and replays the rest of the way. */
  private bringTo(target: History): AppProcess {
    const { live } = this;
    const rest: History[] = [];
    let at = target;
    for (; at.parent && !live.has(at); at = at.parent) rest.push(at);
    const process = live.get(at) ?? this.start(target.identity);
    live.set(at, process);
    for (const node of rest.reverse()) {
      const { parent, stimulus } = node.edge;
      const reaction = process.react(parent.toInput(stimulus), node.nowMs);
      if (!isSame(reaction.outputs, node.reaction?.outputs)) throw divergence(node, reaction);
    }
    live.delete(at);
    return process;
  }

  private start(identity: Identity): AppProcess {
    for (const [at, process] of this.live) {
      if (this.live.size < this.mostLive) break;
      this.live.delete(at);
      process.end();
    }
    return startProcess(this.program, { ...identity, params: this.params, watch: this.watch });
  }
}

/** Equality of JSON data. It runs for every step of every replay, where `util.isDeepStrictEqual` is several times slower. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return false;
  if (Array.isArray(a)) {
    if (!Array.isArray(b) || a.length !== b.length) return false;
    for (let index = 0; index < a.length; index++) if (!isSame(a[index], b[index])) return false;
    return true;
  }
  let surplus = 0;
  for (const key in a) {
    if (!isSame(a[key as never], b[key as never])) return false;
    surplus++;
  }
  for (const _ in b) surplus--;
  return surplus === 0;
}

/** Marks an error that a traced replay can add the user's line to. */
export class Divergence extends LabError {
  constructor(
    readonly at: History,
    readonly detail: string,
    site = "",
  ) {
    super(
      `The strategy did two different things when given the same inputs${site}:\n${detail}\n` +
        "Likely causes: state in a module or a global that outlives `create` (move it inside, or pass the strategy " +
        "as a file path so that each process gets its own); a clock or random function captured before the lab " +
        "was loaded; or a value from outside, such as a file or process.pid.",
    );
  }
}

export function divergence(recorded: History, now: Pick<Reaction, "outputs"> = { outputs: [] }): Divergence {
  const before = recorded.reaction?.outputs ?? [];
  let index = 0;
  while (index < before.length && JSON.stringify(before[index]) === JSON.stringify(now.outputs[index])) index++;
  const show = (output: unknown): string => (JSON.stringify(output) ?? "nothing").slice(0, 200);
  return new Divergence(recorded, `  first ${show(before[index])}\n  then  ${show(now.outputs[index])}`);
}
