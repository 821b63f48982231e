import type { Connection, ConnectionOptions } from "mysql2/promise";
import { BinlogReader } from "./mariadb-binlog.ts";
import type { Mariadb } from "./mariadb.ts";
import { connectSql, scalar } from "./sql.ts";
import { eventually, PATIENCE_MS } from "./waiting.ts";

export const PRIMARY_ID = 1;

/** A running MariaDB, primary or replica, as its administrator sees it. Commits go by the number in their GTID. */
export class Member {
  /** For a strategy's connections: an account that has only its own database, and so obeys `read_only`. */
  readonly account: ConnectionOptions;
  readonly binlog: BinlogReader;

  private constructor(
    server: Mariadb,
    readonly admin: Connection,
  ) {
    this.account = { ...server.options, user: "app" };
    this.binlog = new BinlogReader(server);
  }

  static async join(server: Mariadb): Promise<Member> {
    const admin = await connectSql(server.options);
    const grant = "GRANT ALL ON lab.* TO app@localhost IDENTIFIED BY ?";
    await admin.query(`SET STATEMENT sql_log_bin = 0 FOR ${grant}`, [server.options.password]);
    return new Member(server, admin);
  }

  /** Makes it a replica, which applies nothing until it is told to. */
  async follow({ options: { user, password } }: Mariadb, port: number): Promise<void> {
    const source = "master_host = '127.0.0.1', master_port = ?, master_user = ?, master_password = ?";
    await this.admin.query(`CHANGE MASTER TO ${source}, master_use_gtid = slave_pos`, [port, user, password]);
    await this.admin.query("SET GLOBAL read_only = ON");
  }

  async lastCommit(): Promise<number> {
    return Number(String(await scalar(this.admin, "SELECT @@gtid_binlog_pos")).split("-")[2] ?? 0);
  }

  /** Has a replica apply the primary's commits up to that one, and no further. */
  async applyUpTo(commit: number): Promise<void> {
    const gtid = `'0-${PRIMARY_ID}-${commit}'`;
    await this.admin.query(`START SLAVE UNTIL master_gtid_pos = ${gtid}`);
    const late = await scalar(this.admin, `SELECT MASTER_GTID_WAIT(${gtid}, ${PATIENCE_MS / 1000})`);
    await this.admin.query("STOP SLAVE");
    if (late !== "0") throw new Error("a replica did not apply the primary's commit");
  }

  /** How many statements are waiting for a row lock. */
  async waiters(): Promise<number> {
    return Number(await scalar(this.admin, "SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'"));
  }

  /** Ends a connection, and waits until its transaction has been rolled back. */
  async kill(connection: Connection): Promise<void> {
    const { threadId } = connection;
    await this.admin.query(`KILL ${threadId}`).finally(() => connection.destroy());
    const listed = `SELECT id FROM information_schema.processlist WHERE id = ${threadId}`;
    await eventually(async () => (await scalar(this.admin, listed)) === null);
  }

  leave(): void {
    this.binlog.stop();
    this.admin.destroy();
  }
}
