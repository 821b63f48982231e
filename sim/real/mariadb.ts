import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { createConnection, type ConnectionOptions } from "mysql2/promise";
import { LabError } from "../errors.ts";
import { Daemon, findProgram } from "./daemon.ts";

const INSTALL = "apt-get install mariadb-server (or brew install mariadb)";

export interface Mariadb {
  /** For mysql2. The user has every privilege, and the database `lab` is empty. */
  options: ConnectionOptions & { socketPath: string; user: string; password: string; database: string };
  /** The server's private folder, which holds the binlog files `binlog.*`. */
  directory: string;
  stop(): Promise<void>;
}

export interface MariadbSettings {
  /** Turns on the row binlog. */
  serverId?: number;
  /** Also listens on this port of 127.0.0.1, since a replica cannot follow a Unix socket. */
  port?: number;
  /** Further options for mariadbd. */
  args?: string[];
}

const SQL_MODE =
  "STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION,TIME_ROUND_FRACTIONAL";

/** MySQL 8's behaviour wherever an option gives it, and no effort to keep the data. */
const SETTINGS = [
  `--sql-mode=${SQL_MODE}`,
  "--character-set-server=utf8mb4",
  "--collation-server=utf8mb4_general_ci",
  "--default-time-zone=+00:00",
  "--explicit-defaults-for-timestamp",
  "--loose-innodb-snapshot-isolation=OFF",
  "--skip-name-resolve",
  "--innodb-buffer-pool-size=32M",
  "--innodb-log-file-size=4M",
  "--innodb-log-buffer-size=2M",
  "--innodb-flush-log-at-trx-commit=0",
  "--innodb-flush-method=nosync",
  "--innodb-doublewrite=0",
  "--innodb-use-native-aio=0",
  "--innodb-file-per-table=0",
  "--innodb-stats-persistent=0",
  "--debug-no-sync",
];

/** mariadb-install-db also loads the help and the sys schema, which takes several times as long. */
function systemTables(program: string): string {
  const share = join(dirname(realpathSync(program)), "..", "share");
  const file = ["mysql", "mariadb"]
    .flatMap((folder) => ["mysql", "mariadb"].map((prefix) => join(share, folder, `${prefix}_system_tables.sql`)))
    .find((path) => existsSync(path));
  if (!file) throw new LabError(`MariaDB's system tables are not under ${share}. Install it with: ${INSTALL}`);
  return readFileSync(file, "utf8");
}

/** A throwaway MariaDB whose only account has a random password. */
export async function startMariadb({ serverId, port, args = [] }: MariadbSettings = {}): Promise<Mariadb> {
  const program = findProgram("mariadbd", INSTALL);
  const tables = systemTables(program);
  const daemon = new Daemon("mariadb");
  const path = (name: string): string => join(daemon.directory, name);
  const options = {
    socketPath: path("socket"),
    user: "lab",
    password: randomBytes(16).toString("hex"),
    database: "lab",
  };
  const common = [
    "--no-defaults",
    `--user=${userInfo().username}`,
    `--datadir=${path("data")}`,
    `--tmpdir=${daemon.directory}`,
    ...SETTINGS,
  ];
  const accounts = ["localhost", "127.0.0.1"].map((host) => `lab@'${host}' IDENTIFIED BY '${options.password}'`);
  mkdirSync(path("data"));
  const setup = `CREATE DATABASE mysql;\nCREATE DATABASE lab;\nUSE mysql;\n${tables}\nFLUSH PRIVILEGES;\nGRANT ALL ON *.* TO ${accounts.join()} WITH GRANT OPTION;\n`;
  await daemon.prepare(program, [...common, "--bootstrap"], setup);
  const serving = [
    `--socket=${options.socketPath}`,
    ...(port === undefined ? ["--skip-networking"] : ["--bind-address=127.0.0.1", `--port=${port}`]),
    ...(serverId === undefined
      ? []
      : [`--server-id=${serverId}`, `--log-bin=${path("binlog")}`, "--binlog-format=ROW"]),
  ];
  const connection = await daemon.start(program, [...common, ...serving, ...args], () => createConnection(options));
  await connection.end();
  return { options, directory: daemon.directory, stop: () => daemon.stop() };
}
