/** A process may read files, since none can change them. What a logger writes is dropped, and other writes refused. */
import { fileURLToPath } from "node:url";
import { callerFile } from "../caller.ts";
import { calledByLogger, isListed } from "../housekeeping.ts";
import { NeedsCopy } from "../importing.ts";
import { packageOf } from "../packages.ts";
import { runAs, type Sandbox } from "../sandbox.ts";
import { currentStack, shortPath } from "../sites.ts";
import { refuseEscape } from "./escapes.ts";
import { dispatch, functionsOf, type Callable, type Patch } from "./patch.ts";
import { offThread } from "./thread-pool.ts";

const fs = process.getBuiltinModule("node:fs");
const READS = /^(readFile|exists|stat|lstat|readdir|realpath|readlink|access)(Sync)?$/;
const STDOUT = 1;

const sync = (name: string, args: unknown[]) => runAs(undefined, () => Reflect.get(fs, `${name}Sync`)(...args));

/** Node's loader wants the text of a module. It gets that within the turn, as it would for one already imported. */
function importedText(sandbox: Sandbox, args: unknown[]): Promise<unknown> {
  const path = fileURLToPath(args[0] as URL);
  if (packageOf(path) || sandbox.options.role === "setup") return Promise.resolve(sync("readFile", args));
  throw (sandbox.failure ??= new NeedsCopy(
    `A package loads ${shortPath(path)} with import(), so all processes would share that module. ` +
      "Import it yourself, and give the package what it exports.",
  ));
}

function readLater(sandbox: Sandbox, name: string, args: unknown[]): Promise<unknown> {
  if (args[0] instanceof URL && currentStack().includes("node:internal/modules/esm/load")) {
    return importedText(sandbox, args);
  }
  // ioredis reads its own version, and only once: that must not be an event in one replay and absent from the next.
  if (isListed(callerFile())) return new Promise((resolve) => resolve(sync(name, args)));
  return offThread(sandbox, () => sync(name, args));
}

function discardingStream(): unknown {
  const { Writable } = process.getBuiltinModule("node:stream");
  const stream = new Writable({ write: (_chunk, _encoding, done) => done() });
  process.nextTick(() => stream.emit("open", STDOUT));
  return stream;
}

/** Plays a write that succeeds. A file that is opened stands for standard output, which is dropped too. */
function dropWrite(name: string, args: unknown[]): unknown {
  if (name === "createWriteStream") return discardingStream();
  const written = /^write(Sync)?$/.test(name) ? Buffer.byteLength(args[1] as string) : undefined;
  const result = name.startsWith("open") ? STDOUT : written;
  const callback = args.at(-1);
  return typeof callback === "function" ? process.nextTick(callback, null, result) : result;
}

function refuseFile(sandbox: Sandbox, name: string): Error {
  return refuseEscape(sandbox, `used the file system (${name})`, "a process may only read whole files and folders.");
}

function callbackPatch(name: string): Patch {
  return dispatch(fs, name, (sandbox, args, real) => {
    if (READS.test(name)) {
      if (name.endsWith("Sync")) return runAs(undefined, real);
      const done = args.at(-1) as Callable;
      const found = (value: unknown) => process.nextTick(done, ...(name === "exists" ? [value] : [null, value]));
      return void readLater(sandbox, name, args.slice(0, -1)).then(found, (error) => process.nextTick(done, error));
    }
    if (args[0] === STDOUT || args[0] === 2 || calledByLogger()) return dropWrite(name, args);
    throw refuseFile(sandbox, name);
  });
}

function promisePatch(name: string): Patch {
  return dispatch(fs.promises, name, (sandbox, args) => {
    if (READS.test(name)) return readLater(sandbox, name, args);
    throw refuseFile(sandbox, name);
  });
}

export function filePatches(): Patch[] {
  return [...functionsOf(fs).map(callbackPatch), ...functionsOf(fs.promises).map(promisePatch)];
}
