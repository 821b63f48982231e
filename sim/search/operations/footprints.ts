import { cached } from "../../intern.ts";
import type { Request } from "../../messages.ts";
import type { Model } from "../../model/model.ts";
import { isRead, requestText } from "../../scenario.ts";
import { callOf } from "../../slots.ts";
import { BROKER } from "../../world/layout.ts";

/** The keys and tables that an operation has touched, and whether it has tried to change each. */
type Footprint = Map<string, boolean>;

/** What each operation touches. A footprint grows whenever a search comes to a new branch. */
export class Footprints {
  /** Counts up whenever one grows. */
  version = 0;
  /** Whether any operation has read a replica. */
  usesReplica = false;
  private readonly all = new Map<string, Footprint>();

  /** Takes in every command that a model's processes have sent. A worker's count for each write of the scenario. */
  learn({ world, scenario }: Model): void {
    const writes = scenario.clients.flat().filter((request) => !isRead(request));
    this.usesReplica ||= world.dependencies.replica !== undefined;
    for (const move of world.processMoves.flatMap((it) => it?.moves ?? [])) {
      if (move.kind !== "execute" || move.store === BROKER) continue;
      const graph = world.graphs[move.store];
      const call = callOf(move.process.slot, move.op.owner);
      const isBackground = move.op.owner < 0 && (move.op.echo > 0 || move.process.slot.role === "worker");
      // After replies to several requests have come in one chunk, a callback's command may be put down to the wrong one.
      const beside = call && !scenario.turns ? move.process.slot.clients.filter((it) => !it.includes(call)).flat() : [];
      for (const [key, changes] of graph.touched.get(move.input) ?? []) {
        const name = `${graph.name} ${key}`;
        if (beside.some(({ request }) => this.has(request, name, changes))) continue;
        for (const request of call ? [call.request] : isBackground ? writes : []) this.add(request, name, changes);
      }
    }
  }

  /** A write has changed a read's right answer. A read that is served from memory may show no other link with it. */
  link(read: Request, write: Request): void {
    this.add(read, `answer ${requestText(read)}`, false);
    this.add(write, `answer ${requestText(read)}`, true);
  }

  /** Whether the first changes something that the second touches. */
  feeds(first: Request, second: Request): boolean {
    const other = this.of(second);
    for (const [name, changes] of this.of(first)) if (changes && other.has(name)) return true;
    return false;
  }

  /** The names of the reads that change, or renew, something that another of the judged reads touches. */
  renewers(judged: Request[], all: Request[]): string[] | undefined {
    const found = all.filter((it) =>
      judged.some((read) => requestText(it) !== requestText(read) && this.feeds(it, read)),
    );
    return found.length > 0 ? found.map(requestText) : undefined;
  }

  /** Whether one of the two changes something that the other touches. */
  conflict(a: Request, b: Request): boolean {
    return this.feeds(a, b) || this.feeds(b, a);
  }

  private has(request: Request, name: string, changes: boolean): boolean {
    const known = this.of(request).get(name);
    return known === true || known === changes;
  }

  private add(request: Request, name: string, changes: boolean): void {
    if (this.has(request, name, changes)) return;
    this.of(request).set(name, changes);
    this.version++;
  }

  private of(request: Request): Footprint {
    return cached(this.all, `${request.op} ${requestText(request)}`, () => new Map());
  }
}
