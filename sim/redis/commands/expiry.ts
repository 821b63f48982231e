import type { Bytes } from "../../messages.ts";
import { EPOCH_MS } from "../../store.ts";
import { fail } from "../answer.ts";
import { integer } from "../arguments.ts";
import { type Commands, type CommandSpec, type Context, MANY, reads, writes } from "../command.ts";
import { refuseIfOption } from "../options.ts";

/** The ways to state a lifetime, by SET's names for them. */
const UNITS = {
  ex: { unitMs: 1000, absolute: false },
  px: { unitMs: 1, absolute: false },
  exat: { unitMs: 1000, absolute: true },
  pxat: { unitMs: 1, absolute: true },
};

export type Unit = keyof typeof UNITS;

export function isUnit(word: string): word is Unit {
  return Object.hasOwn(UNITS, word);
}

/** How long from now a lifetime ends. Only an absolute one reads the clock. */
function lifetimeMs({ port }: Context, command: string, unit: Unit, text: Bytes, least: number): number {
  const { unitMs, absolute } = UNITS[unit];
  const amount = integer(text);
  const ms = amount * unitMs;
  const overflows = (unitMs > 1 && Math.abs(ms) >= 2 ** 63) || (!absolute && ms + EPOCH_MS >= 2 ** 63);
  if (amount < least || overflows) fail(`ERR invalid expire time in '${command}' command`);
  return absolute ? ms - port.nowMs() : ms;
}

/** The lifetime given to SET and its kin, which take only positive amounts. */
export function positiveLifetimeMs(context: Context, command: string, unit: Unit, text: Bytes): number {
  return lifetimeMs(context, command, unit, text, 1);
}

function conditionsOf(options: Bytes[]): Set<string> {
  const unknown = options.find((option) => !/^(?:nx|xx|gt|lt)$/i.test(option));
  if (unknown !== undefined) {
    refuseIfOption(unknown);
    fail(`ERR Unsupported option ${unknown}`);
  }
  const given = new Set(options.map((option) => option.toLowerCase()));
  if (given.has("nx") && given.size > 1) fail("ERR NX and XX, GT or LT options at the same time are not compatible");
  if (given.has("gt") && given.has("lt")) fail("ERR GT and LT options at the same time are not compatible");
  return given;
}

function expire(command: string, unit: Unit): CommandSpec {
  return writes([2, MANY], (context, [key, amount, ...options]) => {
    const { keyspace } = context;
    const given = conditionsOf(options);
    const ttlMs = lifetimeMs(context, command, unit, amount, -Infinity);
    if (!keyspace.lookUp(key) || given.has(keyspace.expires(key) ? "nx" : "xx")) return 0;
    if (given.has("gt") && ttlMs <= (keyspace.remainingMs(key) ?? Infinity)) return 0;
    if (given.has("lt") && ttlMs >= (keyspace.remainingMs(key) ?? Infinity)) return 0;
    keyspace.expire(key, ttlMs);
    return 1;
  });
}

function timeToLive(unit: Unit): CommandSpec {
  const { unitMs, absolute } = UNITS[unit];
  return reads(1, ({ keyspace, port }, [key]) => {
    if (!keyspace.lookUp(key)) return -2;
    const remainingMs = keyspace.remainingMs(key);
    return remainingMs === undefined ? -1 : Math.round((remainingMs + (absolute ? port.nowMs() : 0)) / unitMs);
  });
}

export const expiry: Commands = {
  expire: expire("expire", "ex"),
  pexpire: expire("pexpire", "px"),
  expireat: expire("expireat", "exat"),
  pexpireat: expire("pexpireat", "pxat"),
  ttl: timeToLive("ex"),
  pttl: timeToLive("px"),
  expiretime: timeToLive("exat"),
  pexpiretime: timeToLive("pxat"),
  persist: writes(1, ({ keyspace }, [key]) => Number(keyspace.lookUp(key) && keyspace.persist(key))),
};
