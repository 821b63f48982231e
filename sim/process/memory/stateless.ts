/**
 * Proves that an application's requests share nothing in memory that can change. It follows every variable that they
 * can name, from what `create` returned. All that it meets must be plain data, a function that changes nothing but
 * counters which no request reads, or a client that is used only to send commands. Whatever it does not understand
 * ends the proof.
 */
import { types } from "node:util";
import { LIMITS } from "../../limits.ts";
import { type Client, clientFinder, keepsNothing } from "./clients.ts";
import { Closures } from "./closures.ts";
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

/** The objects that a driver can come to through its properties, such as its options. */
function heldBy(clients: object[]): Set<unknown> {
  const held = new Set(clients);
  for (const owner of held) {
    if (types.isProxy(owner) || ArrayBuffer.isView(owner)) continue;
    for (const { value } of Object.values(Object.getOwnPropertyDescriptors(owner)))
      if (isObject(value) && typeof value !== "function") held.add(value);
  }
  return held;
}

class Proof {
  readonly #closures: Closures;
  readonly #context: object;
  readonly #clientOf = clientFinder();
  readonly #reached = new Set<object>();
  readonly #clients = new Map<object, Client>();
  /** Every property that the code so far names, and the scripts that it is in. */
  readonly #properties = new Set<string>();
  readonly #keys = new Set<PropertyKey>();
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
    const clients = [...this.#clients];
    const driven = new Proof(this.#closures, this.#context);
    const ticking = new Proof(this.#closures, this.#context, ticks);
    if (!driven.#isIdle(clients.flatMap(([, { callbacks }]) => callbacks)) || !ticking.#isIdle(ticks)) return false;
    const counters = [this, driven, ticking].flatMap((proof) => [...proof.#counters]);
    const held = counters.some(isObject) ? heldBy(clients.map(([client]) => client)) : new Set();
    // A tick may read a counter, since it can do no more than log it.
    const isRead = (counter: string | object): boolean =>
      [this, driven].some((it) => (isObject(counter) ? it.#reached.has(counter) : it.#read.has(counter)));
    return counters.every((counter) => !isRead(counter) && !held.has(counter));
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
      for (const name of reached.has(this.#context) ? this.#properties : [])
        if (Object.hasOwn(this.#context, name)) this.#reach(Reflect.get(this.#context, name));
      for (const [value, client] of this.#clients) if (!this.#visitClient(value, client)) return false;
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
    if (value === this.#context || PLAIN_PROTOTYPES.has(value) || keepsNothing(value)) return true;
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

  #reachProperty(owner: object, key: string | symbol): void {
    for (const part of Object.values(Object.getOwnPropertyDescriptor(owner, key) ?? {})) this.#reach(part);
  }

  #visitFunction(value: object): boolean {
    const closure = this.#closures.of(value);
    const uses = closure && usesOf(Function.prototype.toString.call(value), this.#ticks?.includes(value));
    if (!uses || (this.#ticks && !uses.isStraight)) return false;
    const scopeOf = (name: string): Scope | undefined => closure.scopes.find((it) => Object.hasOwn(it, name));
    if (!uses.counters.every((it) => this.#visitCounter(it, scopeOf(it.variable.name)))) return false;
    this.#scripts.add(closure.script);
    this.#usesThis ||= uses.usesThis;
    for (const name of uses.properties) this.#properties.add(name);
    for (const name of uses.keys) this.#keys.add(name);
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

  #visitCounter({ variable: { name }, property }: Counter, scope: Scope | undefined): boolean {
    const value = scope?.[name];
    if (property === undefined) {
      this.#counters.add(name);
      return typeof value === "number";
    }
    if (!isObject(value) || types.isProxy(value) || Object.getPrototypeOf(value) !== Object.prototype) return false;
    this.#counters.add(value);
    // A global such as Math has a tag, and is read without being reached.
    return (
      typeof Object.getOwnPropertyDescriptor(value, property)?.value === "number" && !(Symbol.toStringTag in value)
    );
  }

  #visitClient(value: object, { prototype, allows, remembers }: Client): boolean {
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
      if (typeof method === "function" && this.#scripts.has(this.#closures.of(method)?.script ?? ""))
        this.#reach(method);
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
