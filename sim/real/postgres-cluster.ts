/** A real PostgreSQL primary and its streaming replicas, each of which applies the log only as far as it is told to. */
import { PostgresClient } from "./postgres-client.ts";
import { WalRelay } from "./postgres-relay.ts";
import { type RealPostgres, startPostgres } from "./postgres-server.ts";
import { eventually } from "./waiting.ts";

/** Logical decoding tells where each commit ends. A replica may lag, and a statement wait, for as long as a run needs. */
const SETTINGS = [
  "wal_level=logical",
  "wal_keep_size=256MB",
  "wal_sender_timeout=0",
  "wal_receiver_timeout=0",
  "max_standby_streaming_delay=-1",
  "deadlock_timeout=1h",
];
const FIRST_RELAY_PORT = 6000;

export interface PostgresMember {
  directory: string;
  admin: PostgresClient;
}

export class PostgresCluster {
  /** The primary, and then the replicas. */
  readonly members: PostgresMember[] = [];
  private readonly servers: RealPostgres[] = [];
  private readonly relays: WalRelay[] = [];

  static async start(replicas: number): Promise<PostgresCluster> {
    const cluster = new PostgresCluster();
    try {
      const primary = await cluster.add(startPostgres(SETTINGS));
      for (let at = 0; at < replicas; at++) {
        const relay = new WalRelay(primary.directory);
        cluster.relays.push(relay);
        await relay.listen(FIRST_RELAY_PORT + at);
        const source = `primary_conninfo=host='${primary.directory}' port=${FIRST_RELAY_PORT + at} user=postgres`;
        await cluster.add(startPostgres([...SETTINGS, source], primary));
      }
      await cluster.ask("SELECT pg_create_logical_replication_slot('lab', 'test_decoding')");
      return cluster;
    } catch (error) {
      await cluster.stop();
      throw error;
    }
  }

  async version(): Promise<string> {
    return `PostgreSQL ${(await this.ask("SHOW server_version"))[0].split(" ")[0]}`;
  }

  /** The position at which each commit ends, for the commits that have changed rows since the last call. */
  async commits(): Promise<bigint[]> {
    const changes = "pg_logical_slot_get_changes('lab', NULL, NULL, 'skip-empty-xacts', 'on')";
    return (await this.ask(`SELECT lsn - '0/0' FROM ${changes} WHERE data LIKE 'COMMIT%'`)).map(BigInt);
  }

  /** A position after all that has been committed. A commit of its own makes it the end of a record. */
  async end(): Promise<bigint> {
    await this.ask("SELECT pg_logical_emit_message(true, 'lab', '')");
    return BigInt((await this.ask("SELECT pg_current_wal_flush_lsn() - '0/0'"))[0]);
  }

  async applyUpTo(replica: number, position: bigint): Promise<void> {
    this.relays[replica - 1].allow(position);
    const applied = `SELECT pg_last_wal_replay_lsn() - '0/0' >= ${position}`;
    if (!(await eventually(async () => (await this.ask(applied, replica))[0] === "t"))) {
      throw new Error("a replica did not apply the primary's commit");
    }
  }

  /** The first column of a query's rows. */
  async ask(sql: string, server = 0): Promise<string[]> {
    return (await this.members[server].admin.rows(sql)).map(([cell]) => String(cell));
  }

  async stop(): Promise<void> {
    for (const { admin } of this.members) admin.close();
    for (const relay of this.relays) relay.close();
    await Promise.allSettled(this.servers.map((server) => server.stop()));
  }

  private async add(starting: Promise<RealPostgres>): Promise<RealPostgres> {
    const server = await starting;
    this.servers.push(server);
    this.members.push({ directory: server.directory, admin: await PostgresClient.connect(server.directory) });
    return server;
  }
}
