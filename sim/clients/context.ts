import type { Params, WorkerContext } from "../strategy.ts";
import { createBinlog, createQueue } from "./broker.ts";
import type { Host } from "./host.ts";
import { Pool } from "./mysql/callback.ts";
import { createDriver } from "./mysql/driver.ts";
import { createRedis } from "./redis.ts";

/** What `create` and `worker` are given. `directory` is where the user's own ioredis is looked for. */
export function createContext(host: Host, directory: string, params: Params): Omit<WorkerContext, "fetch"> {
  return {
    redis: createRedis(host, directory),
    primary: new Pool(host, { server: "primary" }).promise() as never,
    replica: new Pool(host, { server: "replica" }).promise() as never,
    mysql2: createDriver(host) as never,
    queue: createQueue(host),
    binlog: createBinlog(host),
    params: { ...params },
  };
}
