import { refuse } from "../errors.ts";
import type { Bytes } from "../messages.ts";
import { readable } from "./answer.ts";
import { splitName } from "./databases.ts";
import type { Subscriptions } from "./subscriptions.ts";

/** The letter of each class of events in `notify-keyspace-events`, in the order in which Redis reports them. */
const CLASSES = {
  generic: "g",
  string: "$",
  list: "l",
  set: "s",
  hash: "h",
  zset: "z",
  expired: "x",
  evicted: "e",
  stream: "t",
  module: "d",
};

export type EventClass = keyof typeof CLASSES;

const ALL = Object.values(CLASSES).join("");
const ENABLED = "AKE";
/** Events that `A` leaves out, and the channels that newer servers have for the fields of a hash. */
const UNMODELLED = /^__keyevent@.*__:(?:new|keymiss|overwritten|type_changed)$|^__subkey/s;

export function checkSubscription(name: Bytes): void {
  if (UNMODELLED.test(name)) refuse(`The keyspace notification ${readable(name)}`);
}

/**
 * Keyspace notifications. A server's own configuration is unknown, so until a client sets it they count as enabled,
 * but only for subscriptions that name them: `PSUBSCRIBE *` gets none.
 */
export class Notifications {
  readonly #subscriptions: Subscriptions;
  /** What a client has set. */
  #flags: string | null = null;

  constructor(subscriptions: Subscriptions) {
    this.#subscriptions = subscriptions;
  }

  get flags(): string {
    return this.#flags ?? ENABLED;
  }

  configure(flags: Bytes): void {
    const given = flags.replaceAll("A", ALL);
    const unknown = given.split("").find((flag) => !`${ALL}KE`.includes(flag));
    if (unknown) refuse(`The flag ${readable(unknown)} of notify-keyspace-events`);
    this.#flags = `${ALL}KE`.replaceAll(/./g, (flag) => (given.includes(flag) ? flag : "")).replace(ALL, "A");
  }

  send(kind: EventClass, event: string, name: Bytes): void {
    if (this.#subscriptions.isEmpty) return;
    const { flags } = this;
    if (!flags.includes("A") && !flags.includes(CLASSES[kind])) return;
    const [key, db] = splitName(name);
    const marker = this.#flags === null ? "__key" : "";
    if (flags.includes("K")) this.#subscriptions.publish(`__keyspace@${db}__:${key}`, event, marker);
    if (flags.includes("E")) this.#subscriptions.publish(`__keyevent@${db}__:${event}`, key, marker);
  }

  save(): string | null {
    return this.#flags;
  }

  load(flags: string | null): void {
    this.#flags = flags;
  }
}
