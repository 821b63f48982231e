import type { LabError } from "../../errors.ts";
import { calledByLogger } from "../housekeeping.ts";
import type { Sandbox } from "../sandbox.ts";
import { envHint } from "./env.ts";
import { dispatch, dispatchClass, functionsOf, type Patch } from "./patch.ts";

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
      if (name === "Worker" && calledByLogger()) return idleWorker();
      throw refuseEscape(sandbox, `used threads or their messages (${name})`);
    }),
  );
}

/** pino hands its lines to a thread that formats or ships them. This one takes them and does nothing. */
function idleWorker(): object {
  const { EventEmitter } = process.getBuiltinModule("node:events");
  return Object.assign(new EventEmitter(), { ref() {}, unref() {}, postMessage() {}, terminate: async () => 0 });
}

/** Work outside the lab is stopped before it starts. */
export function escapePatches(): Patch[] {
  const dns = process.getBuiltinModule("node:dns");
  const children = process.getBuiltinModule("node:child_process");
  const crypto = process.getBuiltinModule("node:crypto");
  const threads = process.getBuiltinModule("node:worker_threads");
  const lookups = (owner: object) => functionsOf(owner).filter((name) => /^(lookup|resolve|reverse)/.test(name));
  const pooled = ["pbkdf2", "scrypt", "hkdf", "generateKey", "generateKeyPair", "generatePrime", "checkPrime"];
  const subtle = Object.getPrototypeOf(crypto.webcrypto.subtle);
  const ciphers = functionsOf(subtle).filter((name) => name !== "constructor" && name !== "digest");
  const { Gzip } = process.getBuiltinModule("node:zlib") as unknown as { Gzip: Function };
  const zlibStream = Object.getPrototypeOf(Object.getPrototypeOf(Gzip.prototype));
  return [
    ...forbid(process.getBuiltinModule("node:dgram").Socket.prototype, ["bind"], "opened a real socket"),
    ...forbid(
      globalThis,
      ["fetch"],
      "opened a real socket",
      "for your own server, use the fetch that create() is given.",
    ),
    ...[dns, dns.promises].flatMap((owner) => forbid(owner, lookups(owner), "made a DNS query")),
    ...forbid(children.ChildProcess.prototype, ["spawn"], "started a child process"),
    ...forbid(children, ["spawnSync", "execSync", "execFileSync"], "started a child process"),
    ...forbid(crypto, pooled, "used the thread pool", "call the function's Sync form."),
    ...forbid(subtle, ciphers, "used the thread pool", "use node:crypto's synchronous functions."),
    ...["exit", "abort", "kill"].map((name) =>
      dispatch(process, name, (sandbox) => {
        const hint = `throw an error instead.${envHint(sandbox)}`;
        throw refuseEscape(sandbox, `tried to end a real process (${name})`, hint);
      }),
    ),
    ...forbidClasses(threads, ["Worker", "MessageChannel", "BroadcastChannel"]),
    ...forbidClasses(globalThis, ["MessageChannel", "BroadcastChannel"]),
    ...forbid(zlibStream, ["_transform"], "used a zlib stream", "call a function such as gzip() or gzipSync()."),
  ];
}
