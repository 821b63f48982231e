import { AsyncResource } from "node:async_hooks";
import type { Socket } from "node:net";
import type { CacheCommand, Command, DatabaseCommand, Push, Reply } from "../messages.ts";
import type { Issuer, Sandbox } from "../process/sandbox.ts";
import type { Link, Protocol, Server } from "./link.ts";
import { attach, type Peer, peerOf, systemError, type Wire } from "./socket.ts";

/** The connection behind a driver's socket, if that is a simulated one. */
export function connectionOf(socket: object | undefined): Connection | undefined {
  const peer = socket && peerOf(socket);
  return peer instanceof Connection ? peer : undefined;
}

/** One simulated connection, from the dial to the close: what lies between a driver's socket and its process's outputs. */
export class Connection implements Link, Peer {
  readonly server: Server;
  readonly id: number;
  /** On whose behalf the driver is writing, where a hook in the driver can tell. */
  issuer: Issuer | undefined;
  /** The same for each message that the driver has encoded and the protocol has yet to decode. */
  readonly issuers: Issuer[] = [];
  /** What the next statement is to a replica. A pool that lends the connection for one query clears it. */
  held: DatabaseCommand["held"] = "first";
  /** Keeps the server out of reach, for a driver that holds on to its commands when a connection drops. */
  onOutage: (() => void) | undefined;
  readonly #sandbox: Sandbox;
  readonly #socket: Socket;
  readonly #protocol: Protocol;
  #wire: Wire;
  /** As on a real socket, replies arrive in the asynchronous context of the dial. */
  readonly #context = new AsyncResource("Connection");
  #state: "connecting" | "open" | "closing" | "closed" = "connecting";
  #session: ((bytes: Buffer) => void) | undefined;
  /** The process's number for it, taken with the first command: a connection that sends none leaves no trace. */
  #number: number | undefined;
  /** The timer that stands for the time that connecting takes. */
  #connectingOp: number | undefined;
  /** Oldest first, which is the order of their replies. */
  readonly #unanswered: number[] = [];
  /** What the driver wrote before the connection was made. */
  readonly #early: Buffer[] = [];
  #outgoing: Buffer[] = [];
  readonly #flush = (): void => {
    const chunks = this.#outgoing;
    const bytes = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
    this.#outgoing = [];
    this.#context.runInAsyncScope(this.#wire.write, undefined, bytes);
  };

  constructor(sandbox: Sandbox, socket: Socket, server: Server, protocol: Protocol) {
    this.server = server === "replica" && sandbox.amendment?.avoidsReplicas ? "primary" : server;
    this.id = ++sandbox.dials;
    sandbox.unconnected++;
    this.#sandbox = sandbox;
    this.#socket = socket;
    this.#protocol = protocol;
    this.#wire = attach(socket, this);
    Object.assign(socket, { connecting: true });
    sandbox.defer(() => this.#connect());
  }

  /** Finishes connecting now. */
  open(): void {
    if (this.#state !== "connecting") return;
    this.#sandbox.unconnected--;
    this.#state = "open";
    const session = (this.#session = this.#protocol(this));
    for (const bytes of this.#early) session(bytes);
    const socket = Object.assign(this.#socket, { connecting: false });
    socket.emit("connect");
    socket.emit("ready");
  }

  /** From now on the driver reads and writes through this socket, as it does once it has started TLS. */
  moveTo(socket: Socket): void {
    this.#wire = attach(socket, this);
    socket.once("close", () => this.#socket.destroy());
    this.#socket.once("close", () => socket.destroy());
  }

  /** Fails to connect, as when nothing listens at the address. */
  reject(): void {
    this.#socket.destroy(systemError("connect", "ECONNREFUSED", this.server));
  }

  receive(bytes: Buffer): void {
    if (this.#state === "connecting") this.#early.push(bytes);
    else if (this.#state === "open") this.#session?.(bytes);
  }

  /** A server answers what it was sent before it sees that the client has stopped writing. */
  closed(): void {
    if (this.#connectingOp !== undefined) this.#sandbox.cancel(this.#connectingOp);
    if (this.#state === "connecting") this.#sandbox.unconnected--;
    this.#release();
    if (this.#state !== "closed") this.#state = "closing";
    if (this.#unanswered.length === 0 || this.#socket.destroyed) this.end();
  }

  write(bytes: Buffer): void {
    if (this.#state !== "closed" && this.#outgoing.push(bytes) === 1) this.#sandbox.deferred.push(this.#flush);
  }

  send(command: CacheCommand, onReply: (reply: Reply) => void): void {
    this.#send(command, onReply);
  }

  query(statement: Omit<DatabaseCommand, "store" | "server" | "held">, onReply: (reply: Reply) => void): void {
    const command: DatabaseCommand = { store: "database", server: this.server as "primary" | "replica", ...statement };
    if (this.server === "replica" && this.held) [command.held, this.held] = [this.held, "later"];
    this.#send(command, onReply);
  }

  listen(onPush: (push: Push) => void): void {
    this.#sandbox.listen(this.#numbered(), (push) => this.#context.runInAsyncScope(onPush, undefined, push));
  }

  decoded(): void {
    this.issuer = this.issuers.shift();
  }

  defer(work: () => void): void {
    this.#sandbox.defer(work);
  }

  renew(): void {
    this.#release();
    if (this.#number !== undefined) this.#sandbox.drops.delete(this.#number);
    this.#number = undefined;
    this.held &&= "first";
  }

  end(): void {
    if (this.#state === "closed") return;
    this.renew();
    this.#state = "closed";
    this.#sandbox.deferred.push(() => this.#context.runInAsyncScope(this.#wire.end));
  }

  refuse(what: string, hint: string): Error {
    return this.#sandbox.refuse(what, hint, this.issuer?.site);
  }

  #connect(): void {
    if (this.#state !== "connecting") return;
    const sandbox = this.#sandbox;
    const finish = (): void => {
      if (sandbox.options.announces && this.server === "cache")
        sandbox.output({ kind: "open", connection: this.#numbered() });
      this.open();
    };
    if (!sandbox.interruptible && !sandbox.mayServeFirst) return finish();
    this.#connectingOp = sandbox.connecting(() => this.#context.runInAsyncScope(finish));
  }

  #numbered(): number {
    if (this.#number === undefined) {
      this.#number = this.#sandbox.connect();
      this.#sandbox.drops.set(this.#number, (outage) => this.#context.runInAsyncScope(() => this.#drop(outage)));
    }
    return this.#number;
  }

  #send(command: Command, onReply: (reply: Reply) => void): void {
    if (this.#state !== "open") return;
    const answer = (reply: Reply): void => {
      this.#unanswered.shift();
      if (this.#state === "closed") return;
      onReply(reply);
      if (this.#state === "closing" && this.#unanswered.length === 0) this.end();
    };
    this.#unanswered.push(this.#sandbox.send(this.#numbered(), command, answer, this.issuer));
  }

  /** Tells the store, which then forgets the connection's transaction and subscriptions. */
  #release(): void {
    if (this.#state !== "open" || this.#number === undefined) return;
    this.#sandbox.close(this.#number, this.server === "cache" ? "cache" : "database");
  }

  #drop(outage: boolean): void {
    for (const op of this.#unanswered) this.#sandbox.replies.delete(op);
    this.#state = "closing";
    this.end();
    if (outage) this.onOutage?.();
  }
}
