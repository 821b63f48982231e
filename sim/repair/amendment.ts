/**
 * Applies changes inside one simulated process. This is ordinary application code, run by the process on its own
 * clients, timers and tokens, so a change meets every failure just as an edit of the source would.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import { cached } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import type { Bytes, Request } from "../messages.ts";
import type { Amendment, CacheClient, Issue } from "../process/types.ts";
import { splitName } from "../redis/databases.ts";
import { isRead } from "../scenario.ts";
import * as calls from "./calls.ts";
import { type Change, type Operation, operationOf } from "./change.ts";
import { converted } from "./convert.ts";

/** What a request would keep in local variables. */
interface Locals {
  operation: Operation;
  isRead: boolean;
  /** The token of its lease on each key. */
  leases: Map<Bytes, string>;
}

const locals = new AsyncLocalStorage<Locals>();
const ignore = (): void => {};
const newToken = (): string => process.getBuiltinModule("node:crypto").randomUUID();

/** Keeping track of requests slows every promise, so it is switched off between trials. */
export const stopTracking = (): void => locals.disable();

export class Amended implements Amendment {
  readonly avoidsReplicas: boolean;
  private readonly clients: CacheClient[] = [];
  /** Set while a change sends a command of its own, which no change is applied to. */
  private sending = false;

  constructor(private readonly changes: readonly Change[]) {
    this.avoidsReplicas = changes.some(({ kind }) => kind === "primary");
  }

  adopt(client: CacheClient): void {
    this.clients.push(client);
  }

  serve(request: Request, run: () => Promise<unknown>): Promise<unknown> {
    const operation = operationOf(request);
    let serve = run;
    for (const change of this.changes) {
      const inner = serve;
      if ("write" in change && change.write === operation) serve = () => this.write(change, inner);
      else if (change.kind === "convert" && change.read === operation)
        serve = async () => change.fields.reduce((it, { path, to }) => converted(it, path, to), await inner());
    }
    return locals.run({ operation, isRead: isRead(request), leases: new Map() }, serve);
  }

  intercept(): (call: Bytes[], issue: Issue) => void {
    const request = locals.getStore();
    const changes = this.sending ? [] : this.changes;
    // A lease comes last, since it hides a GET or a SET inside a script.
    const ordered = changes.toSorted((a, b) => Number(a.kind === "lease") - Number(b.kind === "lease"));
    return (given, issue) => {
      const reply = issue(ordered.reduce((call, change) => rewritten(call, change, request), given));
      for (const change of changes) this.follow(given, reply, change, request);
    };
  }

  private async write(change: Extract<Change, { write: Operation }>, run: () => Promise<unknown>): Promise<unknown> {
    const remove = () => this.delete(change.keys).catch(ignore);
    let result: unknown;
    try {
      result = await run();
    } catch (error) {
      if (change.kind === "delete" && change.always) await remove();
      throw error;
    }
    if (change.kind === "repeat") setTimeout(() => void remove(), change.delayMs);
    else await remove();
    return result;
  }

  /** What a change does once one of the application's commands has been answered. */
  private follow(call: Bytes[], reply: Promise<unknown>, change: Change, request: Locals | undefined): void {
    if (!("key" in change) || !calls.names(call, calls.bare(change.key))) return;
    if (change.kind === "retry" && calls.isDelete(call)) {
      const retry = (): void => {
        setTimeout(() => void this.delete([change.key]).catch(retry), LIMITS.repairs.retryMs);
      };
      reply.catch(retry);
    } else if (change.kind === "ttl" && call[0] === change.fill && !calls.isSet(call)) {
      const expire = () => this.through(change.key, (client) => client.expire(calls.bare(change.key), change.ms));
      reply.then(expire).catch(ignore);
    } else if (change.kind === "lease" && call[0] === "get") {
      // A hit takes no lease, so a refresh that follows one is stored as before.
      reply.then((hit) => hit !== null && request?.leases.delete(call[1]), ignore);
    }
  }

  /** One DEL for each database that the keys are in. */
  private delete(keys: Bytes[]): Promise<unknown> {
    const byDatabase = new Map<number, Bytes[]>();
    for (const key of keys) cached(byDatabase, splitName(key)[1], () => []).push(key);
    return Promise.all(
      [...byDatabase.values()].map((some) => this.through(some[0], (client) => client.delete(some.map(calls.bare)))),
    );
  }

  /** Uses the first client of the application's own that reaches the key, or else the one that it was given. */
  private async through(key: Bytes, send: (client: CacheClient) => Promise<unknown>): Promise<unknown> {
    const [given, ...own] = this.clients;
    const client = [...own, given].find((it) => it.reaches(...splitName(key)));
    this.sending = true;
    try {
      return client && send(client);
    } finally {
      this.sending = false;
    }
  }
}

/** The call that the changed code would make. It is the same array if the change leaves it alone. */
function rewritten(call: Bytes[], change: Change, request: Locals | undefined): Bytes[] {
  if (change.kind === "move") {
    const keys = change.keys.map(calls.bare);
    const moves = request?.operation === change.write && calls.isDelete(call) && keys.some((it) => call.includes(it));
    return moves ? calls.sparing(call, keys) : call;
  }
  if (!("key" in change)) return call;
  const key = calls.bare(change.key);
  if (!calls.names(call, key)) return call;
  switch (change.kind) {
    case "ttl":
      if (calls.isExpire(call)) return ["pexpire", key, String(change.ms), ...call.slice(3)];
      return calls.isSet(call) ? calls.setWithTtl(call, change.ms) : call;
    case "own-key":
      if (request?.operation === change.read) return calls.renamed(call, key, key + change.suffix);
      return calls.isDelete(call) ? [...call, key + change.suffix] : call;
    case "lease": {
      if (call[0] === "get") return calls.leasedGet(call, cached(request?.leases ?? new Map(), key, newToken));
      const token = request?.isRead ? request.leases.get(key) : undefined;
      return token !== undefined && calls.canLease(call) ? calls.leasedSet(call, token) : call;
    }
    default:
      return call;
  }
}
