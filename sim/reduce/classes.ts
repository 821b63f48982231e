/**
 * Histories up to the name of their process and the UUIDs in them. Processes run the same code, and tokens are assumed
 * to be opaque, so one history of a class can be run for all of them. That is what makes the reductions cheap to check.
 */
import { cached, textOf } from "../intern.ts";
import type { History, Stimulus } from "../memo/history.ts";
import type { Learner } from "../memo/learner.ts";
import { isDrawnUuid } from "../process/controls/random.ts";

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g;
const PLACEHOLDER = /\0(\d+|process)\0/g;

export interface HistoryClass {
  /** One of its histories, and that history's names. */
  history: History;
  names: Names;
  parent: HistoryClass | undefined;
  /** The input that leads here and what was done on it, with placeholders for names. */
  stimulus: string;
  behaviour: string;
  /** By stimulus, and by the time as well where that was read. */
  children: Map<string, HistoryClass>;
}

/** What one history calls things: its process, and its tokens in the order in which it met them. */
export class Names {
  constructor(
    private readonly process: string,
    private tokens: readonly string[] = [],
  ) {}

  copy(): Names {
    return new Names(this.process, this.tokens);
  }

  get key(): string {
    return this.tokens.join();
  }

  /** The text with placeholders. A token that is new gets the next number. */
  hide(text: string): string {
    return text.replaceAll(`${this.process}/`, "\0process\0").replace(UUID, (uuid) => {
      if (!isDrawnUuid(uuid) && !this.tokens.includes(uuid)) return uuid;
      if (!this.tokens.includes(uuid)) this.tokens = [...this.tokens, uuid];
      return `\0${this.tokens.indexOf(uuid)}\0`;
    });
  }

  /** The text in these names. A token that the history has not met is made up. */
  show(text: string): string {
    return text.replace(PLACEHOLDER, (_, name: string) => {
      if (name === "process") return `${this.process}/`;
      if (Number(name) === this.tokens.length)
        this.tokens = [...this.tokens, `00000000-0000-4000-8000-${name.padStart(12, "0")}`];
      return this.tokens[Number(name)];
    });
  }
}

export class HistoryClasses {
  /** Set once two histories of a class have differed. Nothing that was concluded from the classes then holds. */
  isRefuted = false;
  readonly all: HistoryClass[] = [];
  private readonly roots = new Map<string, HistoryClass>();
  private readonly known = new Map<History, { of: HistoryClass; names: Names }>();

  /** Unless they are `shared`, each history is a class of its own. */
  constructor(
    private readonly learner: Learner,
    readonly shared: boolean,
  ) {}

  find(history: History): { of: HistoryClass; names: Names } {
    const unknown: History[] = [];
    let node = history;
    for (; node.parent && !this.known.has(node); node = node.parent) unknown.push(node);
    let found = cached(this.known, node, () => this.root(node));
    for (const child of unknown.toReversed()) {
      const names = found.names.copy();
      const stimulus = this.hide(names, textOf(child.edge.stimulus));
      this.known.set(child, (found = { of: this.add(found.of, stimulus, child, names), names }));
    }
    return found;
  }

  /** As `Names.hide`, for whichever kind of classes these are. */
  hide(names: Names, text: string): string {
    return this.shared ? names.hide(text) : text;
  }

  /** The class that an input leads to. It runs real code only if no history of this class has had that input. */
  next(from: HistoryClass, stimulus: string, nowMs: number): HistoryClass {
    const known = from.children.get(stimulus) ?? from.children.get(`${nowMs} ${stimulus}`);
    if (known) return known;
    const names = from.names.copy();
    const child = this.learner.next(from.history, JSON.parse(names.show(stimulus)) as Stimulus, nowMs);
    return this.add(from, stimulus, child, names);
  }

  private root(history: History): { of: HistoryClass; names: Names } {
    const names = new Names(history.identity.name);
    const key = JSON.stringify(this.shared ? { ...history.identity, name: undefined } : history.identity);
    return {
      of: cached(this.roots, key, () => ({
        history,
        names,
        parent: undefined,
        stimulus: "",
        behaviour: "",
        children: new Map(),
      })),
      names,
    };
  }

  private add(parent: HistoryClass, stimulus: string, history: History, names: Names): HistoryClass {
    const behaviour = this.hide(names, history.behaviour);
    const child = cached(
      parent.children,
      history.reaction?.readClock ? `${history.nowMs} ${stimulus}` : stimulus,
      () => {
        this.all.push({ history, names, parent, stimulus, behaviour, children: new Map() });
        return this.all[this.all.length - 1];
      },
    );
    // Each process draws its own random numbers.
    if (child.behaviour !== behaviour || (this.shared && history.reaction?.readRandom)) this.isRefuted = true;
    return child;
  }
}
