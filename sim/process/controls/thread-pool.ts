/** Work that Node does on another thread. The lab does it at once, and only the moment of its answer is in question. */
import type { Sandbox } from "../sandbox.ts";
import { VirtualTimer } from "../timer.ts";
import { dispatch, functionsOf, type Callable, type Patch } from "./patch.ts";

/** The answer is an event only if another event could come first. Start-up has no request to race with. */
export async function offThread<T>(sandbox: Sandbox, work: () => T): Promise<T> {
  try {
    return work();
  } finally {
    // The caller may start more work before it waits for this.
    await new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
    if (!sandbox.starting && sandbox.interruptible) {
      await new Promise<void>((resolve) => new VirtualTimer(sandbox, "immediate", 0, resolve));
    }
  }
}

/** Cached values are often compressed. */
function zlibPatches(): Patch[] {
  const zlib = process.getBuiltinModule("node:zlib");
  const oneShots = functionsOf(zlib).filter((name) => `${name}Sync` in zlib);
  return oneShots.map((name) =>
    dispatch(zlib, name, (_, args) => {
      const callback = args.at(-1) as Callable;
      try {
        setImmediate(callback, null, Reflect.get(zlib, `${name}Sync`)(...args.slice(0, -1)));
      } catch (error) {
        setImmediate(callback, error);
      }
    }),
  );
}

/** Cache keys are often hashed. */
function digestPatch(): Patch {
  const crypto = process.getBuiltinModule("node:crypto");
  type Args = [string | { name: string }, ArrayBuffer | NodeJS.ArrayBufferView];
  return dispatch(Object.getPrototypeOf(crypto.webcrypto.subtle), "digest", (sandbox, [algorithm, data]: Args) =>
    offThread(sandbox, () => {
      const hash = crypto.createHash(typeof algorithm === "string" ? algorithm : algorithm.name);
      if (typeof data === "string") throw new TypeError("The data to digest must be an ArrayBuffer or a view of one.");
      return Uint8Array.from(hash.update(ArrayBuffer.isView(data) ? data : new Uint8Array(data)).digest()).buffer;
    }),
  );
}

/** Libraries compile their WebAssembly once, so no later process would repeat an event for it. */
function webAssemblyPatches(): Patch[] {
  const wasm = Reflect.get(globalThis, "WebAssembly");
  return [
    dispatch(wasm, "compile", async (_, [bytes]) => new wasm.Module(bytes)),
    dispatch(wasm, "instantiate", async (_, [source, imports]) => {
      if (source instanceof wasm.Module) return new wasm.Instance(source, imports);
      const module = new wasm.Module(source);
      return { module, instance: new wasm.Instance(module, imports) };
    }),
  ];
}

export function threadPoolPatches(): Patch[] {
  return [...zlibPatches(), digestPatch(), ...webAssemblyPatches()];
}
