import type { Connection, Pool, PoolOptions } from "mysql2";
import { cached } from "../intern.ts";
import { keepingNothing } from "../process/memory/clients.ts";
import type { Context } from "../strategy.ts";
import { hasNamedPlaceholder } from "../wire/mysql/text.ts";
import { installed } from "./installed.ts";

type Driver = typeof import("mysql2");

/** Dates are in UTC, so that a result does not depend on the machine's zone. */
const DEFAULTS = { timezone: "Z", namedPlaceholders: true, trace: false };
const POOL_DEFAULTS = { ...DEFAULTS, connectionLimit: 0 };

function withDefaults(defaults: object, given: PoolOptions | string): PoolOptions {
  const options: Record<string, unknown> = typeof given === "string" ? { uri: given } : { ...given };
  const query = typeof options.uri === "string" ? new URL(options.uri).searchParams : undefined;
  for (const [name, value] of Object.entries(defaults)) if (!query?.has(name)) options[name] ??= value;
  return options;
}

/** With named placeholders on, mysql2 would write NULL for the object in `query("UPDATE t SET ?", { a: 1 })`. */
function allowBothPlaceholders<C extends Connection>(connection: C): C {
  const resolve = Reflect.get(connection, "_resolveNamedPlaceholders") as (query: { sql: string }) => void;
  return Object.assign(connection, {
    _resolveNamedPlaceholders(query: { sql: string }): void {
      if (query.sql.includes(":") && hasNamedPlaceholder(query.sql)) resolve.call(connection, query);
    },
  });
}

keepingNothing(allowBothPlaceholders);

function createPool(driver: Driver, options: PoolOptions | string): Pool {
  return driver.createPool(withDefaults(POOL_DEFAULTS, options)).on("connection", allowBothPlaceholders);
}

/** The mysql2 module, with the lab's defaults for what the code leaves unset. */
export function createDriver(directory: string): Context["mysql2"] {
  const driver = installed<Driver>("mysql2", directory);
  return {
    ...driver,
    createPool: (options: PoolOptions | string) => createPool(driver, options),
    createConnection: (options: PoolOptions | string) =>
      allowBothPlaceholders(driver.createConnection(withDefaults(DEFAULTS, options))),
    format: (sql, values, stringify = false, zone = "Z") => driver.format(sql, values, stringify, zone),
    escape: (value, stringify = false, zone = "Z") => driver.escape(value, stringify, zone),
  };
}

interface Configured {
  config: { connectionConfig: object };
}

const configs = new Map<string, Configured["config"]>();

const copyOf = <T extends object>(original: T): T =>
  Object.setPrototypeOf({ ...original }, Object.getPrototypeOf(original));

/** Working out a configuration takes mysql2 longer than a query, so the pools of all replays start from copies of one. */
export function createPromisePool(directory: string, host: "primary" | "replica"): Context["primary"] {
  const driver = installed<Driver & { Pool: new (options: Configured) => Pool }>("mysql2", directory);
  const first = () => createPool(driver, { host, database: "lab", connectTimeout: 0 }).config as Configured["config"];
  const config = copyOf(cached(configs, `${host} ${directory}`, first));
  config.connectionConfig = copyOf(config.connectionConfig);
  const pool = Object.assign(new driver.Pool({ config }), {
    _createConnectionConfig: keepingNothing(() => copyOf(config.connectionConfig)),
  });
  return pool.on("connection", allowBothPlaceholders).promise();
}
