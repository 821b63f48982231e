import { LabError } from "../errors.ts";
import { cached, textOf } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import type { Graphs, Memo } from "../memo/memo.ts";
import { outlineOf } from "../memo/op.ts";
import type { StoreState, Touch } from "../memo/store-graph.ts";
import type { Request } from "../messages.ts";
import { FIRST_STAGED_REQUEST, type Program } from "../process/types.ts";
import { dataPatternsOf, isDataKey } from "../redis/data-keys.ts";
import type { Swap } from "../reduce/symmetry.ts";
import { isRead, requestText, type Scenario } from "../scenario.ts";
import type { DatabaseStore } from "../store.ts";
import type { Answer, Shape } from "../violation.ts";
import { CACHE, DATABASE, type State } from "../world/layout.ts";
import type { Move } from "../world/move.ts";
import { failsAlone, initialState, mustBoot } from "../world/staging.ts";
import type { MoveRecord } from "../world/step.ts";
import { type Outcome, UndisturbedRun } from "../world/undisturbed.ts";
import { World } from "../world/world.ts";
import { matches, THROWS, withoutVarying } from "./answers.ts";
import { Questions } from "./questions.ts";
import { keysIn, touchesIn } from "./touches.ts";

/** What a right answer depends on: the committed rows, and the cache as `setup` left it but for its data keys. */
export interface Data {
  id: number;
  database: StoreState;
  cache: StoreState;
}

/** Later by enough to change a time in seconds, and by too little to end anything that the data says is under way. */
const SOON_MS = 1001;

const oracles = new WeakMap<Graphs, Oracle>();

const answerOf = (outcome: NonNullable<Outcome>): Answer => (outcome.kind === "end" ? outcome.value : THROWS);

/** The statements that read a table. A driver's handshake is not among them. */
function queriesIn(log: MoveRecord[]): Set<string> {
  const queries = log.flatMap((record) =>
    record.move.kind === "execute" && touchesIn([record], DATABASE).length > 0 ? [outlineOf(record.move.op)] : [],
  );
  return new Set(queries);
}

/**
 * Gives the right answer to a read: what the same read returns in a new process, with nothing cached. Where the
 * strategy has a `truth` query or uses the default table, that query gives it for `read(id)`.
 */
export class Oracle {
  /** By read, the fields that are left out of the comparison because they differ between two uncached reads. */
  readonly varying = new Map<string, Set<string>>();
  readonly questions = new Questions(this);
  private readonly world: World;
  private readonly initial: State;
  private readonly data = new Map<string, Data>();
  private readonly rows = new Map<string, StoreState>();
  private readonly answers = new Map<string, Answer>();
  /** The keys of the answers that have come from a reading of the clock. */
  private readonly timed = new Set<string>();
  private readonly shapes = new Map<string, Shape>();
  /** The reads and answers for which `isDrawn` holds. */
  private readonly drawn = new Set<string>();
  private readonly seeded = new Map<string, string[]>();
  private readonly failures = new Map<string, boolean>();

  /** Needs `synchronously`, as do its methods. */
  static for(memo: Memo, scenario: Scenario): Oracle {
    return cached(oracles, memo.storesFor(scenario), () => new Oracle(memo, scenario));
  }

  private constructor(memo: Memo, { keys, replicas, faults }: Scenario) {
    const scenario = { name: "uncached", clients: [], keys, replicas, faults };
    this.world = new World(memo, scenario, { fuse: false, clocked: true, variation: { entropy: 0 } });
    this.initial = initialState(this.world);
  }

  /** Whether the strategy's own code says what this read should return. */
  static runsCode({ schema, strategy }: Program, read: Request): boolean {
    return "name" in read || (strategy.truth === undefined && (schema !== undefined || strategy.setup !== undefined));
  }

  /** The right answer by what the primary holds, unless it takes the strategy's own code to give it. */
  static byQuery(program: Program, read: Request, database: DatabaseStore): Answer | undefined {
    return "id" in read && !Oracle.runsCode(program, read) ? database.truth(0, read.id) : undefined;
  }

  /** The data that a server holds in these states of the stores. */
  dataIn(database: StoreState, cache: StoreState, server = 0): Data {
    const rows = this.world.stores.database.derive(database, `committed ${server}`, (store) => store.committed(server));
    return this.dataOf(rows, cache);
  }

  /** The same from a snapshot of committed rows. */
  dataAfter(rows: string, cache: StoreState): Data {
    return this.dataOf(
      cached(this.rows, rows, () => this.world.stores.database.adopt(rows, [])),
      cache,
    );
  }

  /** The same data with values swapped. */
  imageOf({ database, cache }: Data, swap: Swap): Data {
    return this.dataAfter(swap(database.snapshot), this.world.stores.cache.adopt(swap(cache.snapshot), []));
  }

