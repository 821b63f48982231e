import type { Host } from "../host.ts";
import { Connection, Pool, type Endpoint } from "./callback.ts";
import { escape, escapeId, format, type QueryOptions } from "./statement.ts";

interface Config extends Partial<QueryOptions> {
  host?: string;
  timezone?: string;
  flags?: string | string[];
  queryFormat?: unknown;
}

function endpointOf(host: Host, config: Config): Endpoint {
  const { host: server, timezone, flags, queryFormat } = config ?? {};
  // Guessing would put a replica's reads on the primary, and hide every race that lag causes.
  if (server !== "primary" && server !== "replica") {
    const hint = 'give mysql2 an options object whose host is "primary" or "replica".';
    throw host.refuse(`The lab has no database at ${server ?? "the default host"}`, hint);
  }
  if (timezone && !/^(local|Z|[+-]00:00)$/.test(timezone))
    throw host.refuse(`The time zone ${timezone} is not modelled`, 'use "Z".');
  if (queryFormat) throw host.refuse("queryFormat is not modelled", "use ? or :name placeholders.");
  const defaults = Object.fromEntries(Object.entries(config).filter(([, value]) => value !== undefined));
  return { server, defaults, foundRows: !/-FOUND_ROWS/i.test(String(flags)) };
}

/** Stands in for the mysql2 module, for libraries that make their own connections. */
export function createDriver(host: Host): object {
  return {
    createPool: (config: Config) => new Pool(host, endpointOf(host, config)),
    createConnection(config: Config) {
      const connection = new Connection(host, endpointOf(host, config));
      process.nextTick(() => connection.emit("connect"));
      return connection;
    },
    format,
    escape,
    escapeId,
  };
}
