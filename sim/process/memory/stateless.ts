/**
 * Proves that an application's requests share nothing in memory that can change. It follows every variable that they
 * can name, from what `create` returned. All that it meets must be plain data, a function that changes nothing but
 * counters which no request reads, or a client that is used only to send commands. Whatever it does not understand
 * ends the proof.
 */
import { types } from "node:util";
import { LIMITS } from "../../limits.ts";
import { type Client, clientFinder, keepsNothing } from "./clients.ts";
import { type Closure, Closures } from "./closures.ts";
import type { Counter } from "./counters.ts";
import { isPureGlobal, usesOf } from "./effects.ts";

const PLAIN_PROTOTYPES = new Set<unknown>([
  null,
  Object.prototype,
  Array.prototype,
  RegExp.prototype,
  ...[() => {}, async () => {}].map((it) => Object.getPrototypeOf(it)),
]);
/** The bundler's helper, which names a function that has just been made. */
const NAMER = "__name";

const isObject = (value: unknown): value is object => Object(value) === value;

type Scope = Record<string, unknown>;

/** The objects and functions in an object's own properties, and its prototype. No getter is run. */
function partsOf(owner: object): object[] {
  if (types.isProxy(owner) || ArrayBuffer.isView(owner)) return [];
  const values = Reflect.ownKeys(owner).map((key) => Object.getOwnPropertyDescriptor(owner, key)?.value);
  return [...values, Object.getPrototypeOf(owner)].filter(isObject);
}

/** All that properties lead to, whether or not the code names them: a driver's options, or a class's static fields. */
function heldBy(owners: object[]): Set<object> {
  const held = new Set(owners);
  for (const owner of held) for (const part of partsOf(owner)) held.add(part);
  return held;
}

const isPlainData = (value: object): boolean =>
  typeof value === "object" && PLAIN_PROTOTYPES.has(Object.getPrototypeOf(value));

/** What a logger calls, such as a hook or one of several streams, is on it or its parents, or in objects and lists there. */
function functionsNear(owner: object | null): object[] {
  if (owner === null || PLAIN_PROTOTYPES.has(owner)) return [];
  const holders = new Set(partsOf(owner));
  for (const holder of holders) {
    if (PLAIN_PROTOTYPES.has(holder) || types.isProxy(holder)) continue;
    for (const part of isPlainData(holder) ? partsOf(holder) : [Object.getPrototypeOf(holder)])
      if (part) holders.add(part);
  }
  const near = [...holders].flatMap((part) => [part, ...partsOf(part)]);
  return [...near.filter((it) => typeof it === "function"), ...functionsNear(Object.getPrototypeOf(owner))];
}

class Proof {
  readonly #closures: Closures;
  readonly #context: object;
  readonly #clientOf = clientFinder();
  readonly #reached = new Set<object>();
  readonly #clients = new Map<object, Client>();
  /** What is trusted to keep nothing, but for what the application has given it or put on it. */
  readonly #trusted = new Set<object>();
  /** Every property that the code so far names, and the scripts that it is in. */
  readonly #properties = new Set<string>();
  readonly #keys = new Set<PropertyKey>();
  readonly #strings = new Set<string>();
  #computesName = false;
  #listsKeys = false;
  #listsValues = false;
  #usesThis = false;
  readonly #scripts = new Set<string>();
  /** The names of the variables outside itself that a function reads. */
  readonly #read = new Set<string>();
  /** What the code counts in: variables by their names, and objects. */
  readonly #counters = new Set<string | object>();
  /** Set if the only functions that may be met are these callbacks of intervals. */
  readonly #ticks: unknown[] | undefined;

  constructor(closures: Closures, context: object, ticks?: unknown[]) {
    this.#closures = closures;
    this.#context = context;
    this.#ticks = ticks;
  }

