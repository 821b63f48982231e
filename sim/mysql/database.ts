import type { Database as Sqlite, SqlJsStatic } from "sql.js";
import { refuse } from "../errors.ts";
import type { DatabaseCommand } from "../messages.ts";
import type { Connection, DatabaseStore, Fault, Port } from "../store.ts";

type Item = { id: number; value: string; version: number };
type Change = { table: string; before: Item | null; after: Item | null };

let sqlite: Sqlite;

export async function loadMysql(): Promise<void> {
  const library: SqlJsStatic = await (await import("sql.js")).default();
  sqlite = new library.Database();
  sqlite.run("CREATE TABLE items(id INTEGER PRIMARY KEY, value TEXT, version INT)");
}

/** The default table as MySQL text. */
export function defaultSchema(keys: number): string {
  const rows = Array.from({ length: keys }, (_, index) => `(${index + 1}, 'v0', 0)`);
  return `CREATE TABLE items (id INT PRIMARY KEY, value VARCHAR(64), version INT);\nINSERT INTO items VALUES ${rows.join(", ")};`;
}

/** The primary and its replicas, for single statements on the default table. */
export class Database implements DatabaseStore {
  private servers: { rows: Item[]; pending: [string, Change[]][] }[];
  private readonly port: Port;

  constructor(port: Port, options: { schema?: string; truth?: string; keys: number; replicas: number }) {
    if (options.schema !== undefined) refuse("A custom schema");
    this.port = port;
    const rows = Array.from({ length: options.keys }, (_, index) => ({ id: index + 1, value: "v0", version: 0 }));
    this.servers = Array.from({ length: options.replicas + 1 }, () => ({ rows, pending: [] }));
  }

  routes(command: DatabaseCommand): number {
    return command.server === "replica" ? Math.max(1, this.servers.length - 1) : 1;
  }

  execute(connection: Connection, { server, sql }: DatabaseCommand, route: number): void {
    if (!/^\s*(select|update|insert|delete)/i.test(sql)) refuse(`The statement "${sql}"`);
    const { rows } = this.servers[server === "replica" && this.servers.length > 1 ? route + 1 : 0];
    sqlite.run("DELETE FROM items");
    for (const row of rows) sqlite.run("INSERT INTO items VALUES (?, ?, ?)", [row.id, row.value, row.version]);
    const [found] = sqlite.exec(sql);
    if (/^\s*select/i.test(sql)) {
      const columns = (found?.columns ?? []).map((name) => ({
        name,
        table: "items",
        type: name === "value" ? "VAR_STRING" : "LONG",
      }));
      const cells = (found?.values ?? []).map((row) => row.map((cell) => (cell === null ? null : String(cell))));
      return this.port.reply(connection, { result: { columns, rows: cells } });
    }
    const affectedRows = sqlite.getRowsModified();
    const next = (sqlite.exec("SELECT * FROM items")[0]?.values ?? []).map(
      ([id, value, version]) => ({ id, value, version }) as Item,
    );
    const changes = [...new Set([...rows, ...next].map((row) => row.id))]
      .map((id) => ({
        table: "items",
        before: rows.find((row) => row.id === id) ?? null,
        after: next.find((row) => row.id === id) ?? null,
      }))
      .filter(({ before, after }) => JSON.stringify(before) !== JSON.stringify(after));
    this.servers[0].rows = next;
    if (changes.length > 0) {
      this.port.commit(0, changes);
      for (let replica = 1; replica < this.servers.length; replica++) {
        const { pending } = this.servers[replica];
        let task = `replicate/${replica}/${changes.map((change) => Object.values(change.after ?? change.before!).join()).join(";")}`;
        while (pending.some(([name]) => name === task)) task += "+";
        pending.push([task, changes]);
        this.port.schedule(task, { within: "lag" }, `replica/${replica}`);
      }
    }
    this.port.reply(connection, { result: { affectedRows, changedRows: changes.length, insertId: 0 } });
  }

  run(task: string): void {
    const replica = Number(task.split("/")[1]);
    const server = this.servers[replica];
    const [, changes] = server.pending.shift()!;
    for (const { before, after } of changes) {
      server.rows = [...server.rows.filter((row) => row.id !== before?.id), ...(after ? [after] : [])].sort(
        (a, b) => a.id - b.id,
      );
    }
    this.port.commit(replica, changes);
  }

  truth(server: number, id: number): string | null {
    return this.servers[server].rows.find((row) => row.id === id)?.value ?? null;
  }

  describe(task: string): string {
    return `replica ${task.split("/")[1]} applies the next commit`;
  }

  disconnect(_connection: Connection): void {}

  faults(): Fault[] {
    return [];
  }

  snapshot(): string {
    return JSON.stringify(this.servers);
  }

  restore(snapshot: string): void {
    this.servers = JSON.parse(snapshot);
  }

  close(): void {
    this.servers = [];
  }
}
