/** Runs single requests with nothing else going on: to see that a strategy works at all, what it touches and what it costs. */
import { present } from "../assert.ts";
import { Oracle } from "../checks/oracle.ts";
import { keysIn, touchesIn } from "../checks/touches.ts";
import { LabError } from "../errors.ts";
import { commandText, valueText } from "../explain/phrases.ts";
import type { History } from "../memo/history.ts";
import { isFromStartUp, usesReplica } from "../memo/op.ts";
import { isErrorReply, type RedisValue, type Request } from "../messages.ts";
import { Model, type System } from "../model/model.ts";
import { play } from "../model/schedule.ts";
import { synchronously } from "../process/turn.ts";
import { isDataKey } from "../redis/data-keys.ts";
import { wouldStore } from "../redis/server.ts";
import type { Cost } from "../result.ts";
import { requestText, type Scenario, takingTurns } from "../scenario.ts";
import type { Answer } from "../violation.ts";
import { CACHE, DATABASE } from "../world/layout.ts";
import { provesStateless } from "../reduce/independence.ts";
import { failsAlone, startState } from "../world/staging.ts";
import type { MoveRecord } from "../world/step.ts";
import { seesConnecting } from "./connecting.ts";

const MOST_ROWS = 64;
const BASE: Scenario = { name: "alone", clients: [], keys: 1, replicas: 0, faults: {} };

export interface Alone {
  offers: NonNullable<History["ready"]>;
  /** Of the first read and the first write. */
  costs: { hit: Cost; miss: Cost; write: Cost };
  writesShow: boolean;
  stateless: boolean;
  connectsLate: boolean;
  /** The reads that were never served from a cache, and the writes that changed nothing. */
  uncached: string[];
  unchanged: string[];
  /** Whether the strategy's own schema has no row with that id. Absent for the default table, or if it lacks row 1. */
  lacksRow?: (id: number) => boolean;
}

/** What the last of some requests did, each made by the process with that number once the one before had finished. */
interface Solo {
  returned: Answer;
  records: MoveRecord[];
  /** Whether they kept no session and set no timer, either of which could outlive a read. */
  leavesNothing: boolean;
  /** The right answer to a read afterwards. */
  answer: (read: Request) => Answer;
}

function solo(system: System, ...sequence: [client: number, request: Request][]): Solo {
  const scenario = takingTurns(
    BASE,
    sequence.map(([client, request]) => ({ client, request })),
  );
  const model = new Model({ ...system, invariants: {} }, scenario);
  const { records: all, state } = play(model, { start: "cold", schedule: [] }, "", true);
  const records = all.slice(all.findLastIndex(({ move }) => move.kind === "start"));
  const endings = all.flatMap(({ reactions }) => reactions.flatMap((it) => it.endings));
  const failed = endings.findIndex((it) => it.kind !== "end");
  const what = requestText(sequence[Math.min(failed < 0 ? endings.length : failed, sequence.length - 1)][1]);
  const ending = endings[failed < 0 ? sequence.length - 1 : failed];
  if (!ending) throw failsAlone(`${what} never ended`);
  if (ending.kind !== "end")
    throw failsAlone(`${what} ${ending.kind === "threw" ? "threw" : "left unhandled"} ${ending.error}`);
  const { world, monitor } = model;
  const answer = (read: Request): Answer =>
    monitor.oracle.answer(read, monitor.oracle.dataIn(world.store(state, DATABASE), world.store(state, CACHE)));
  const setsTimer = all.some(({ reactions }) =>
    reactions.some(({ added }) => added.some((op) => op.kind === "timer" && !op.connecting)),
  );
  return { returned: ending.value, records, leavesNothing: !world.dependencies.session && !setsTimer, answer };
}

/** Starts one process, to see what the strategy offers. Needs `synchronously`. */
export function offersOf(system: System): Alone["offers"] {
  const { world } = new Model(
    { ...system, clocked: true },
    { ...BASE, clients: [[]], reads: [], processes: 1, turns: [] },
  );
  return present(world.process(startState(world, "cold").state, 0).history.ready, "a process that is ready");
}

export function runAlone(system: System): Promise<Alone> {
  return synchronously(() => {
    const stateless = provesStateless(system.memo);
    const offers = offersOf(system);
    const { names, ops } = offers;
    const reads: Request[] =
      names?.reads.map((name) => ({ op: "read", name })) ?? (ops.includes("read") ? [{ op: "read", id: 1 }] : []);
    const writes: Request[] =
      names?.writes.map((name) => ({ op: "write", name, n: 1 })) ??
      (ops.includes("write") ? [{ op: "write", id: 1, value: "v1" }] : []);
    const misses = reads.map((read) => solo(system, [0, read]));
    const repeats = reads.map((read) => solo(system, [0, read], [0, read]));
    const changes = writes.map((write) => solo(system, [0, write]));
    const [[read], [write]] = [reads, writes];
    const hit = read && !names ? solo(system, [1, read], [0, read]) : repeats[0];
    const warmWrite = read && write && !names ? solo(system, [1, read], [0, write]) : changes[0];
    refuseIfNothingIsStored([...misses, ...changes].flatMap(({ records }) => records));
    refuseCachedDataKeys(system, reads, misses, [...repeats, ...changes]);
    const judgesValues = system.memo.settings.checks.some((check) => check !== "completes");
    const writesShow =
      !names && read !== undefined && judgesValues && checkRow(system, read, write, [misses[0], hit, warmWrite]);
    const queries = ({ records }: Solo): number => costOf(records).database;
    const isCached = (at: number): boolean => queries(repeats[at]) < queries(misses[at]) || queries(misses[at]) === 0;
    return {
      offers,
      costs: { hit: costOf(hit?.records), miss: costOf(misses[0]?.records), write: costOf(warmWrite?.records) },
      writesShow,
      stateless: stateless && [...misses, ...repeats].every(({ leavesNothing }) => leavesNothing),
      connectsLate: !stateless && seesConnecting(system, [...reads, ...writes]),
      lacksRow: !names && read && judgesValues ? rowFinder(system, misses[0]) : undefined,
      uncached: reads.filter((_, at) => !isCached(at)).map(requestText),
      unchanged: writes.filter((_, at) => !changesData(system, changes[at].records)).map(requestText),
    };
  });
}

