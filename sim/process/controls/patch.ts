import { accountable } from "../importing.ts";
import { running, type Sandbox } from "../sandbox.ts";

export type Callable = (this: unknown, ...args: unknown[]) => unknown;

/** One thing that the lab replaces while it works. */
export interface Patch {
  /** Returns what undoes it. */
  install(): () => void;
}

export interface FunctionPatch extends Patch {
  readonly replacement: Callable;
}

/** The functions of a module, without its classes and getters. */
export function functionsOf(module: object): string[] {
  return Object.entries(Object.getOwnPropertyDescriptors(module))
    .filter(([name, { value }]) => /^[a-z]/.test(name) && typeof value === "function")
    .map(([name]) => name);
}

/**
 * Replaces a function with one made by `wrap`. The replacement is made once and works for ever, since a library may
 * capture it at import and call it during any later check, or outside one.
 */
export function replace(owner: object, key: string, wrap: (real: () => Callable) => Callable): FunctionPatch {
  const holder = owner as Record<string, Callable>;
  let real = holder[key];
  const replacement = wrap(() => real);
  // Such as `realpath.native` and the hook for `util.promisify`.
  const {
    prototype: _,
    arguments: _a,
    caller: _c,
    ...extras
  } = Object.getOwnPropertyDescriptors<object>(real) as PropertyDescriptorMap;
  Object.defineProperties(replacement, extras);
  return {
    replacement,
    install() {
      const own = Object.getOwnPropertyDescriptor(owner, key);
      if (holder[key] !== replacement) real = holder[key];
      Object.defineProperty(owner, key, {
        value: replacement,
        writable: true,
        configurable: true,
        enumerable: own?.enumerable ?? false,
      });
      return () => (own ? Object.defineProperty(owner, key, own) : delete holder[key]);
    },
  };
}

/** Gives a constant another value inside simulated processes. */
export function constant(owner: object, key: string, simulated: (sandbox: Sandbox) => unknown): Patch {
  const real = (owner as Record<string, unknown>)[key];
  const get = () => (running ? simulated(running) : real);
  return {
    install() {
      const own = Object.getOwnPropertyDescriptor(owner, key);
      Object.defineProperty(owner, key, { get, configurable: true, enumerable: own?.enumerable ?? false });
      return () => (own ? Object.defineProperty(owner, key, own) : Reflect.deleteProperty(owner, key));
    },
  };
}

/** Sends calls from a simulated process to `simulated`, and all others to the real function. */
export function dispatch<Args extends unknown[]>(
  owner: object,
  key: string,
  simulated: (sandbox: Sandbox, args: Args, real: () => unknown) => unknown,
): FunctionPatch {
  return replace(
    owner,
    key,
    (real) =>
      function (...args) {
        if (!running) return real().apply(this, args);
        return simulated(running, args as Args, () => real().apply(this, args));
      },
  );
}

/** Like `dispatch`, but also takes the calls that a library makes while the lab imports it. */
export function intercept(
  owner: object,
  key: string,
  simulated: (sandbox: Sandbox, args: unknown[], self: unknown) => unknown,
): FunctionPatch {
  return replace(
    owner,
    key,
    (real) =>
      function (...args) {
        const sandbox = accountable();
        return sandbox ? simulated(sandbox, args, this) : real().apply(this, args);
      },
  );
}

/** Like `dispatch`, for a class. Its statics and `instanceof` keep working. */
export function dispatchClass<T extends object>(
  owner: object,
  key: string,
  simulated: (sandbox: Sandbox, args: unknown[], construct: (args: unknown[]) => T) => T,
): FunctionPatch {
  return replace(owner, key, (real) => {
    // Outside a process, a test's fake class may be in force. Inside, it is always the one that the lab first met.
    const current = (original: Callable) => (running ? original : real());
    const proxy: Callable = new Proxy(real(), {
      construct(original, args, target) {
        const construct = (given: unknown[]) =>
          Reflect.construct(current(original), given, target === proxy ? current(original) : target);
        return running ? simulated(running, args, construct) : construct(args);
      },
      // Only `Date` can be called without `new`.
      apply: (_, self, args) => (running ? String(Reflect.construct(proxy, [])) : real().apply(self, args)),
      get: (original, property) => Reflect.get(property === "prototype" ? original : current(original), property),
    });
    return proxy;
  });
}
