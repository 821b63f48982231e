/**
 * Proves that an application's requests share nothing in memory that can change. It follows every variable that they
 * can name, from what `create` returned. All that it meets must be plain data, a function that changes nothing, or a
 * client that is used only to send commands. Whatever it does not understand ends the proof.
 */
import { types } from "node:util";
import { LIMITS } from "../../limits.ts";
import { type Client, clientFinder, keepsNothing } from "./clients.ts";
import { Closures } from "./closures.ts";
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

  constructor(closures: Closures, context: object) {
    this.#closures = closures;
    this.#context = context;
  }

  holdsFor(roots: object[]): boolean {
    if (!this.#covers(roots)) return false;
    // A listener runs when its driver pleases, so it must not send commands either.
    const driven = new Proof(this.#closures, this.#context);
    const callbacks = [...this.#clients.values()].flatMap((it) => it.callbacks);
    return (
      driven.#covers(callbacks) && driven.#clients.size === 0 && !driven.#usesThis && !driven.#properties.has("send")
    );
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
    const uses = closure && usesOf(Function.prototype.toString.call(value));
    if (!uses) return false;
    this.#scripts.add(closure.script);
    this.#usesThis ||= uses.usesThis;
    for (const name of uses.properties) this.#properties.add(name);
    for (const name of uses.keys) this.#keys.add(name);
    for (const name of new Set([...uses.variables, ...uses.changed])) {
      const scope = closure.scopes.find((it) => Object.hasOwn(it, name));
      if (!scope && !(name in globalThis)) continue;
      if (uses.changed.has(name) || (!scope && !isPureGlobal(name))) return false;
      if (scope && name !== NAMER) this.#reach(scope[name]);
    }
    return true;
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

/** For a process that is running, and has just got ready. `roots` are what it has made of `context`. */
export function isStateless(roots: object[], context: object): boolean {
  const closures = new Closures();
  try {
    return new Proof(closures, context).holdsFor(roots);
  } finally {
    closures.close();
  }
}
