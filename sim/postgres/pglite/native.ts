/** PostgreSQL's C functions and memory, as seen from JavaScript. Pointers are numbers, and a Datum is a bigint. */
import assert from "node:assert/strict";
import type { PGlite } from "@electric-sql/pglite";
import type { Exports } from "./start.ts";

export type Routine = (...args: number[]) => number;

/** The part of Emscripten's runtime that PGlite exposes and the lab uses. */
export interface Runtime {
  HEAPU8: Uint8Array;
  addFunction(routine: (...args: never[]) => unknown, signature: string): number;
  UTF8ToString(pointer: number): string;
  FS: {
    lookupPath(path: string): { node: { rdev: number } };
    registerDevice(device: number, operations: object): void;
    readFile(path: string, options: { encoding: "utf8" }): string;
    writeFile(path: string, data: string): void;
  };
}

interface Table {
  get(index: number): Routine;
  set(index: number, routine: Routine): void;
}

const ERROR = 21;
/**
 * The exceptions that mean a fault in a hook. PostgreSQL throws others to unwind from its own errors, so code that a
 * hook calls must assert with `node:assert`, and not with a plain Error.
 */
const BUGS = [assert.AssertionError, TypeError, RangeError];

/** An error code as the C macro MAKE_SQLSTATE packs it. */
const packed = (code: string): number =>
  [...Buffer.from(code)].reduce((sum, char, at) => sum + (((char - 48) & 63) << (6 * at)), 0);

export class Native {
  readonly runtime: Runtime;
  /** A fault in a hook, which PGlite would swallow. */
  bug?: unknown;
  private readonly table: Table;
  private view: DataView;

  constructor(
    pglite: PGlite,
    private readonly exports: Exports,
  ) {
    this.runtime = pglite.Module as unknown as Runtime;
    this.table = exports.__indirect_function_table as Table;
    this.view = new DataView(this.runtime.HEAPU8.buffer);
  }

  get memory(): DataView {
    const { buffer } = this.runtime.HEAPU8;
    return this.view.buffer === buffer ? this.view : (this.view = new DataView(buffer));
  }

  word(address: number): number {
    return this.memory.getUint32(address, true);
  }

  setWord(address: number, value: number): void {
    this.memory.setUint32(address, value, true);
  }

  text(pointer: number): string {
    return this.runtime.UTF8ToString(pointer);
  }

  call<Result = number>(name: string, ...args: (number | bigint)[]): Result {
    return (this.exports[name] as (...args: unknown[]) => Result)(...args);
  }

  /** The address of a global variable. */
  global(name: string): number {
    return (this.exports[name] as { value: number }).value;
  }

  /** A function pointer for a JavaScript function. `result` is Emscripten's letter for its type. */
  pointer(result: "v" | "i" | "j", arity: number, routine: (...args: number[]) => unknown): number {
    const guarded = (...args: number[]): unknown => {
      try {
        return routine(...args);
      } catch (error) {
        if (BUGS.some((kind) => error instanceof kind)) this.bug ??= error;
        throw error;
      }
    };
    return this.runtime.addFunction(guarded, result + "i".repeat(arity));
  }

  arity(pointer: number): number {
    return this.table.get(pointer).length;
  }

  /** Replaces the function behind a pointer, for everything that calls through it. */
  wrap<Result = number>(
    pointer: number,
    result: "v" | "i" | "j",
    arity: number,
    make: (original: (...args: number[]) => Result) => (...args: number[]) => Result,
  ): void {
    assert.equal(this.arity(pointer), arity, "PGlite is not the build that the lab was made for");
    const replacement = make(this.table.get(pointer) as (...args: number[]) => Result);
    this.table.set(pointer, this.table.get(this.pointer(result, arity, replacement)));
  }

  /** The function pointer of a built-in SQL function. */
  builtin(oid: number): number {
    const info = this.call("malloc", 64);
    this.call("fmgr_info", oid, info);
    const pointer = this.word(info);
    this.call("free", info);
    return pointer;
  }

  /** `ereport(ERROR, ...)`, which unwinds through the JavaScript that called it. */
  raise(code: string, message: string): never {
    const bytes = Buffer.from(`${message.replaceAll("%", "%%")}\0`);
    const format = this.call("palloc", bytes.length);
    this.runtime.HEAPU8.set(bytes, format);
    this.call("errstart", ERROR, 0);
    this.call("errcode", packed(code));
    this.call("errmsg", format, 0);
    this.call("errfinish", 0, 0, 0);
    assert.fail("an error returned");
  }
}