  /** `nowMs` is the time of day, which matters only to a read that looks at the clock. */
  answer(read: Request, data: Data, nowMs = 0): Answer {
    const key = `${data.id} ${textOf(read)}`;
    const { stores, memo } = this.world;
    const first = cached(this.answers, key, () => {
      this.questions.note({ kind: "answer", request: read, states: [data] });
      const queried = stores.database.inspect(data.database, (store) => Oracle.byQuery(memo.program, read, store));
      return queried === undefined ? this.readUncached(read, data, 0) : queried;
    });
    if (nowMs === 0 || !this.timed.has(key)) return first;
    return cached(this.answers, `${key} ${nowMs}`, () => this.readUncached(read, data, nowMs));
  }

  /** The types in a right answer. Undefined if a query gave it, which says nothing of types. */
  shapeOf(read: Request, answer: Answer): Shape | undefined {
    return this.shapes.get(`${textOf(read)} ${answer}`);
  }

  /** Whether the read commits something on its way to that right answer, and gives another answer the next time. */
  isDrawn(read: Request, answer: Answer): boolean {
    return this.drawn.has(`${textOf(read)} ${answer}`);
  }

  /** Whether the read is right at that time of day, for one whose answer changes with the time alone. */
  isRightAt(read: Request, data: Data, value: Answer, nowMs: number): boolean {
    return (
      Oracle.runsCode(this.world.memo.program, read) &&
      matches(value, answerOf(this.request(this.start(read, data, "uncached", nowMs), read)))
    );
  }

  /** The run that gives a read its right answer. */
  uncachedRun(read: Request, data: Data): UndisturbedRun {
    const run = this.start(read, data, "uncached");
    this.request(run, read);
    return run;
  }

  /** Whether a request throws even with nothing cached and nothing beside it. */
  throwsAlone(request: Request, data: Data): boolean {
    const key = `${data.id} ${textOf(request)}`;
    return cached(this.failures, key, () => {
      this.questions.note({ kind: "throws", request, states: [data] });
      return this.request(this.start(request, data, "uncached"), request).kind === "threw";
    });
  }

  /**
   * Whether the read can give that value if each of its queries sees any one of these states. Undefined if there are
   * too many ways to try.
   */
  canMix(read: Request, states: Data[], value: Answer): boolean | undefined {
    const caches = new Set(states.map(({ cache }) => cache));
    const isTimed = states.some(({ id }) => this.timed.has(`${id} ${textOf(read)}`));
    const times = isTimed ? [0, SOON_MS, this.world.memo.settings.settleMs] : [0];
    const found = [...caches].flatMap((cache) =>
      times.map((nowMs) => this.canMixFrom(read, states, value, { ...states[0], cache }, nowMs)),
    );
    return found.includes(true) || (found.includes(undefined) ? undefined : false);
  }

  private canMixFrom(read: Request, states: Data[], value: Answer, first: Data, nowMs: number): boolean | undefined {
    const plans: number[][] = [[]];
    for (const plan of plans) {
      if (plans.length > LIMITS.probes.mixes) return undefined;
      const run = this.start(read, first, "uncached", nowMs);
      const made: number[] = [];
      const choose = (move: Move): void => {
        // A transaction that is open has its own snapshot, and its place in the state.
        const isFree = states.some(({ database }) => database.id === run.state[DATABASE]);
        if (move.kind !== "execute" || move.store !== DATABASE || !isFree) return;
        if (made.length >= plan.length)
          for (let other = 1; other < states.length; other++) plans.push([...made, other]);
        made.push(plan[made.length] ?? 0);
        run.state[DATABASE] = states[made[made.length - 1]].database.id;
      };
      const mixed = answerOf(this.request(run, read, 0, choose));
      if (mixed === value || this.differOnlyWhereVarying(read, mixed, value)) return true;
    }
    return false;
  }

  private differOnlyWhereVarying(read: Request, a: Answer, b: Answer): boolean {
    const varying = this.varying.get(requestText(read));
    return varying !== undefined && withoutVarying(a, b).fields.every((field) => varying.has(field));
  }

  private dataOf(database: StoreState, now: StoreState): Data {
    const { stores } = this.world;
    const base = this.world.store(this.initial, CACHE);
    const patterns = dataPatternsOf(this.world.memo.program.strategy);
    const cache = patterns
      ? stores.cache.derive(now, "data", (it) => it.withKeys(base.snapshot, now.snapshot, patterns))
      : base;
    return cached(this.data, `${database.id} ${cache.id}`, () => ({ id: this.data.size, database, cache }));
  }

