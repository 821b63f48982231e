import type { Pool } from "pg";
import { installed } from "./installed.ts";

/** A pool of pg with no limit on its connections. One that drops while it is idle is replaced in silence. */
export function createPostgresPool(directory: string, host: "primary" | "replica"): Pool {
  const driver = installed<{ Pool: typeof Pool }>("pg", directory);
  const address = { host, port: 5432, user: "lab", password: "lab", database: "lab", ssl: false };
  return new driver.Pool({ ...address, max: Infinity, idleTimeoutMillis: 0 }).on("error", () => {});
}
