import { keepingNothing } from "../process/memory/clients.ts";
import type { Sandbox } from "../process/sandbox.ts";
import type { Params, WorkerContext } from "../strategy.ts";
import { createBinlog, createQueue } from "./broker.ts";
import { createDriver, createPromisePool } from "./mysql.ts";
import { createPostgresPool } from "./postgres.ts";
import { createRedis } from "./redis.ts";

const MADE = Symbol("made");

interface Lazy {
  [MADE]: { directory: string; clients: Record<string, unknown> };
}

/** A property that is made on first use. */
function lazy(name: string, make: (directory: string) => unknown): PropertyDescriptor {
  return {
    enumerable: true,
    configurable: true,
    get(this: Lazy) {
      const { directory, clients } = this[MADE];
      return (clients[name] ??= make(directory));
    },
    set(this: Lazy, client: unknown) {
      this[MADE].clients[name] = client;
    },
  };
}

/** All contexts share these. V8 would keep getters of each context's own, and its whole process, in the old heap. */
const LAZY = {
  primary: lazy("primary", (directory) => createPromisePool(directory, "primary")),
  replica: lazy("replica", (directory) => createPromisePool(directory, "replica")),
  mysql2: lazy("mysql2", createDriver),
};

const LAZY_POSTGRES = {
  ...LAZY,
  primary: lazy("primary", (directory) => createPostgresPool(directory, "primary")),
  replica: lazy("replica", (directory) => createPostgresPool(directory, "replica")),
};

/**
 * What `create` and `worker` are given. `directory` is where the user's own drivers are looked for. The pools are made
 * on first use. `redis` is not, since code may check that it is ready before it sends anything.
 */
export function createContext(sandbox: Sandbox, directory: string, params: Params): Omit<WorkerContext, "fetch"> {
  const context = {
    [MADE]: { directory, clients: {} },
    redis: createRedis(sandbox, directory),
    queue: keepingNothing(createQueue(sandbox)),
    binlog: keepingNothing(createBinlog(sandbox)),
    params: { ...params },
  };
  const pools = sandbox.network?.database === "postgres" ? LAZY_POSTGRES : LAZY;
  return Object.defineProperties(context, pools) as typeof context & Pick<WorkerContext, keyof typeof LAZY>;
}
