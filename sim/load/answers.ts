import { type Data, Oracle } from "../checks/oracle.ts";
import type { Memo } from "../memo/memo.ts";
import type { Request } from "../messages.ts";
import type { Scenario } from "../scenario.ts";
import type { Answer } from "../violation.ts";
import type { Stores } from "./stores.ts";

/** The oracle remembers every state that it is asked about, so after this many it is replaced. */
const STATES_PER_ORACLE = 256;

/** What right answers depend on at one moment: the committed rows, and the cache if some of its keys are data. */
export interface Moment {
  rows: string;
  cache: string | undefined;
}

/** The search's right answers, for stores that are live. Its methods need `synchronously`. */
export class Answers {
  readonly #memo: Memo;
  readonly #scenario: Scenario;
  readonly #stores: Stores;
  readonly #data = new Map<Moment, Data>();
  #oracle: Oracle;
  #now: Moment | undefined;

  constructor(memo: Memo, scenario: Scenario, stores: Stores) {
    this.#memo = memo;
    this.#scenario = scenario;
    this.#stores = stores;
    this.#oracle = Oracle.for(memo, scenario);
  }

  get now(): Moment {
    const { database, cache } = this.#stores;
    const keepsData = this.#memo.program.strategy.dataKeys !== undefined;
    return (this.#now ??= { rows: database.committed(0), cache: keepsData ? cache.snapshot() : undefined });
  }

  /** The data is no longer what it was. */
  changed(): void {
    this.#now = undefined;
    if (this.#data.size < STATES_PER_ORACLE) return;
    const { varying } = this.#oracle;
    this.#data.clear();
    this.#memo.forget();
    this.#oracle = Oracle.for(this.#memo, this.#scenario);
    for (const [read, fields] of varying) this.#oracle.varying.set(read, fields);
  }

  to(read: Request): Answer {
    const queried = Oracle.byQuery(this.#memo.program, read, this.#stores.database);
    return queried === undefined ? this.#oracle.answer(read, this.#dataAt(this.now)) : queried;
  }

  /** Whether a read that overlapped those moments, and ended at that time, could give the value with no cache at all. */
  excuses(read: Request, moments: Moment[], value: Answer, nowMs: number): boolean {
    const states = moments.map((moment) => this.#dataAt(moment));
    if (states.length > 1 && this.#oracle.canMix(read, states, value) !== false) return true;
    return this.#oracle.isRightAt(read, states[states.length - 1], value, nowMs);
  }

  #dataAt(moment: Moment): Data {
    let data = this.#data.get(moment);
    if (!data) {
      const { cache } = this.#memo.storesFor(this.#scenario);
      const state = moment.cache === undefined ? cache.states[0] : cache.adopt(moment.cache, []);
      this.#data.set(moment, (data = this.#oracle.dataAfter(moment.rows, state)));
    }
    return data;
  }
}
