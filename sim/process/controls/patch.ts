import { running, type Sandbox } from "../sandbox.ts";

export type Callable = (this: unknown, ...args: unknown[]) => unknown;

/** One property that the lab replaces while it works. */
export interface Patch {
  /** Returns what undoes it. */
  install(): () => void;
}

/**
 * Replaces a function with one made by `wrap`. The replacement is made once and works for ever, since a library may
 * capture it at import and call it during any later check, or outside one.
 */
export function replace(owner: object, key: string, wrap: (real: () => Callable) => Callable): Patch {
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

/** Sends calls from a simulated process to `simulated`, and all others to the real function. */
export function dispatch<Args extends unknown[]>(
  owner: object,
  key: string,
  simulated: (sandbox: Sandbox, args: Args, real: () => unknown) => unknown,
): Patch {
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

/** The same for a class: `simulated` gives the arguments to construct it with. Statics and `instanceof` are kept. */
export function dispatchClass(
  owner: object,
  key: string,
  simulated: (sandbox: Sandbox, args: unknown[]) => unknown[],
  call?: (constructor: new () => object) => unknown,
): Patch {
  return replace(owner, key, (real) => {
    const proxy: Callable = new Proxy(real(), {
      construct: (_, args, target) =>
        Reflect.construct(real(), running ? simulated(running, args) : args, target === proxy ? real() : target),
      apply: (_, self, args) => (call ? call(proxy as never) : real().apply(self, args)),
      // The class keeps its own statics, whichever of them are replaced at the moment.
      get: (_, property) => Reflect.get(real(), property),
    });
    return proxy;
  });
}