  private readUncached(read: Request, data: Data, nowMs: number): Answer {
    const run = this.start(read, data, "uncached", nowMs);
    const first = this.request(run, read);
    const reactions = run.log.flatMap((record) => record.reactions.map(({ reaction }) => reaction));
    const readClock = run.log.some(({ readings }) => readings.length > 0);
    if (readClock) this.timed.add(`${data.id} ${textOf(read)}`);
    let answer = answerOf(first);
    // A token that the read draws and then stores, as "get or create" does, is data and has to be compared.
    const left = this.dataIn(this.world.store(run.state, DATABASE), data.cache);
    let stored: Answer | undefined;
    const compare = (other: NonNullable<Outcome>, valuesOnly: boolean): void => {
      if (left !== data && answerOf(other) !== answer)
        stored ??= answerOf(this.request(this.start(read, left, "uncached-2", nowMs + SOON_MS), read));
      const rest = withoutVarying(answer, answerOf(other), valuesOnly, stored);
      if (rest.answer === undefined) {
        throw new LabError(
          `The read ${requestText(read)} gives a wholly different answer each time, even with nothing cached, so there is ` +
            "nothing to compare. Return the part of its answer that comes from the database.",
        );
      }
      for (const field of rest.fields) cached(this.varying, requestText(read), () => new Set()).add(field);
      ({ answer } = rest);
    };
    if (first.kind === "end") {
      // A counter in memory shows only in a second read by the same process, which must be as uncached as the first.
      const queries = queriesIn(run.log);
      for (let number = 1; number <= LIMITS.probes.redraws; number++) {
        const [logged, database] = [run.log.length, this.drawnOn(run, data)];
        [run.state[CACHE], run.state[DATABASE]] = [this.cacheFor(read, data).id, database.id];
        const next = this.request(run, read, number);
        const again = queriesIn(run.log.slice(logged));
        if ([...queries].every((it) => again.has(it))) compare(next, true);
        // Only the database's random numbers can make two answers agree by chance.
        if (database === data.database || !this.world.dependencies.sqlRandom) break;
      }
      if (readClock || reactions.some((it) => it?.readRandom || it?.drewToken))
        compare(this.request(this.start(read, data, "uncached-2", nowMs + SOON_MS), read), false);
      if (stored !== undefined) this.drawn.add(`${textOf(read)} ${answer}`);
      if ("name" in read) this.shapes.set(`${textOf(read)} ${answer}`, first.shape ?? {});
    }
    return answer;
  }

  /** The data's rows, in a database that does not draw again what it has drawn in the run. */
  private drawnOn({ state }: UndisturbedRun, { database }: Data): StoreState {
    const later = this.world.store(state, DATABASE);
    return this.world.stores.database.derive(later, `draws for ${database.id}`, (it) =>
      it.passDraws(database.snapshot),
    );
  }

  private cacheFor(read: Request, { cache }: Data): StoreState {
    const seeded = cached(this.seeded, textOf(read), () => this.seededEntries(read));
    return this.without(cache, seeded);
  }

  /** The keys that `setup` has left, and that the read would store if they were missing. They are cache, and not data. */
  private seededEntries(read: Request): string[] {
    const { world } = this;
    const [cache, database] = [world.store(this.initial, CACHE), world.store(this.initial, DATABASE)];
    const entries: string[] = [];
    if (!world.memo.program.strategy.setup || !isRead(read)) return entries;
    const touched = (removed: string[], access: Touch["access"]): string[] => {
      const run = this.boot(database, this.without(cache, removed), "uncached", 0);
      this.request(run, read);
      return keysIn(run.log, access);
    };
    const candidates = new Set(touched(entries, "hit"));
    for (const key of candidates) {
      if (isDataKey(world.memo.program.strategy)(key) || !touched([...entries, key], "store").includes(key)) continue;
      entries.push(key);
      for (const next of touched(entries, "hit")) candidates.add(next);
    }
    return entries;
  }

  private without(cache: StoreState, keys: string[]): StoreState {
    if (keys.length === 0) return cache;
    const graph = this.world.stores.cache;
    const patterns = keys.map((key) => key.replaceAll(/[\\*?[]/g, "\\$&"));
    return graph.derive(cache, `without ${JSON.stringify(keys)}`, (it) =>
      it.withKeys(cache.snapshot, graph.states[0].snapshot, patterns),
    );
  }

  private start(read: Request, data: Data, name: string, nowMs = 0): UndisturbedRun {
    return this.boot(data.database, this.cacheFor(read, data), name, nowMs);
  }

  private boot(database: StoreState, cache: StoreState, name: string, nowMs: number): UndisturbedRun {
    const { world } = this;
    const run = new UndisturbedRun(world, this.initial.slice());
    [run.state[CACHE], run.state[DATABASE]] = [cache.id, database.id];
    run.stepper.editTime({ op: "enter", phase: "probing" });
    run.stepper.editTime({ op: "wait", untilMs: nowMs });

    mustBoot(run, world.visitor, name);
    return run;
  }

  private request(
    run: UndisturbedRun,
    request: Request,
    number = 0,
    before?: (move: Move) => void,
  ): NonNullable<Outcome> {
    const { visitor, slots } = this.world;
    const started = run.state.slice();
    let outcome = run.request(visitor, FIRST_STAGED_REQUEST + number, request, () => false, before);
    // A worker may fill the cache as it starts, so there is one only for a request that needs it.
    if (!outcome && slots[0].role === "worker") {
      run.state.set(started);
      mustBoot(run, slots[0], slots[0].name);
      outcome = run.request(visitor, FIRST_STAGED_REQUEST + number, request, () => false, before);
    }
    if (!outcome) throw failsAlone(`${requestText(request)} never ended`);
    return outcome;
  }
}