/** Refuses `read(id)` and `write(id, value)` that are not about the row. Gives whether the value written shows in it. */
function checkRow(system: System, read: Request, write: Request | undefined, [miss, hit, written]: Solo[]): boolean {
  const before = miss.answer(read);
  for (const [start, { returned }] of Oracle.runsCode(system.memo.program, read)
    ? []
    : Object.entries({ cold: miss, warm: hit })) {
    if (returned === before) continue;
    throw failsAlone(
      `read(1) returned ${valueText(returned)} from a ${start} cache, but the row's value is ${valueText(before)}`,
    );
  }
  if (!write || !("value" in write)) return false;
  const after = written.answer(read);
  const committed = commits(written.records);
  // A write to another column, or to a row that is missing, would pass whatever the cache did.
  if (
    after === before &&
    (committed || after === null) &&
    solo(system, [1, read], [0, write], [0, read]).returned === before
  ) {
    throw failsAlone(
      `after write(1, v1) and the settle time, the row's value is still ${valueText(before)}, so nothing could ` +
        "go stale. The row must exist, and write() must change the column that truth selects",
    );
  }
  return after === write.value || after === before;
}

function rowFinder({ memo: { program } }: System, { answer }: Solo): Alone["lacksRow"] {
  const lacks = (id: number): boolean => answer({ op: "read", id }) === null;
  if ((program.schema === undefined && !program.strategy.setup) || lacks(1)) return undefined;
  if (!Oracle.runsCode(program, { op: "read", id: 1 })) return lacks;
  // The caller cannot run the strategy's code, so the rows that a scenario can name are read now.
  const lacked = Array.from({ length: MOST_ROWS }, (_, index) => lacks(index + 1));
  return (id) => lacked[id - 1] ?? true;
}

const commits = (records: MoveRecord[]): boolean =>
  records.some(({ stores }) => stores.some(({ step }) => step.effects.some(({ kind }) => kind === "commit")));

function changesData({ memo }: System, records: MoveRecord[]): boolean {
  const changesCache = records.some(({ before, after }) => before[CACHE] !== after[CACHE]);
  return commits(records) || (changesCache && memo.program.strategy.dataKeys !== undefined);
}

/** A cache that takes nothing cannot go stale, so a pass would say nothing of the cache that was meant. */
function refuseIfNothingIsStored(records: MoveRecord[]): void {
  const attempts = records.flatMap(({ move, stores }) => {
    const reply = stores[0]?.step.effects.find((effect) => effect.kind === "reply")?.reply;
    if (move.kind !== "execute" || move.op.command.store !== "cache") return [];
    const { calls } = move.op.command;
    const values: RedisValue[] = reply && "values" in reply ? reply.values : [];
    const [executed] = values.slice(-1);
    // Inside MULTI a call is only queued, and has its outcome in the reply to EXEC.
    const outcomes = calls[0][0] === "multi" && Array.isArray(executed) ? [null, ...executed] : values;
    return calls.flatMap((call, at) => (wouldStore(call) ? [{ call, error: errorIn(outcomes[at]) }] : []));
  });
  const tried = attempts.filter(({ error }) => !error?.startsWith("NOSCRIPT"));
  if (tried.length === 0 || tried.some(({ error }) => error === undefined)) return;
  const [{ call, error }] = tried;
  throw new LabError(
    `Redis rejects every command that would store an entry, so nothing is ever cached: ` +
      `${commandText({ store: "cache", calls: [call] })} gets "${error}".`,
  );
}

/** A data key is trusted as the database is, so one that is really a cache entry would never be found stale. */
function refuseCachedDataKeys({ memo }: System, reads: Request[], misses: Solo[], others: Solo[]): void {
  const { strategy } = memo.program;
  const stored = new Set(others.flatMap(({ records }) => keysIn(records, "store")));
  misses.forEach(({ records }, at) => {
    const query = records.findIndex((record) => touchesIn([record], DATABASE).length > 0);
    if (query < 0) return;
    const [missed, filled] = [keysIn(records.slice(0, query), "miss"), keysIn(records.slice(query), "store")];
    const key = missed.find((it) => filled.includes(it) && !stored.has(it) && isDataKey(strategy)(it));
    if (key === undefined) return;
    throw new LabError(
      `dataKeys covers ${valueText(key)}, but that is a cache entry: the read ${requestText(reads[at])} fills it from the ` +
        "database, and nothing else stores it. Narrow the pattern.",
    );
  });
}

const errorIn = (value: RedisValue | undefined): string | undefined => (isErrorReply(value) ? value.error : undefined);

function costOf(records: MoveRecord[] = []): Cost {
  const cost = { cache: 0, database: 0, replica: 0, queue: 0, background: 0 };
  let ended = false;
  for (const { identity, added, endings } of records.flatMap(({ reactions }) => reactions)) {
    ended ||= endings.length > 0;
    for (const op of added) {
      if (op.kind !== "command" || (op.command.store === "broker" && op.command.action !== "send")) continue;
      if (isFromStartUp(op)) continue;
      const kind = ended || identity.role === "worker" ? "background" : op.store === "broker" ? "queue" : op.store;
      cost[kind]++;
      if (kind === "database" && usesReplica(op)) cost.replica++;
    }
  }
  return cost;
}
