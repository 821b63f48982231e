import type { LabError } from "../../errors.ts";
import { runAs, type Sandbox } from "../sandbox.ts";
import { currentStack } from "../sites.ts";
import { dispatch, dispatchClass, intercept, type Callable, type Patch } from "./patch.ts";

const USE_CLIENTS =
  "use the redis (an ioredis client), primary and replica that create() is given, or redis.duplicate(). " +
  "An ORM that connects by itself takes the mysql2 that create() is given as its driver.";
const READS = new Set(["readFileSync", "existsSync", "statSync", "lstatSync", "readdirSync", "realpathSync"]);

export function refuseEscape(sandbox: Sandbox, what: string, hint = "the lab cannot order or repeat that."): LabError {
  return sandbox.refuse(`The strategy ${what}`, hint);
}

function forbid(owner: object, names: string[], what: string, hint?: string): Patch[] {
  return names.map((name) =>
    dispatch(owner, name, (sandbox) => {
      throw refuseEscape(sandbox, `${what} (${name})`, hint);
    }),
  );
}

function forbidClasses(owner: object, names: string[]): Patch[] {
  return names.map((name) =>
    dispatchClass(owner, name, (sandbox) => {
      throw refuseEscape(sandbox, `used threads or their messages (${name})`);
    }),
  );
}

/** Cached values are often compressed. A one-shot call is done at once, and answers when the scheduler chooses. */
function zlibPatches(): Patch[] {
  const zlib = process.getBuiltinModule("node:zlib");
  const oneShots = functionsOf(zlib).filter((name) => `${name}Sync` in zlib);
  const base = Object.getPrototypeOf(Object.getPrototypeOf(Reflect.get(zlib, "Gzip").prototype));
  return [
    ...forbid(base, ["_transform"], "used a zlib stream", "call a function such as gzip() or gzipSync()."),
    ...oneShots.map((name) =>
      dispatch(zlib, name, (_, args) => {
        const callback = args.at(-1) as Callable;
        try {
          setImmediate(callback, null, Reflect.get(zlib, `${name}Sync`)(...args.slice(0, -1)));
        } catch (error) {
          setImmediate(callback, error);
        }
      }),
    ),
  ];
}

/** The functions of a module, without its classes and getters. */
function functionsOf(module: object): string[] {
  return Object.entries(Object.getOwnPropertyDescriptors(module))
    .filter(([name, { value }]) => /^[a-z]/.test(name) && typeof value === "function")
    .map(([name]) => name);
}

function filePatches(): Patch[] {
  const fs = process.getBuiltinModule("node:fs");
  const guard = (owner: object, name: string) =>
    dispatch(owner, name, (sandbox, args: [string], real) => {
      if (sandbox.evaluating && READS.has(name)) return runAs(undefined, real);
      if (sandbox.evaluating && owner === fs.promises && READS.has(`${name}Sync`)) {
        return new Promise((resolve) => resolve(fs[`${name}Sync` as "readFileSync"](...args)));
      }
      // Loggers such as pino write straight to standard output.
      if (name === "writeSync" && [1, 2].includes(Number(args[0]))) return Buffer.byteLength((args as string[])[1]);
      const stack = currentStack();
      // `require.resolve` looks for files, and source-map support reads them while it formats a stack.
      if (/node:internal\/modules\/cjs\/|prepareStackTrace/.test(stack)) return runAs(undefined, real);
      if (stack.includes("node:internal/modules/esm/")) {
        throw refuseEscape(
          sandbox,
          `loaded ${String(args[0])} with import()`,
          "import it at the top of your file as well.",
        );
      }
      throw refuseEscape(sandbox, `used the file system (${name})`, "read files at the top level of a module.");
    });
  return [fs, fs.promises].flatMap((owner) => functionsOf(owner).map((name) => guard(owner, name)));
}

/** Work outside the lab is stopped before it starts. */
export function escapePatches(): Patch[] {
  const { Socket, Server } = process.getBuiltinModule("node:net");
  const dns = process.getBuiltinModule("node:dns");
  const children = process.getBuiltinModule("node:child_process");
  const crypto = process.getBuiltinModule("node:crypto");
  const threads = process.getBuiltinModule("node:worker_threads");
  const lookups = (owner: object) => functionsOf(owner).filter((name) => /^(lookup|resolve|reverse)/.test(name));
  const pooled = ["pbkdf2", "scrypt", "hkdf", "generateKey", "generateKeyPair", "generatePrime", "checkPrime"];
  const subtle = Object.getPrototypeOf(crypto.webcrypto.subtle);
  return [
    // The socket is left unconnected: while a library is imported, there may be nothing to catch an error.
    intercept(Socket.prototype, "connect", (sandbox, _, socket) => {
      refuseEscape(sandbox, "opened a real socket", USE_CLIENTS);
      return socket;
    }),
    ...forbid(Server.prototype, ["listen"], "opened a real socket"),
    ...forbid(process.getBuiltinModule("node:dgram").Socket.prototype, ["bind"], "opened a real socket"),
    ...forbid(globalThis, ["fetch"], "opened a real socket"),
    ...[dns, dns.promises].flatMap((owner) => forbid(owner, lookups(owner), "made a DNS query")),
    ...forbid(children.ChildProcess.prototype, ["spawn"], "started a child process"),
    ...forbid(children, ["spawnSync", "execSync", "execFileSync"], "started a child process"),
    ...forbid(crypto, pooled, "used the thread pool", "call the function's Sync form."),
    ...forbid(subtle, functionsOf(subtle).slice(1), "used the thread pool", "use node:crypto's synchronous functions."),
    ...forbid(process, ["exit", "abort", "kill"], "tried to end a real process", "throw an error instead."),
    ...forbid(Reflect.get(globalThis, "WebAssembly"), ["compile", "instantiate"], "used the thread pool"),
    ...forbidClasses(threads, ["Worker", "MessageChannel", "BroadcastChannel"]),
    ...forbidClasses(globalThis, ["MessageChannel", "BroadcastChannel"]),
    ...zlibPatches(),
    ...filePatches(),
  ];
}
