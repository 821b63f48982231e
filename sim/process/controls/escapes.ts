import type { LabError } from "../../errors.ts";
import { runAs, type Sandbox } from "../sandbox.ts";
import { currentStack } from "../sites.ts";
import { dispatch, dispatchClass, type Patch } from "./patch.ts";

const USE_CLIENTS = "use the redis, primary and replica that create() is given, or redis.duplicate().";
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
        throw refuseEscape(sandbox, "loaded a module with import()", "import it at the top of your file as well.");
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
  const lookups = (owner: object) => functionsOf(owner).filter((name) => /^(lookup|resolve|reverse)/.test(name));
  const pooled = ["pbkdf2", "scrypt", "hkdf", "generateKey", "generateKeyPair", "generatePrime", "checkPrime"];
  const subtle = Object.getPrototypeOf(crypto.webcrypto.subtle);
  return [
    ...forbid(Socket.prototype, ["connect"], "opened a real socket", USE_CLIENTS),
    ...forbid(Server.prototype, ["listen"], "opened a real socket"),
    ...forbid(process.getBuiltinModule("node:dgram").Socket.prototype, ["bind"], "opened a real socket"),
    ...forbid(globalThis, ["fetch"], "opened a real socket"),
    ...[dns, dns.promises].flatMap((owner) => forbid(owner, lookups(owner), "made a DNS query")),
    ...forbid(children.ChildProcess.prototype, ["spawn"], "started a child process"),
    ...forbid(children, ["spawnSync", "execSync", "execFileSync"], "started a child process"),
    ...forbid(crypto, pooled, "used the thread pool", "call the function's Sync form."),
    ...forbid(subtle, functionsOf(subtle).slice(1), "used the thread pool", "use node:crypto's synchronous functions."),
    ...forbid(process, ["exit", "abort", "kill"], "tried to end a real process", "throw an error instead."),
    dispatchClass(process.getBuiltinModule("node:worker_threads"), "Worker", (sandbox) => {
      throw refuseEscape(sandbox, "started a worker thread");
    }),
    ...filePatches(),
  ];
}
