/** Stands between a primary and a streaming replica, and holds back the write-ahead log beyond a chosen position. */
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { frame } from "../postgres/frames.ts";
import { socketIn } from "./postgres-client.ts";

/** An XLogData message begins with its type, its position, the end of the server's log and the time. */
const HEADER = 25;

export class WalRelay {
  private limit = 0n;
  private readonly held: { start: bigint; header: Buffer; log: Buffer }[] = [];
  private readonly sockets: Socket[] = [];
  private replica?: Socket;
  private readonly server = createServer((replica) => this.relay(replica));

  constructor(private readonly primary: string) {}

  /** Listens beside the primary's own socket, as if it were a server on another port. */
  async listen(port: number): Promise<void> {
    await once(this.server.listen(socketIn(this.primary, port)), "listening");
    // The folder is private to the server's user, who may not be this process's.
    chmodSync(socketIn(this.primary, port), 0o777);
  }

  allow(limit: bigint): void {
    this.limit = limit;
    for (let next = this.held[0]; next && next.start < limit; next = this.held[0]) {
      const { start, header, log } = next;
      const length = Math.min(log.length, Number(limit - start));
      header.writeBigUInt64BE(start, 1);
      this.replica?.write(frame("d", header, log.subarray(0, length)));
      if (length === log.length) this.held.shift();
      else Object.assign(next, { start: limit, log: log.subarray(length) });
    }
  }

  close(): void {
    for (const socket of this.sockets) socket.destroy();
    this.server.close();
  }

  private relay(replica: Socket): void {
    const primary = connect(socketIn(this.primary));
    this.sockets.push(replica, primary);
    [this.replica, this.held.length] = [replica, 0];
    replica.on("error", () => {}).pipe(primary.on("error", () => {}));
    let unread: Buffer = Buffer.alloc(0);
    primary.on("data", (bytes: Buffer) => {
      unread = Buffer.concat([unread, bytes]);
      while (unread.length >= 5 && unread.length > unread.readUInt32BE(1)) {
        const message = unread.subarray(0, 1 + unread.readUInt32BE(1));
        unread = unread.subarray(message.length);
        const body = message.subarray(5);
        if (message.toString("latin1", 0, 1) + body.toString("latin1", 0, 1) !== "dw") replica.write(message);
        else
          this.held.push({
            start: body.readBigUInt64BE(1),
            header: body.subarray(0, HEADER),
            log: body.subarray(HEADER),
          });
      }
      this.allow(this.limit);
    });
  }
}
