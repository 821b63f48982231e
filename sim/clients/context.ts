import type { Sandbox } from "../process/sandbox.ts";
import type { Context, Params, WorkerContext } from "../strategy.ts";
import { createBinlog, createQueue } from "./broker.ts";
import { createDriver, createPromisePool } from "./mysql.ts";
import { createRedis } from "./redis.ts";

/**
 * What `create` and `worker` are given. `directory` is where the user's own drivers are looked for. The pools are made
 * on first use. `redis` is not, since code may check that it is ready before it sends anything.
 */
export function createContext(sandbox: Sandbox, directory: string, params: Params): Omit<WorkerContext, "fetch"> {
  let primary: Context["primary"] | undefined;
  let replica: Context["replica"] | undefined;
  let mysql2: Context["mysql2"] | undefined;
  return {
    redis: createRedis(sandbox, directory),
    get primary() {
      return (primary ??= createPromisePool(directory, "primary"));
    },
    get replica() {
      return (replica ??= createPromisePool(directory, "replica"));
    },
    get mysql2() {
      return (mysql2 ??= createDriver(directory));
    },
    queue: createQueue(sandbox),
    binlog: createBinlog(sandbox),
    params: { ...params },
  };
}
