/**
 * ioredis-mock as a library of list and sorted-set operations. It checks few arguments and rounds some, so callers
 * check them as Redis does and pass them in their plainest form.
 */
import { createRequire } from "node:module";
import type { Bytes } from "../messages.ts";
import type { Values } from "./entry.ts";

type Collection = Values["list" | "zset"];

interface Mock {
  data: { has(): boolean; get(): Collection; set(key: string, value: Collection): void; delete(): void };
  pipeline(): Pipeline;
}

type Pipeline = Record<string, (...args: (Bytes | number)[]) => void> & {
  _addTransaction(run: (...args: string[]) => unknown, name: string, args: string[]): void;
};

let pipeline: Pipeline | undefined;
/** The one value that the mock sees, under any key. */
let held: Collection;
let reply: unknown;

/** The mock's commands are synchronous, and only a pipeline's queueing hook gets them without a promise. */
function load(): Pipeline {
  const RedisMock = createRequire(import.meta.url)("ioredis-mock") as new (options: object) => Mock;
  const mock = new RedisMock({ lazyConnect: true });
  mock.data = {
    has: () => true,
    get: () => held,
    set: (_, value) => void (held = value),
    delete: () => void (held = Array.isArray(held) ? [] : new Map()),
  };
  return Object.assign(mock.pipeline(), {
    _addTransaction: (run, _, args) => void (reply = run(...args)),
  } as Pipeline);
}

/** Runs a command on a value, which it may change in place. Returns the reply and the value afterwards. */
export function onMock<Reply, C extends Collection>(value: C, name: string, args: (Bytes | number)[]): [Reply, C] {
  pipeline ??= load();
  held = value;
  pipeline[name]("key", ...args);
  return [reply as Reply, held as C];
}
