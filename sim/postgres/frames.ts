/** The framing of PostgreSQL's protocol, which the lab speaks both to PGlite and to the application's driver. */

export const PROTOCOL_VERSION = 3 << 16;

export const int16 = (value: number): Buffer => Buffer.from([value >> 8, value]);
export const int32 = (value: number): Buffer => Buffer.from([value >> 24, value >> 16, value >> 8, value]);
export const cstring = (text: string): Buffer => Buffer.from(`${text}\0`);

/** A count, and then the items. */
export function list<T>(items: readonly T[], encode: (item: T, at: number) => Buffer): Buffer {
  return Buffer.concat([int16(items.length), ...items.map(encode)]);
}

/** A parameter or a cell. */
export function sized(bytes: Buffer | null): Buffer {
  return bytes ? Buffer.concat([int32(bytes.length), bytes]) : int32(-1);
}

export function frame(type: string, ...parts: Buffer[]): Buffer {
  const length = parts.reduce((sum, part) => sum + part.length, 4);
  return Buffer.concat([Buffer.from(type), int32(length), ...parts]);
}

/** Reads the fields of one message in order. */
export class Fields {
  private at = 0;

  constructor(private readonly bytes: Buffer) {}

  int16(): number {
    return this.take(2).readInt16BE();
  }

  int32(): number {
    return this.take(4).readInt32BE();
  }

  char(): string {
    return this.take(1).toString();
  }

  cstring(): string {
    return this.take(this.bytes.indexOf(0, this.at) + 1 - this.at)
      .subarray(0, -1)
      .toString();
  }

  sized(): Buffer | null {
    const length = this.int32();
    return length < 0 ? null : this.take(length);
  }

  list<T>(read: (at: number) => T): T[] {
    return Array.from({ length: this.take(2).readUInt16BE() }, (_, at) => read(at));
  }

  private take(length: number): Buffer {
    return this.bytes.subarray(this.at, (this.at += length));
  }
}

/** The whole messages at the start of `bytes`, and what is left over. */
export function unframe(bytes: Buffer): { messages: [type: string, fields: Fields][]; rest: Buffer } {
  const messages: [string, Fields][] = [];
  let at = 0;
  while (at + 5 <= bytes.length) {
    const end = at + 1 + bytes.readUInt32BE(at + 1);
    if (end > bytes.length) break;
    messages.push([String.fromCharCode(bytes[at]), new Fields(bytes.subarray(at + 5, end))]);
    at = end;
  }
  return { messages, rest: bytes.subarray(at) };
}

/** Whether a list of format codes, which may be empty or hold one for all, makes an item binary. */
export const isBinary = (formats: readonly number[], at: number): boolean => (formats[at] ?? formats[0]) === 1;
