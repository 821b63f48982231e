/** A `net.Socket` with no handle, whose other end is an object in the same process. */
import type { Socket } from "node:net";

export interface Peer {
  receive(bytes: Buffer): void;
  /** The socket's owner has stopped writing, or has destroyed it. It is called for each. */
  closed(): void;
}

export interface Wire {
  write: (bytes: Buffer) => void;
  /** An orderly close. */
  end: () => void;
}

type Done = (error?: Error | null) => void;
type Attached = Socket & { [PEER]: Peer };

const PEER = Symbol("peer");

const bytesOf = (chunk: Buffer | string, encoding: BufferEncoding): Buffer =>
  typeof chunk === "string" ? Buffer.from(chunk, encoding) : chunk;

/** The methods of a socket that would use its handle. */
const METHODS = {
  _read(): void {},
  _write(this: Attached, chunk: Buffer | string, encoding: BufferEncoding, done: Done): void {
    this[PEER].receive(bytesOf(chunk, encoding));
    done();
  },
  _writev(this: Attached, chunks: { chunk: Buffer | string; encoding: BufferEncoding }[], done: Done): void {
    this[PEER].receive(Buffer.concat(chunks.map(({ chunk, encoding }) => bytesOf(chunk, encoding))));
    done();
  },
  _final(this: Attached, done: Done): void {
    this[PEER].closed();
    done();
  },
  _destroy(this: Attached, error: Error | null, done: Done): void {
    Object.assign(this, { connecting: false })[PEER].closed();
    done(error);
    process.nextTick(() => this.emit("close", Boolean(error)));
  },
};

const PENDING = {
  configurable: true,
  get(this: Socket): boolean {
    return this.connecting || this.destroyed;
  },
};

export function systemError(syscall: string, code: string, address = ""): Error {
  return Object.assign(new Error(`${syscall} ${code} ${address}`.trim()), { code, syscall });
}

export const peerOf = (socket: object): Peer | undefined => (socket as Attached)[PEER];

export function attach(socket: Socket, peer: Peer): Wire {
  Object.defineProperty(Object.assign(socket, METHODS), "pending", PENDING);
  (socket as Attached)[PEER] = peer;
  return {
    write(bytes) {
      if (socket.destroyed) return;
      // A stream with nothing to hold back or decode would do the same, some ticks later.
      if (socket.readableFlowing && socket.readableLength === 0 && !socket.readableEncoding) socket.emit("data", bytes);
      else socket.push(bytes);
    },
    end() {
      if (socket.destroyed) return;
      socket.push(null);
      // As in Node, a socket that nobody reads still learns of its end.
      socket.read(0);
    },
  };
}
