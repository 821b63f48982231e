/** One HTTP request and its response, between Node's own client and server, over streams in memory. */
import type { IncomingMessage } from "node:http";
import type { Server } from "node:net";
import { Duplex } from "node:stream";
import { inNewContext } from "../async-context.ts";
import type { Sandbox } from "../sandbox.ts";
import { LOOPBACK } from "./listen.ts";

const CLIENT_PORT = 40000;

/** One end of a connection, with what frameworks ask of a socket. */
class End extends Duplex {
  readonly remoteAddress = LOOPBACK.address;
  readonly remoteFamily = LOOPBACK.family;
  readonly localAddress = LOOPBACK.address;
  other: End = this;
  /** Node's HTTP code keeps this here until the connection closes. */
  declare parser?: { close(): void } | null;

  constructor(
    readonly localPort: number,
    readonly remotePort: number,
  ) {
    super();
  }

  override _read(): void {}

  override _write(bytes: Buffer, _: string, done: () => void): void {
    // The other end may be in the middle of parsing.
    process.nextTick(() => this.other.destroyed || this.other.push(bytes));
    done();
  }

  override _final(done: () => void): void {
    process.nextTick(() => this.other.push(null));
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this._final(() => done(error));
  }

  address = () => ({ ...LOOPBACK, port: this.localPort });
  setTimeout = () => this;
  setNoDelay = () => this;
  setKeepAlive = () => this;
}

export interface Outgoing {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body: Buffer | undefined;
}

export interface Exchanged {
  response: IncomingMessage;
  body: Buffer;
  /** Whether Express matched a route. */
  routed: boolean;
}

export function exchange(sandbox: Sandbox, server: Server, port: number, outgoing: Outgoing): Promise<Exchanged> {
  const { url, method, headers, body } = outgoing;
  const [near, far] = [new End(CLIENT_PORT, port), new End(port, CLIENT_PORT)];
  [near.other, far.other] = [far, near];
  // A parser is not collected as garbage, and the search abandons most requests halfway.
  const free = () => [near, far].forEach((end) => end.parser?.close());
  sandbox.cleanups.push(free);
  let received: IncomingMessage | undefined;
  const note = (request: IncomingMessage) => {
    if (request.socket !== (far as Duplex)) return;
    received = request;
    server.off("request", note);
  };
  server.prependListener("request", note);
  inNewContext(() => server.emit("setSecureContext" in server ? "secureConnection" : "connection", far));
  return new Promise<Exchanged>((resolve, reject) => {
    const options = { method, path: url.pathname + url.search, headers, createConnection: () => near as never };
    const request = process.getBuiltinModule("node:http").request(options, (response) => {
      const chunks: Buffer[] = [];
      response.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
      response.on("end", () => resolve({ response, body: Buffer.concat(chunks), routed: "route" in (received ?? {}) }));
    });
    request.on("error", reject).end(body);
  }).finally(() => {
    const index = sandbox.cleanups.indexOf(free);
    if (index >= 0) sandbox.cleanups.splice(index, 1);
  });
}
