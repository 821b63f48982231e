/**
 * A PostgreSQL server's side of one connection. Prepared statements and portals live here, so the store gets one
 * command, with its text and values, for each statement that is described or executed.
 */
import type { PostgresRequest, Reply, SqlResult } from "../../messages.ts";
import { Fields, frame, int32, isBinary, list, PROTOCOL_VERSION, unframe } from "../../postgres/frames.ts";
import { Answers } from "../answers.ts";
import type { Link, Protocol } from "../link.ts";
import {
  completion,
  dataRows,
  description,
  detailOf,
  failure,
  NOTHING,
  notices,
  ready,
  simpleAnswer,
  welcome,
} from "./responses.ts";
import { CANCEL_REQUEST, GSS_REQUEST, SSL_REQUEST, startupSettings } from "./startup.ts";

type Message = [type: string, fields: Fields];

interface Prepared {
  sql: string;
  types: number[];
}

interface Portal extends Prepared {
  values: NonNullable<PostgresRequest["values"]>;
  formats: number[];
  /** Once it has been executed, its whole result is here, and `sent` of the rows have gone to the driver. */
  reply?: Reply;
  sent: number;
}

type Succeeded = Reply & { result: SqlResult };
type Encode = (reply: Succeeded) => Buffer[];

const LOCKING = /\bFOR\s+(NO\s+KEY\s+|KEY\s+)?(UPDATE|SHARE)\b/i;
const some = <T>(items: T[]): T[] | undefined => (items.some((item) => item !== 0) ? items : undefined);

class Session {
  readonly #link: Link;
  readonly #answers: Answers;
  readonly #statements = new Map<string, Prepared>();
  readonly #portals = new Map<string, Portal>();
  /** Messages that have not been acted on. */
  readonly #inbox: Message[] = [];
  /** Descriptions that the next Execute answers, which saves the search a step. */
  readonly #described: Encode[] = [];
  #unread: Buffer = NOTHING;
  #started = false;
  #settings: Record<string, string> | undefined;
  #status = "I";
  #listening = false;
  /** Whether the store holds an implicit transaction that the next Sync ends. */
  #unsynced = false;
  /** What follows depends on the reply to a command. */
  #waiting = false;
  /** After an error, messages up to the next Sync are dropped. */
  #skipping = false;

  constructor(link: Link) {
    this.#link = link;
    this.#answers = new Answers(link);
  }