  holdsFor(roots: object[], ticks: unknown[]): boolean {
    if (!this.#covers(roots)) return false;
    const callbacks = [...this.#clients.values()].flatMap((client) => this.#callbacksOf(client));
    const driven = new Proof(this.#closures, this.#context);
    const ticking = new Proof(this.#closures, this.#context, ticks);
    if (!driven.#isIdle(callbacks) || !ticking.#isIdle(ticks)) return false;
    const counters = [this, driven, ticking].flatMap((proof) => [...proof.#counters]);
    // A tick may read a counter, since it can do no more than log it.
    const held = heldBy(counters.some(isObject) ? [...this.#reached, ...driven.#reached] : []);
    return !counters.some((it) => (isObject(it) ? held.has(it) : this.#read.has(it) || driven.#read.has(it)));
  }

  /** While it connects, a driver has listeners of its own beside the application's. */
  #callbacksOf({ callbacks, isConnecting, Class }: Client): unknown[] {
    if (!isConnecting) return callbacks;
    const driver = this.#closures.scriptOf(Class);
    return callbacks.filter((it) => this.#closures.scriptOf(it) !== driver);
  }

  /** A listener or a tick runs when it pleases, so it must not send commands either. */
  #isIdle(callbacks: unknown[]): boolean {
    return this.#covers(callbacks) && this.#clients.size === 0 && !this.#usesThis && !this.#properties.has("send");
  }

  /** What a client or the context leads to depends on the names that the code uses, so it repeats until neither grows. */
  #covers(root: object): boolean {
    const reached = this.#reached.add(root);
    for (let done = 0; done < reached.size;) {
      for (const value of [...reached].slice(done)) {
        if (++done > LIMITS.reductions.objectsInMemory || !this.#visit(value)) return false;
      }
      if (this.#computesName) for (const text of this.#strings) this.#properties.add(text);
      for (const name of reached.has(this.#context) ? this.#properties : [])
        if (Object.hasOwn(this.#context, name)) this.#reach(Reflect.get(this.#context, name));
      for (const [value, client] of this.#clients) if (!this.#visitClient(value, client)) return false;
      for (const value of this.#trusted) this.#visitTrusted(value);
    }
    return true;
  }

  #reach(value: unknown): void {
    if (isObject(value)) this.#reached.add(value);
    // It may be used as the name of a property.
    else if (typeof value === "string") this.#properties.add(value);
  }

  #visit(value: object): boolean {
    if (types.isProxy(value)) return false;
    if (PLAIN_PROTOTYPES.has(value)) return true;
    if (value === this.#context) return this.#visitContext();
    if (keepsNothing(value)) return Boolean(this.#trusted.add(value));
    const client = this.#clientOf(value);
    if (client) return Boolean(this.#clients.set(value, client));
    if (typeof value === "function" && !this.#visitFunction(value)) return false;
    if (types.isRegExp(value) && (value.global || value.sticky)) return false;
    // A built-in object such as a Map fails at its prototype, whose methods are native.
    this.#reach(Object.getPrototypeOf(value));
    for (const key of Reflect.ownKeys(value)) {
      if (key !== "constructor" && (key !== "name" || typeof value !== "function")) this.#reachProperty(value, key);
      if (typeof value !== "function") this.#keys.add(key);
    }
    return true;
  }

  /** Code can come to its values without naming them. Those that the lab put there as functions or getters are left. */
  #visitContext(): boolean {
    for (const [key, { value }] of Object.entries(Object.getOwnPropertyDescriptors(this.#context)))
      if (key !== "fetch") this.#reach(value);
    return true;
  }

  #visitTrusted(owner: object): void {
    for (const name of this.#properties) {
      const value: unknown = Object.getOwnPropertyDescriptor(owner, name)?.value;
      if (typeof value !== "function") this.#reach(value);
    }
    for (const it of functionsNear(owner)) if (this.#scripts.has(this.#closures.scriptOf(it))) this.#reach(it);
  }

  #reachProperty(owner: object, key: string | symbol): void {
    for (const part of Object.values(Object.getOwnPropertyDescriptor(owner, key) ?? {})) this.#reach(part);
  }

  #visitFunction(value: object): boolean {
    const closure = this.#closures.of(value);
    const uses = closure && usesOf(Function.prototype.toString.call(value), this.#ticks?.includes(value));
    if (!uses || (this.#ticks && !uses.isStraight)) return false;
    const scopeOf = (name: string): Scope | undefined => closure.scopes.find((it) => Object.hasOwn(it, name));
    if (!uses.counters.every((it) => this.#visitCounter(it, scopeOf(it.variable.name), closure))) return false;
    this.#scripts.add(closure.script);
    this.#usesThis ||= uses.usesThis;
    for (const name of uses.properties) this.#properties.add(name);
    for (const name of uses.keys) this.#keys.add(name);
    for (const text of uses.strings) this.#strings.add(text);
    this.#computesName ||= uses.computesName;
    this.#listsKeys ||= uses.listsKeys;
    this.#listsValues ||= uses.listsValues;
    for (const name of new Set([...uses.variables, ...uses.changed])) {
      const scope = scopeOf(name);
      if (!scope && !(name in globalThis)) continue;
      if (uses.changed.has(name) || (!scope && !isPureGlobal(name))) return false;
      if (!scope || name === NAMER) continue;
      this.#read.add(name);
      this.#reach(scope[name]);
    }
    return true;
  }

  #visitCounter({ variable: { name }, property }: Counter, scope: Scope | undefined, { module }: Closure): boolean {
    const value = scope?.[name];
    if (property === undefined) {
      this.#counters.add(name);
      // Other modules can read a module's variable under names of their own.
      return typeof value === "number" && scope !== module;
    }
    if (!isObject(value) || types.isProxy(value) || Object.getPrototypeOf(value) !== Object.prototype) return false;
    this.#counters.add(value);
    // A global such as Math has a tag, and is read without being reached.
    return (
      typeof Object.getOwnPropertyDescriptor(value, property)?.value === "number" && !(Symbol.toStringTag in value)
    );
  }

  #visitClient(value: object, { prototype, allows, remembers }: Client): boolean {
    // Whatever is listed may be this client under another name, and then its fields are read without being named.
    if (this.#listsValues || (this.#listsKeys && this.#computesName)) return false;
    if (remembers?.every((key) => this.#keys.has(key) || this.#properties.has(key))) return false;
    for (let layer = value; layer !== prototype; layer = Object.getPrototypeOf(layer)) {
      for (const symbol of Object.getOwnPropertySymbols(layer)) this.#reachProperty(layer, symbol);
      for (const key of Object.getOwnPropertyNames(layer)) {
        const isMethod = typeof Object.getOwnPropertyDescriptor(layer, key)?.value === "function";
        if (!isMethod && this.#properties.has(key)) return false;
        if (isMethod && key !== "constructor" && (key in prototype || this.#properties.has(key)))
          this.#reachProperty(layer, key);
      }
    }
    return [...this.#properties].every((name) => {
      if (!(name in prototype) || name in Object.prototype) return true;
      const method: unknown = allows(name) && Reflect.get(value, name);
      // The application may have put a function of its own on the driver's prototype.
      if (typeof method === "function" && this.#scripts.has(this.#closures.scriptOf(method))) this.#reach(method);
      return typeof method === "function";
    });
  }
}

/**
 * For a process that is running, and has just got ready. `roots` are what it has made of `context`, and `ticks` the
 * callbacks of its intervals.
 */
export function isStateless(roots: object[], context: object, ticks: unknown[]): boolean {
  const closures = new Closures();
  try {
    return new Proof(closures, context).holdsFor(roots, ticks);
  } finally {
    closures.close();
  }
}
