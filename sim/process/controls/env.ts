/** `process.env`: the real variables, then the strategy's `env`, then whatever this one process has written. */
import { basename } from "node:path";
import { cached } from "../../intern.ts";
import { callerFile } from "../caller.ts";
import { isListed } from "../housekeeping.ts";
import { accountable } from "../importing.ts";
import { packageOf } from "../packages.ts";
import { running, type Sandbox } from "../sandbox.ts";
import type { Patch } from "./patch.ts";

/** Libraries ask for these in case they are set, and no application is missing them. */
const OPTIONAL = /^(NODE_|DEBUG|NO_|FORCE_|DOTENV_|NEST_|TERM|COLOR|CI$|toJSON$|then$|__)/;
const MAX_NAMED = 6;

/** By package: the variables that it read as it was imported, and whether it wrote any. */
const usedAtImport = new Map<string, { read: Set<string>; wrote: boolean }>();
/** The variables that each process looked for in vain, and whether it was for the application's own settings. */
const unset = new WeakMap<Sandbox, Map<string, boolean>>();

function readsSettings(file = ""): boolean {
  const folder = packageOf(file);
  return !folder || /config|env/.test(basename(folder));
}

function importUse() {
  const file = callerFile();
  const folder = file && !isListed(file) && packageOf(file);
  return folder ? cached(usedAtImport, folder, () => ({ read: new Set<string>(), wrote: false })) : undefined;
}

/** The packages that cannot be imported once for all processes, as they would not see `env` or would lose a write. */
export function packagesNeeding(env: object = {}): string[] {
  const names = Object.keys(env).filter((name) => !OPTIONAL.test(name));
  return [...usedAtImport]
    .filter(([, { read, wrote }]) => wrote || names.some((name) => read.has(name)))
    .map(([folder]) => folder);
}

/**
 * A sentence to append to an error, about the variables that the process looked for in vain. With `named`, it has only
 * those that the error itself mentions.
 */
export function envHint(sandbox: Sandbox, error = "", named = false): string {
  const missing = [...(unset.get(sandbox) ?? [])].filter(([name]) => sandbox.env.get(name) === undefined);
  const mentioned = missing.filter(([name]) => error.split(/\W+/).includes(name));
  const likely = mentioned.length > 0 || named ? mentioned : missing.filter(([, isSetting]) => isSetting);
  const names = likely.slice(-MAX_NAMED).map(([name]) => name);
  if (names.length === 0) return "";
  const [list, verb] = [names.join(", "), names.length > 1 ? "are" : "is"];
  return `\n${list} ${verb} not set. If the application needs that, add it to the strategy: env: { ${names.at(-1)}: "..." }`;
}

/** A zone's offsets in winter and in summer, or nothing if there is no such zone. */
function offsetsOf(timeZone: string | undefined): string | undefined {
  try {
    const format = new Intl.DateTimeFormat("en", { timeZone, timeStyle: "short" });
    return [0, 6].map((month) => format.format(Date.UTC(2030, month))).join();
  } catch {
    return undefined;
  }
}

export function setVariable(sandbox: Sandbox, name: string, value: string | undefined): void {
  sandbox.env.set(name, value);
  // Dates follow the real variable, which all processes share.
  if (name === "TZ" && value && offsetsOf(value) !== offsetsOf(undefined)) {
    sandbox.refuse(`A process cannot have a time zone of its own`, `run the lab with TZ=${value} in its environment.`);
  }
}

function view(real: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  function valueOf(name: string | symbol): string | undefined {
    if (typeof name === "symbol") return undefined;
    const own = accountable()?.env;
    return own?.has(name) ? own.get(name) : Object.hasOwn(real, name) ? real[name] : undefined;
  }
  function write(name: string | symbol, value: string | undefined): boolean {
    const sandbox = accountable();
    if (!sandbox) return value === undefined ? Reflect.deleteProperty(real, name) : Reflect.set(real, name, value);
    const use = running ? undefined : importUse();
    if (use && !OPTIONAL.test(String(name))) use.wrote = true;
    setVariable(sandbox, String(name), value);
    return true;
  }
  return new Proxy(real, {
    get(_, name) {
      const value = valueOf(name);
      if (typeof name === "symbol" || (value === undefined && name in Object.prototype)) return Reflect.get(real, name);
      if (!running) {
        if (accountable()) importUse()?.read.add(name);
      } else if (value === undefined && !OPTIONAL.test(name)) {
        const names = cached(unset, running, () => new Map<string, boolean>());
        if (!names.has(name)) names.set(name, readsSettings(callerFile()));
      }
      return value;
    },
    set: (_, name, value) => write(name, String(value)),
    defineProperty: (_, name, { value }) => write(name, String(value)),
    deleteProperty: (_, name) => write(name, undefined),
    has: (_, name) => valueOf(name) !== undefined || name in Object.prototype,
    ownKeys() {
      const sandbox = accountable();
      const names = new Set([...Object.keys(real), ...(sandbox?.env.keys() ?? [])]);
      return [...names].filter((name) => valueOf(name) !== undefined);
    },
    getOwnPropertyDescriptor(_, name) {
      const value = valueOf(name);
      return value === undefined ? undefined : { value, writable: true, enumerable: true, configurable: true };
    },
  });
}

export function envPatches(): Patch[] {
  const views = new WeakMap<object, NodeJS.ProcessEnv>();
  function install() {
    const real = process.env;
    const proxy = cached(views, real, () => view(real));
    const plain = Object.getOwnPropertyDescriptor(process, "env") ?? {};
    Object.defineProperty(process, "env", {
      get: () => proxy,
      // Code also adds variables with `process.env = { ...process.env, A: "1" }`.
      set(next: NodeJS.ProcessEnv) {
        const values = { ...next };
        for (const name of Object.keys(proxy)) if (!(name in values)) delete proxy[name];
        Object.assign(proxy, values);
      },
    });
    return () => Object.defineProperty(process, "env", plain);
  }
  return [{ install }];
}
