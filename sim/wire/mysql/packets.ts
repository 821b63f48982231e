/**
 * The framing and the basic types of the MySQL protocol. mysql2 has a server side, but it finds the parameters of a
 * prepared statement by guessing at their bytes, and writes every binary cell as a string.
 * Payloads are built as `Bytes`: one character for each byte.
 */
import type { Bytes } from "../../messages.ts";

const HEADER_BYTES = 4;
/** A payload of this length goes on in the next packet. */
const MAX_PAYLOAD = 0xff_ffff;

// prettier-ignore
export const TYPES = {
  DECIMAL: 0, TINY: 1, SHORT: 2, LONG: 3, FLOAT: 4, DOUBLE: 5, NULL: 6, TIMESTAMP: 7, LONGLONG: 8, INT24: 9, DATE: 10,
  TIME: 11, DATETIME: 12, YEAR: 13, VARCHAR: 15, BIT: 16, JSON: 245, NEWDECIMAL: 246, ENUM: 247, SET: 248,
  TINY_BLOB: 249, MEDIUM_BLOB: 250, LONG_BLOB: 251, BLOB: 252, VAR_STRING: 253, STRING: 254,
};

/** The size of each integer type in the binary protocol. */
export const INTEGER_BYTES: Record<number, number | undefined> = {
  [TYPES.TINY]: 1,
  [TYPES.SHORT]: 2,
  [TYPES.YEAR]: 2,
  [TYPES.LONG]: 4,
  [TYPES.INT24]: 4,
  [TYPES.LONGLONG]: 8,
};

export const DATE_TYPES = [TYPES.DATE, TYPES.DATETIME, TYPES.TIMESTAMP];

export function utf8(text: string): Bytes {
  return Buffer.byteLength(text) === text.length ? text : Buffer.from(text).toString("latin1");
}

/** A whole number that is not negative, lowest byte first. */
export function uint(value: number, size: number): Bytes {
  let bytes = "";
  for (let rest = value; bytes.length < size; rest = Math.floor(rest / 256)) bytes += String.fromCharCode(rest % 256);
  return bytes;
}

export function lengthCoded(value: number): Bytes {
  if (value < 251) return uint(value, 1);
  if (value < 2 ** 16) return `\xfc${uint(value, 2)}`;
  return value < 2 ** 24 ? `\xfd${uint(value, 3)}` : `\xfe${uint(value, 8)}`;
}

export const withLength = (bytes: Bytes): Bytes => lengthCoded(bytes.length) + bytes;

/** The packets for these payloads, numbered from `sequence`. */
export function frame(payloads: Bytes[], sequence: number): Buffer {
  let bytes = "";
  for (const payload of payloads) {
    for (let at = 0; at <= payload.length; at += MAX_PAYLOAD) {
      const part = payload.slice(at, at + MAX_PAYLOAD);
      bytes += uint(part.length, 3) + uint(sequence++, 1) + part;
    }
  }
  return Buffer.from(bytes, "latin1");
}

/** Splits what a client writes into packets. No command is long enough to need two. */
export class Packets {
  #bytes: Buffer = Buffer.alloc(0);

  add(bytes: Buffer): void {
    this.#bytes = this.#bytes.length === 0 ? bytes : Buffer.concat([this.#bytes, bytes]);
  }

  next(): { payload: Buffer; sequence: number } | undefined {
    const bytes = this.#bytes;
    const end = bytes.length < HEADER_BYTES ? Infinity : HEADER_BYTES + bytes.readUIntLE(0, 3);
    if (bytes.length < end) return undefined;
    this.#bytes = bytes.subarray(end);
    return { payload: bytes.subarray(HEADER_BYTES, end), sequence: bytes[3] };
  }
}

export class Reader {
  readonly #payload: Buffer;
  #at: number;

  constructor(payload: Buffer, at: number) {
    this.#payload = payload;
    this.#at = at;
  }

  bytes(length: number): Buffer {
    return this.#payload.subarray(this.#at, (this.#at += length));
  }

  uint(size: number): number {
    return this.bytes(size).readUIntLE(0, size);
  }

  withLength(): Buffer {
    const first = this.uint(1);
    if (first < 251) return this.bytes(first);
    return this.bytes(first === 0xfe ? this.bytes(8).readUIntLE(0, 6) : this.uint(first === 0xfc ? 2 : 3));
  }
}
