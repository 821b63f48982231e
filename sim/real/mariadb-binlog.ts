import ZongJi, { type AnyBinlogEvent, type RowsEvent, type UpdateRowData } from "@vlasky/zongji";
import { present } from "../assert.ts";
import { toJson } from "../mysql/values/convert.ts";
import type { Cell } from "../mysql/values/types.ts";
import type { RowChange } from "../strategy.ts";
import type { Columns } from "./instruction.ts";
import type { Mariadb } from "./mariadb.ts";
import { eventually } from "./waiting.ts";

type Row = Record<string, unknown>;

/** The reader's server id, which must differ from those of the servers. */
const READER_ID = 1000;
const WITHIN_TRANSACTION = /^(SAVEPOINT|ROLLBACK TO)\b/;

/** The binlog does not say that a column is JSON, or how many digits a float shows. The table's definition does. */
function shaped(columns: Columns[string], row: Row | null): Row | null {
  const cellOf = (value: unknown): Cell => (Buffer.isBuffer(value) ? value.toString("hex") : (value as Cell));
  return row && Object.fromEntries(columns.map(({ name, type }) => [name, toJson(cellOf(row[name]), type)]));
}

/** Follows one server's binlog over the replication protocol. */
export class BinlogReader {
  private readonly reader: ZongJi;
  /** By the number in their GTID. */
  private readonly commits = new Map<number, RowChange[]>();
  private open = { commit: 0, changes: [] as RowChange[] };
  private failure?: Error;

  constructor({ options }: Mariadb) {
    this.reader = new ZongJi({ ...options, dateStrings: true, timezone: "Z" });
    this.reader.on("binlog", (event) => this.take(event));
    this.reader.on("error", (error) => (this.failure ??= error));
    this.reader.start({ serverId: READER_ID, gtidSet: "" });
  }

  /** The row changes of one commit, as a subscriber gets them. DDL has none. */
  async changes(commit: number, tables: Columns): Promise<RowChange[]> {
    await eventually(() => this.commits.has(commit) || this.failure !== undefined);
    const changes = this.commits.get(commit);
    if (!changes) throw this.failure ?? new Error("a commit did not show in the binlog");
    return changes.map(({ table: name, before, after }) => {
      const table = present(tables[name], "a table behind each row of the binlog");
      return { table: name, before: shaped(table, before), after: shaped(table, after) };
    });
  }

  stop(): void {
    this.reader.stop();
  }

  private take(event: AnyBinlogEvent): void {
    const name = event.getEventName();
    if (name === "mariadbgtid") this.open = { commit: Number(String(event.gtid).split("-")[2]), changes: [] };
    const { commit, changes } = this.open;
    const isDdl = name === "query" && "query" in event && !WITHIN_TRANSACTION.test(String(event.query));
    if ((name === "xid" || isDdl) && !this.commits.has(commit)) this.commits.set(commit, isDdl ? [] : changes);
    if (!("rows" in event)) return;
    const { tableMap, tableId }: RowsEvent = event;
    for (const row of event.rows) {
      const images = name === "updaterows" ? row : { [name === "writerows" ? "after" : "before"]: row };
      const { before = null, after = null } = images as Partial<UpdateRowData>;
      changes.push({ table: tableMap[tableId].tableName, before, after });
    }
  }
}
