/** Wraps the built-in functions and statements whose answer depends on the session, or on more than the rows. */
import type { Native } from "./native.ts";
import type { AdvisoryCall, CallObserver } from "./observer.ts";

/** Offsets in FunctionCallInfoBaseData, in bytes. */
const CALL = { isNull: 16, count: 18, args: 24, argSize: 16, argIsNull: 8 };
/** Offsets in PlannedStmt and NotifyStmt. */
const UTILITY_STATEMENT = 100;
const NOTIFY = { channel: 4, payload: 8 };
const TOP_LEVEL = 0;
const SUBTRANSACTION_EVENTS = ["start", "commit", "abort"] as const;

const CLOCK = /^(now|(transaction|statement|clock)_timestamp|timeofday)$/;
const RANDOM = /^(random|random_normal|array_shuffle|array_sample)$/;
const ADVISORY = /^pg_(try_)?advisory_(xact_)?(un)?lock(_shared|_all)?$/;
const REFUSED =
  /^(currval|lastval|uuidv7|setseed|pg_sleep|pg_(cancel|terminate)_backend|txid_.*|pg_current_(xact_id.*|snapshot|wal_.*)|pg_last_(wal|xact)_.*|pg_export_snapshot|pg_listening_channels|pg_lock_status|pg_blocking_pids|pg_logical_.*|lo_.*|lo(read|write))$/;
const SINGLE = /^(nextval|setval|pg_notify|set_config|current_setting|pg_is_in_recovery)$/;

/** A POSIX pattern for the names of all the functions that `hookCalls` needs. */
export const HOOKED = [CLOCK, RANDOM, ADVISORY, REFUSED, SINGLE].map(({ source }) => source).join("|");

export interface CallHookState {
  observer?: CallObserver;
  /** `random()` is about to be called. */
  drawing(): void;
}

export function hookCalls(native: Native, state: CallHookState, builtins: [name: string, oid: number][]): void {
  const datum = (call: number, at: number): bigint =>
    native.memory.getBigInt64(call + CALL.args + at * CALL.argSize, true);
  const isNull = (call: number, at: number): boolean =>
    native.memory.getUint8(call + CALL.args + at * CALL.argSize + CALL.argIsNull) !== 0;
  const count = (call: number): number => native.memory.getInt16(call + CALL.count, true);
  const textOf = (value: bigint): string => native.text(native.call("text_to_cstring", Number(value)));
  const text = (call: number, at: number): string => (isNull(call, at) ? "" : textOf(datum(call, at)));

  function advisory(observer: CallObserver, name: string, call: number): boolean {
    if (name.endsWith("_all")) return observer.unlockAdvisory();
    const key = count(call) === 1 ? [datum(call, 0)] : [0, 1].map((at) => BigInt.asIntN(32, datum(call, at)));
    const request: AdvisoryCall = {
      key: key.join(),
      shared: name.endsWith("_shared"),
      scope: name.includes("_xact_") ? "transaction" : "session",
      wait: !name.includes("_try_"),
    };
    return name.includes("unlock") ? observer.unlockAdvisory(request) : observer.lockAdvisory(request);
  }

  function answer(observer: CallObserver, name: string, call: number, original: (call: number) => bigint): bigint {
    if (REFUSED.test(name)) observer.refuse(`The function ${name}()`);
    if (ADVISORY.test(name)) return BigInt(advisory(observer, name, call));
    if (name === "pg_is_in_recovery") return BigInt(observer.onReplica);
    if (CLOCK.test(name)) observer.readClock();
    if (name === "nextval" || name === "setval") observer.usedSequence();
    // PostgreSQL never forgets the name of a custom setting, so PGlite knows those of every simulated connection.
    if (name === "current_setting" && text(call, 0).includes(".") && !observer.isSet(text(call, 0).toLowerCase())) {
      if (count(call) === 1 || !datum(call, 1)) {
        native.raise("42704", `unrecognized configuration parameter "${text(call, 0)}"`);
      }
      native.memory.setUint8(call + CALL.isNull, 1);
      return 0n;
    }
    const result = original(call);
    if (name === "pg_notify") observer.notify(text(call, 0), text(call, 1));
    if (name === "set_config") {
      observer.set(text(call, 0).toLowerCase(), textOf(result), !isNull(call, 2) && datum(call, 2) !== 0n);
    }
    return result;
  }

  for (const [pointer, name] of new Map(builtins.map(([name, oid]) => [native.builtin(oid), name]))) {
    native.wrap<bigint>(pointer, "j", 1, (original) => (call) => {
      if (RANDOM.test(name)) state.drawing();
      return state.observer ? answer(state.observer, name, call, original) : original(call);
    });
  }

  const planner = native.pointer("i", 5, (...args) => {
    const plan = native.call("standard_planner", ...args);
    state.observer?.planned(native.text(native.call("nodeToString", plan)));
    return plan;
  });
  native.setWord(native.global("planner_hook"), planner);

  const utility = native.pointer("v", 8, (...args) => {
    const [planned, , , context] = args;
    const { observer } = state;
    if (observer) {
      const statement = native.word(planned + UTILITY_STATEMENT);
      const tag = native.text(native.call("GetCommandTagName", native.call("CreateCommandTag", statement)));
      const field = (offset: number): string => native.text(native.word(statement + offset));
      if (tag === "NOTIFY") observer.notify(field(NOTIFY.channel), field(NOTIFY.payload));
      else if (context !== TOP_LEVEL) observer.utility(tag);
    }
    native.call("standard_ProcessUtility", ...args);
  });
  native.setWord(native.global("ProcessUtility_hook"), utility);

  const subtransaction = native.pointer("v", 4, (event) => {
    if (event < SUBTRANSACTION_EVENTS.length) state.observer?.subtransaction(SUBTRANSACTION_EVENTS[event]);
  });
  native.call("RegisterSubXactCallback", subtransaction, 0);
}