  receive(bytes: Buffer): void {
    this.#unread = Buffer.concat([this.#unread, bytes]);
    while (!this.#started) {
      const length = this.#unread.length < 4 ? Infinity : this.#unread.readUInt32BE();
      if (this.#unread.length < length) return;
      const fields = new Fields(this.#unread.subarray(4, length));
      this.#unread = this.#unread.subarray(length);
      this.#start(fields);
    }
    const { messages, rest } = unframe(this.#unread);
    this.#unread = rest;
    this.#inbox.push(...messages);
    this.#drain();
  }

  #start(fields: Fields): void {
    const code = fields.int32();
    if (code === SSL_REQUEST || code === GSS_REQUEST)
      return this.#link.write(Buffer.from(code === SSL_REQUEST ? "S" : "N"));
    if (code === CANCEL_REQUEST)
      throw this.#link.refuse("Cancelling a query is not modelled", "use statement_timeout.");
    if (code >> 16 !== PROTOCOL_VERSION >> 16) {
      throw this.#link.refuse(
        "A client does not speak PostgreSQL's protocol",
        'the strategy has database: "postgres".',
      );
    }
    [this.#started, this.#settings] = [true, startupSettings(fields)];
    if (this.#settings?.replication) {
      throw this.#link.refuse("A replication connection is not modelled", "use binlog.subscribe in the worker.");
    }
    this.#link.write(welcome(this.#link.id, this.#link.server === "replica"));
  }

  /** A server may hold its answers back until a Sync or a Flush, so what comes before one is taken together. */
  #drain(): void {
    while (!this.#waiting && this.#inbox.some(([type]) => "SHQXF".includes(type))) {
      const [[type, fields]] = this.#inbox.splice(0, 1);
      if (!this.#skipping || type === "S" || type === "X") this.#act(type, fields);
    }
  }

  #act(type: string, fields: Fields): void {
    if (type === "Q") this.#simple(fields.cstring());
    else if (type === "P") this.#parse(fields);
    else if (type === "B") this.#bind(fields);
    else if (type === "D") this.#describe(fields.char(), fields.cstring());
    else if (type === "E") this.#execute(this.#find(this.#portals, fields.cstring()), fields.int32());
    else if (type === "C") {
      (fields.char() === "S" ? this.#statements : this.#portals).delete(fields.cstring());
      this.#answers.add(frame("3"));
    } else if (type === "S") this.#sync();
    else if (type === "X") this.#answers.add(NOTHING, true);
    else if (type !== "H") throw this.#link.refuse(`PostgreSQL's message "${type}" is not modelled`, "send queries.");
  }

  #find<T>(named: Map<string, T>, name: string): T {
    const found = named.get(name);
    if (found) return found;
    throw this.#link.refuse(`The driver uses "${name}", which it has not prepared`, "that is not modelled.");
  }

  /** The types of the messages up to and with the next Sync or Flush. */
  #ahead(): string {
    return /^[^SH]*.?/.exec(this.#inbox.map(([type]) => type).join(""))?.[0] ?? "";
  }

  #send(sql: string, request: PostgresRequest, encode: (reply: Reply) => Buffer, waits = false): void {
    if (!this.#listening && /\blisten\b/i.test(sql) && !request.values) this.#listen();
    const answer = this.#answers.reserve();
    const postgres = request.step || this.#settings ? { ...request, settings: this.#settings } : undefined;
    this.#waiting = waits;
    this.#link.query({ sql, postgres }, (reply) => {
      answer(() => {
        this.#status = detailOf(reply)?.status ?? this.#status;
        return encode(reply);
      });
      if (!waits) return;
      this.#waiting = false;
      this.#skipping = !("result" in reply);
      this.#unsynced &&= !this.#skipping;
      this.#drain();
    });
  }

  #listen(): void {
    this.#listening = true;
    this.#link.listen((push) => {
      if (push.kind !== "message") return;
      this.#link.write(frame("A", int32(0), Buffer.from(`${push.channel}\0${push.message}\0`, "latin1")));
    });
  }

  #simple(sql: string): void {
    this.#unsynced = false;
    this.#send(sql, {}, (reply) => Buffer.concat([simpleAnswer(reply), ready(this.#status)]));
  }

  #parse(fields: Fields): void {
    this.#statements.set(fields.cstring(), { sql: fields.cstring(), types: fields.list(() => fields.int32()) });
    this.#answers.add(frame("1"));
  }

  #bind(fields: Fields): void {
    const [name, statement] = [fields.cstring(), this.#find(this.#statements, fields.cstring())];
    const given = fields.list(() => fields.int16());
    const values = fields.list((at) => {
      const bytes = fields.sized();
      return bytes && (isBinary(given, at) ? { binary: bytes.toString("latin1") } : bytes.toString());
    });
    this.#portals.set(name, { ...statement, values, formats: fields.list(() => fields.int16()), sent: 0 });
    if (this.#described.length > 0) this.#described.push(() => [frame("2")]);
    else this.#answers.add(frame("2"));
  }

  /** Sends a step of the extended protocol. If another follows before the Sync, it has to know whether this failed. */
  #step(sql: string, request: PostgresRequest, encode: Encode, onReply?: (reply: Reply) => void): void {
    const waits = this.#ahead() !== "S";
    if (request.step === "execute" || this.#unsynced) this.#unsynced = waits;
    const answer = (reply: Reply): Buffer => {
      onReply?.(reply);
      return Buffer.concat([...notices(reply), ...("result" in reply ? encode(reply) : [failure(reply)])]);
    };
    this.#send(sql, { ...request, unsynced: this.#unsynced || undefined }, answer, waits);
  }

  #describe(kind: string, name: string): void {
    const portal = kind === "P" ? this.#find(this.#portals, name) : undefined;
    const { sql, types } = portal ?? this.#find(this.#statements, name);
    const encode: Encode = (reply) => [
      portal ? NOTHING : frame("t", list(detailOf(reply)?.types ?? [], int32)),
      description(reply.result, portal?.formats),
    ];
    const executesNext = portal
      ? this.#ahead().startsWith("E") && !portal.reply
      : this.#ahead().startsWith("BE") && !sql.includes("$");
    if (executesNext) this.#described.push(encode);
    else this.#step(sql, { step: "describe", types: some(types) }, encode);
  }

  #execute(portal: Portal, limit: number): void {
    const { sql, types, values, formats, reply } = portal;
    const described = this.#described.splice(0);
    const rows: Encode = (done) => {
      const [from, count] = [portal.sent, "rows" in done.result ? done.result.rows.length : 0];
      const suspends = limit > 0 && from + limit <= count;
      if (suspends && LOCKING.test(sql)) {
        throw this.#link.refuse("A cursor over a locking read is not modelled", "read all of its rows at once.");
      }
      portal.sent = suspends ? from + limit : count;
      const tag = detailOf(done)?.tag?.replace(/^SELECT \d+/, `SELECT ${portal.sent - from}`);
      return [...dataRows(done.result, from, portal.sent), suspends ? frame("s") : completion(tag)];
    };
    if (reply && "result" in reply) return this.#answers.add(Buffer.concat(rows(reply)));
    const request = { types: some(types), values: values.length > 0 ? values : undefined, formats: some(formats) };
    const encode: Encode = (done) => [...described, rows].flatMap((part) => part(done));
    this.#step(sql, { step: "execute", ...request }, encode, (given) => (portal.reply = given));
  }

  #sync(): void {
    if (this.#unsynced) this.#send("", { step: "sync" }, (reply) => ("result" in reply ? NOTHING : failure(reply)));
    this.#skipping = this.#unsynced = false;
    this.#answers.reserve()(() => ready(this.#status));
  }
}

export const postgres: Protocol = (link) => {
  const session = new Session(link);
  return (bytes) => session.receive(bytes);
};
