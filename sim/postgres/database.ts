import { LabError } from "../errors.ts";
import { cached } from "../intern.ts";
import type { DatabaseCommand, Reply } from "../messages.ts";
import { defaultRows, defaultSchema } from "../mysql/default-schema.ts";
import type { SchemaScript } from "../process/types.ts";
import { describeReplication, isReplication, routesOf, serverOf } from "../replication.ts";
import { sortedByKey } from "../sorted.ts";
import type { Connection, DatabaseStore, Fault, Port } from "../store.ts";
import { loadedEngine } from "./engine.ts";
import { Executor } from "./executor.ts";
import { Servers } from "./servers.ts";
import { commitOf, type Data, type Sequences, type State } from "./state.ts";
import { describeTask } from "./tasks.ts";
import { readTruth, truthQuery } from "./truth.ts";

export { loadPostgres } from "./engine.ts";

const MAX_REMEMBERED = 10_000;
/**
 * The seed of a copy of the committed rows. No run has it, so a read on the copy never draws a UUID that a row holds.
 * It must not depend on the rows, or swapping two writes' values would change it and rule out symmetry.
 */
const ORACLE_SEED = "oracle";

const truths = new Map<string, string | null>();

const stateOf = (data: Data, replicas: number, sequences: Sequences, seed: string): State => ({
  servers: Array.from({ length: replicas + 1 }, () => data),
  backlog: Array.from({ length: replicas }, () => []),
  sequences,
  seed,
  followed: false,
  sessions: {},
  queue: [],
  offered: [],
});

/** A PostgreSQL primary, which is server 0, and its replicas. `loadPostgres` must have resolved first. */
export class PostgresDatabase implements DatabaseStore {
  private readonly engine = loadedEngine();
  private readonly truthSql?: string;
  private state: State;

  constructor(
    private readonly port: Port,
    options: { schema?: readonly SchemaScript[]; truth?: string; keys: number; replicas: number },
  ) {
    const { key, catalog, sequences } = this.engine.schemas.ofScripts(options.schema ?? defaultSchema(0));
    const rows = defaultRows(options.keys).map((row) => `(${row.join()})`);
    const filled = options.schema || rows.length === 0 ? [] : [...catalog.tables.keys()];
    const tables = Object.fromEntries(filled.map((table) => [table, rows]));
    this.state = stateOf({ schema: key, tables }, options.replicas, sequences, "");
    this.truthSql = options.truth;
  }

  routes(command: DatabaseCommand): number {
    return routesOf(this.state.backlog, command);
  }

  execute(connection: Connection, command: DatabaseCommand, route: number): void {
    try {
      this.executor().execute(connection, command, serverOf(this.state.backlog, command, route));
    } catch (error) {
      if (error instanceof LabError) error.message += `\nThe statement: ${command.sql.trim().slice(0, 300)}`;
      throw error;
    }
  }

  run(task: string): void {
    if (isReplication(task)) new Servers(this.engine, this.port, this.state).runReplication(task);
    else this.executor().run(task);
  }

  disconnect(connection: Connection): void {
    this.executor().disconnect(connection);
  }

  follow(): void {
    this.state.followed = true;
  }

  faults(): Fault[] {
    return [];
  }

  describe(task: string): string {
    return isReplication(task) ? describeReplication(task) : describeTask(task);
  }

  hasUncommitted(connection: Connection): boolean {
    const transaction = this.state.sessions[connection]?.transaction;
    const { schema, changes } = commitOf(transaction && !transaction.logged ? transaction.log : []);
    return schema !== null || changes.length > 0;
  }

  truth(server: number, id: number): string | null {
    const [data, sql] = [this.state.servers[server], truthQuery(this.truthSql, id)];
    if (truths.size > MAX_REMEMBERED) truths.clear();
    return cached(truths, JSON.stringify([data, sql]), () => readTruth(this.ask(data, sql), this.truthSql, id));
  }

  committed(server: number): string {
    const data = this.state.servers[server];
    const { catalog, sequences: initial } = this.engine.schemas.get(data.schema);
    const sequences = { ...initial };
    for (const { oid, owner } of catalog.sequences) {
      // A partitioned table has no rows of its own, so it may always have changed.
      if (!owner || (catalog.tables.has(owner.table) && !(owner.table in data.tables))) continue;
      const reply = this.ask(data, owner.highest);
      const value = "result" in reply && "rows" in reply.result ? reply.result.rows[0][0] : null;
      if (value !== null && BigInt(value) >= BigInt(sequences[oid][0])) sequences[oid] = [value, true];
    }
    return JSON.stringify(stateOf(data, this.state.backlog.length, sequences, ORACLE_SEED));
  }

  passDraws(committed: string): string {
    return JSON.stringify({ ...(JSON.parse(committed) as State), seed: this.state.seed });
  }

  baseline(): string {
    const { servers, backlog, sequences, seed } = this.state;
    const { key } = this.engine.schemas.rebased(servers[0], sequences);
    return JSON.stringify(stateOf({ schema: key, tables: {} }, backlog.length, sequences, seed));
  }

  snapshot(): string {
    return JSON.stringify({
      ...this.state,
      sessions: Object.fromEntries(sortedByKey(Object.entries(this.state.sessions))),
    });
  }

  restore(snapshot: string): void {
    this.state = JSON.parse(snapshot) as State;
  }

  private executor(port = this.port, state = this.state): Executor {
    return new Executor(this.engine, port, state, new Servers(this.engine, port, state));
  }

  /** One read of committed rows, by a connection that no other can notice. */
  private ask(data: Data, sql: string): Reply {
    const replies: Reply[] = [];
    const port: Partial<Port> = {
      reply: (_, reply) => void replies.push(reply),
      touch() {},
      nowMs() {
        throw new LabError("`truth` must not read the clock.");
      },
    };
    const executor = this.executor(port as Port, stateOf(data, 0, this.state.sequences, ""));
    executor.execute("truth/0", { store: "database", server: "replica", sql }, 0);
    return replies[0];
  }
}
