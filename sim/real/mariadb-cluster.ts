import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { Program } from "../process/types.ts";
import type { Scenario } from "../scenario.ts";
import { type Mariadb, startMariadb } from "./mariadb.ts";
import { RealMariadbDatabase } from "./mariadb-database.ts";
import { Member, PRIMARY_ID } from "./mariadb-member.ts";
import { scalar } from "./sql.ts";
import type { DatabaseServers, Outlet, RealDatabase } from "./store.ts";
import { allStarted } from "./waiting.ts";

const BINLOG = ["--binlog-row-metadata=FULL", "--log-slave-updates"];

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** A real MariaDB primary and its replicas, each of which applies the binlog only as far as it is told to. */
export class MariadbCluster implements DatabaseServers {
  /** The primary, and then the replicas. */
  readonly members: Member[] = [];

  private constructor(private readonly servers: Mariadb[]) {}

  static async start(replicas: number): Promise<MariadbCluster> {
    const port = replicas > 0 ? await freePort() : undefined;
    const servers = await allStarted(
      Array.from({ length: replicas + 1 }, (_, at) =>
        startMariadb({ serverId: PRIMARY_ID + at, port: at === 0 ? port : undefined, args: BINLOG }),
      ),
    );
    const cluster = new MariadbCluster(servers);
    try {
      for (const server of servers) cluster.members.push(await Member.join(server));
      if (port) for (const replica of cluster.members.slice(1)) await replica.follow(servers[0], port);
      return cluster;
    } catch (error) {
      await cluster.stop();
      throw error;
    }
  }

  async version(): Promise<string> {
    return `MariaDB ${String(await scalar(this.members[0].admin, "SELECT VERSION()")).split("-")[0]}`;
  }

  open(program: Program, scenario: Scenario, outlet: Outlet): RealDatabase {
    return new RealMariadbDatabase(this.members, program, scenario, outlet);
  }

  async stop(): Promise<void> {
    for (const member of this.members) member.leave();
    await Promise.allSettled(this.servers.map((server) => server.stop()));
  }
}
