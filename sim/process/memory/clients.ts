/** The clients that requests can share without learning anything of each other, and the ways of using them that do so. */
import { EventEmitter } from "node:events";
import { createRequire } from "node:module";
import { LIMITS } from "../../limits.ts";

type Fields = Record<string, unknown>;

export interface Client {
  Class: unknown;
  /** The driver's own prototype. What lies between it and the client is the application's. */
  prototype: object;
  /** Whether calling that method is the same on this client as on one of the request's own. */
  allows: (method: string) => boolean;
  /** The fields of an argument that would make the driver remember something, if the code has all of them. */
  remembers?: string[];
  /** The functions that the driver calls: those among its options, and its listeners. */
  callbacks: unknown[];
  /** Whether its first connection is still being made. */
  isConnecting: boolean;
}

interface Kind extends Pick<Client, "allows" | "remembers"> {
  file: RegExp;
  /** Undefined if the client is set up so that one request, or a fault in it, can make a later one fail. */
  callbacks(client: Fields): unknown[] | undefined;
}

/** mysql2 listens to two events itself, to pass on those of the pool that it wraps. */
function listenersOf(client: object): unknown[] {
  const emitter = client as EventEmitter;
  const names = emitter.eventNames().filter((name) => name !== "newListener" && name !== "removeListener");
  return names.flatMap((name) => emitter.listeners(name));
}

function ofMysqlPool(pool: Fields): unknown[] | undefined {
  const { waitForConnections, queueLimit, connectionConfig } = pool.config as Fields;
  return waitForConnections && !queueLimit
    ? [...Object.values(connectionConfig as Fields), ...listenersOf(pool)]
    : undefined;
}

/** Whether commands wait for the next connection, which always comes soon. An outage takes far fewer attempts than this. */
function reconnectsSoon({ retryStrategy, enableOfflineQueue }: Fields): boolean {
  if (enableOfflineQueue !== true || typeof retryStrategy !== "function") return false;
  const { firstReconnectMs, longestReconnectMs } = LIMITS.reductions;
  const delays: unknown[] = Array.from({ length: 1000 }, (_, attempt) => retryStrategy(attempt + 1));
  return delays.every((ms, at) => typeof ms === "number" && ms <= (at === 0 ? firstReconnectMs : longestReconnectMs));
}

/** Whether no promise waits for the connection: that of a call of `connect`, or of a command. What follows one is hidden. */
function connectsUnawaited({ status, options, offlineQueue }: Fields): boolean {
  return status === "connecting" && !(options as Fields).lazyConnect && (offlineQueue as Fields).length === 0;
}

/** A pool that lends a connection for more than one statement can run out of them. */
const oneStatement = (method: string): boolean => /^(query|execute|escape|escapeId|format)$/.test(method);
/** These change the client or its connection, and send nothing that the server would keep. */
const CHANGES_REDIS_CLIENT =
  /^(connect|disconnect|quit|end|duplicate|select|hello|auth|reset|client|monitor|.*Command|_.*)(Buffer)?$/;

const KINDS: Kind[] = [
  {
    file: /[\\/](ioredis|iovalkey)[^\\/]*[\\/]built[\\/]Redis\.js$/,
    allows: (method) => !(method in EventEmitter.prototype) && !CHANGES_REDIS_CLIENT.test(method),
    callbacks: (client) =>
      (client.status === "ready" || connectsUnawaited(client)) && reconnectsSoon(client.options as Fields)
        ? [...Object.values(client.options as Fields), ...listenersOf(client)]
        : undefined,
  },
  { file: /[\\/]mysql2[\\/]lib[\\/]pool\.js$/, allows: oneStatement, callbacks: ofMysqlPool },
  {
    file: /[\\/]mysql2[\\/]lib[\\/]promise[\\/]pool\.js$/,
    allows: oneStatement,
    callbacks: ({ pool }) => ofMysqlPool(pool as Fields),
  },
  {
    file: /[\\/]pg-pool[\\/]index\.js$/,
    allows: oneStatement,
    // A statement with a name is prepared once on each connection.
    remembers: ["name", "text"],
    callbacks(pool) {
      const options = pool.options as Fields;
      return options.connectionTimeoutMillis ? undefined : [...Object.values(options), ...listenersOf(pool)];
    },
  },
];

/** Gives a function that recognises the clients of the drivers that have been loaded. */
export function clientFinder(): (value: object) => Client | undefined {
  const classes = Object.entries(createRequire(import.meta.url).cache).flatMap(([path, module]) => {
    const kind = KINDS.find(({ file }) => file.test(path));
    return kind && module ? [{ kind, Class: module.exports.default ?? module.exports }] : [];
  });
  return (value) => {
    const { kind, Class } = classes.find((it) => value instanceof it.Class) ?? {};
    const callbacks = kind?.callbacks(value as Fields)?.filter((it) => typeof it === "function");
    if (!kind || !callbacks) return undefined;
    return {
      ...kind,
      Class,
      prototype: Class.prototype,
      callbacks,
      isConnecting: (value as Fields).status === "connecting",
    };
  };
}

const own = new WeakSet<object>();

/** Marks something of the lab's own that is handed to a strategy or a driver, and keeps nothing between requests. */
export function keepingNothing<T extends object>(value: T): T {
  own.add(value);
  return value;
}

const PURE_MODULES = ["crypto", "timers/promises", "zlib"];

/** Whether it is that, a logger, or one of Node's modules that only compute, or a function of one. */
export function keepsNothing(value: object): boolean {
  const isOf = (module: object): boolean =>
    value === module || (typeof value === "function" && Reflect.get(module, value.name) === value);
  return (
    own.has(value) ||
    Symbol.for("pino.serializers") in value ||
    PURE_MODULES.some((name) => isOf(process.getBuiltinModule(name) as object))
  );
}
