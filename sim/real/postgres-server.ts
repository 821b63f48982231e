/** Throwaway PostgreSQL servers: a primary, and streaming replicas of it. */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Daemon, findProgram } from "./daemon.ts";
import { PostgresClient } from "./postgres-client.ts";

const INSTALL = "apt-get install postgresql (or brew install postgresql)";
/** Debian keeps each version's programs here, and not on PATH. */
const VERSIONS = "/usr/lib/postgresql";
/** PostgreSQL will not run as root. */
const NOBODY = 65_534;

/** The model's locale and zone, and no effort to keep the data. */
const SETTINGS = [
  "listen_addresses=",
  "fsync=off",
  "full_page_writes=off",
  "autovacuum=off",
  "jit=off",
  "shared_buffers=16MB",
  "dynamic_shared_memory_type=mmap",
  "timezone=UTC",
  "hot_standby_feedback=on",
];

export interface RealPostgres {
  /** The server's private folder, which holds its socket. Whoever can reach that is the superuser `postgres`. */
  directory: string;
  stop(): Promise<void>;
}

export function postgresProgram(name: string): string {
  const versions = existsSync(VERSIONS) ? readdirSync(VERSIONS).toSorted((a, b) => Number(b) - Number(a)) : [];
  const packaged = versions
    .map((version) => join(VERSIONS, version, "bin"))
    .find((it) => existsSync(join(it, "initdb")));
  return packaged ? join(packaged, name) : findProgram(name, INSTALL);
}

/** With `primary`, the server is a replica that streams from it. `settings` are `name=value`. */
export async function startPostgres(settings: string[] = [], primary?: RealPostgres): Promise<RealPostgres> {
  const [maker, server] = [primary ? "pg_basebackup" : "initdb", "postgres"].map(postgresProgram);
  // SIGQUIT ends the server at once, but lets it end its own processes and free its shared memory.
  const daemon = new Daemon("postgres", { user: process.getuid?.() === 0 ? NOBODY : undefined, signal: "SIGQUIT" });
  const { directory } = daemon;
  const common = ["--pgdata", join(directory, "data"), "--username=postgres", "--no-sync"];
  const own = primary
    ? ["--host", primary.directory, "--port=5432", "--write-recovery-conf", "--checkpoint=fast"]
    : ["--auth=trust", "--encoding=UTF8", "--locale=C", "--wal-segsize=1"];
  await daemon.prepare(maker, [...common, ...own]);
  const options = [...SETTINGS, ...settings].flatMap((setting) => ["-c", setting]);
  const args = ["-D", join(directory, "data"), "-k", directory, "-p", "5432", ...options];
  const client = await daemon.start(server, args, () => PostgresClient.connect(directory));
  client.close();
  return { directory, stop: () => daemon.stop() };
}
