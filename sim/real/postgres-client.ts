/** A connection to a real PostgreSQL that takes the model's commands as they are, and gives replies in its form. */
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import type { PostgresDetail, PostgresRequest, Push, Reply } from "../messages.ts";
import { type Answer, decodeAnswer, encodeRequest, replyOf, rowsOf } from "../postgres/exchange.ts";
import { cstring, int32, PROTOCOL_VERSION, unframe } from "../postgres/frames.ts";

/** What ends the answer to a request that has no Sync. */
const ENDS_UNSYNCED = { execute: "CIE", describe: "TnE" };

export const socketIn = (directory: string, port = 5432): string => join(directory, `.s.PGSQL.${port}`);

export class PostgresClient {
  pid = 0;
  status: PostgresDetail["status"] = "I";
  onPush: (push: Push) => void = () => {};
  private unread: Buffer = Buffer.alloc(0);
  private received: Buffer[] = [];
  private pending?: { ends: string; resolve(answer: Answer): void; reject(error: Error): void };

  static async connect(directory: string, settings: Record<string, string> = {}): Promise<PostgresClient> {
    const client = new PostgresClient(connect(socketIn(directory)));
    const pairs = Object.entries({ user: "postgres", database: "postgres", ...settings }).flat();
    const body = Buffer.concat([int32(PROTOCOL_VERSION), ...[...pairs, ""].map(cstring)]);
    await client.exchange(Buffer.concat([int32(body.length + 4), body]), "Z");
    return client;
  }

  private constructor(private readonly socket: Socket) {
    socket.on("data", (bytes: Buffer) => this.receive(bytes));
    socket.on("error", (error) => this.pending?.reject(error));
    socket.on("close", () => {
      const { error } = decodeAnswer(Buffer.concat(this.received));
      this.pending?.reject(new Error(error?.M ?? "PostgreSQL closed the connection"));
    });
  }

  send(sql: string, request?: PostgresRequest): Promise<Answer> {
    const step = request?.unsynced && request.step !== "sync" ? request.step : undefined;
    return this.exchange(encodeRequest(sql, request), step ? ENDS_UNSYNCED[step] : "Z");
  }

  async ask(sql: string, request?: PostgresRequest): Promise<Reply> {
    const answer = await this.send(sql, request);
    return replyOf(answer, this.status);
  }

  /** The rows of the last statement. An error is thrown. */
  async rows(sql: string): Promise<(string | null)[][]> {
    const { completed, error } = await this.send(sql);
    if (error) throw new Error(`PostgreSQL answered "${error.M}" to: ${sql}`);
    return completed.slice(-1).flatMap(rowsOf);
  }

  close(): void {
    this.pending = undefined;
    this.socket.destroy();
  }

  private exchange(bytes: Buffer, ends: string): Promise<Answer> {
    return new Promise((resolve, reject) => {
      this.pending = { ends, resolve, reject };
      this.socket.write(bytes);
    });
  }

  private receive(bytes: Buffer): void {
    const whole = Buffer.concat([this.unread, bytes]);
    const { messages, rest } = unframe(whole);
    this.received.push(whole.subarray(0, whole.length - rest.length));
    this.unread = rest;
    const { pending } = this;
    for (const [type, fields] of messages) {
      if (type === "K") this.pid = fields.int32();
      if (type === "Z") this.status = fields.char() as PostgresDetail["status"];
      if (type !== "A") continue;
      fields.int32();
      const [channel, message] = [fields.cstring(), fields.cstring()].map((it) => Buffer.from(it).toString("latin1"));
      this.onPush({ kind: "message", channel, message });
    }
    if (!pending || !messages.some(([type]) => pending.ends.includes(type))) return;
    this.pending = undefined;
    pending.resolve(decodeAnswer(Buffer.concat(this.received.splice(0))));
  }
}
