import { cached } from "../intern.ts";
import type { Bytes } from "../messages.ts";
import type { Connection, Port } from "../store.ts";
import { glob } from "./glob.ts";

export type Kind = "channels" | "patterns";
export type SavedSubscriber = [Connection, channels: Bytes[], patterns: Bytes[]];

interface Subscriber {
  channels: Set<Bytes>;
  patterns: Set<Bytes>;
}

export class Subscriptions {
  readonly #port: Port;
  /** Each has at least one subscription. */
  readonly #subscribers = new Map<Connection, Subscriber>();
  /** Compiled patterns: a cache, not state. */
  readonly #matchers = new Map<Bytes, (channel: Bytes) => boolean>();

  constructor(port: Port) {
    this.#port = port;
  }

  get isEmpty(): boolean {
    return this.#subscribers.size === 0;
  }

  connections(): Connection[] {
    return [...this.#subscribers.keys()].sort();
  }

  has(connection: Connection): boolean {
    return this.#subscribers.has(connection);
  }

  of(connection: Connection, kind: Kind): Bytes[] {
    return [...(this.#subscribers.get(connection)?.[kind] ?? [])].sort();
  }

  /** Returns how many subscriptions the connection now has. */
  change(connection: Connection, kind: Kind, action: "add" | "delete", names: Bytes[]): number {
    const subscriber = this.#subscribers.get(connection) ?? { channels: new Set(), patterns: new Set() };
    for (const name of names) subscriber[kind][action](name);
    const count = subscriber.channels.size + subscriber.patterns.size;
    if (count > 0) this.#subscribers.set(connection, subscriber);
    else this.end(connection);
    return count;
  }

  end(connection: Connection): void {
    this.#subscribers.delete(connection);
  }

  /** Returns how many messages were pushed. Only patterns that contain `marker` are tried. */
  publish(channel: Bytes, message: Bytes, marker = ""): number {
    let count = 0;
    for (const connection of this.connections()) {
      if (this.#subscribers.get(connection)?.channels.has(channel)) {
        this.#port.push(connection, { kind: "message", channel, message });
        count++;
      }
      for (const pattern of this.of(connection, "patterns")) {
        if (!pattern.includes(marker)) continue;
        const matches = cached(this.#matchers, pattern, () => glob(pattern));
        if (!matches(channel)) continue;
        this.#port.push(connection, { kind: "message", channel, message, pattern });
        count++;
      }
    }
    return count;
  }

  save(): SavedSubscriber[] {
    return this.connections().map((name) => [name, this.of(name, "channels"), this.of(name, "patterns")]);
  }

  load(saved: SavedSubscriber[]): void {
    this.#subscribers.clear();
    for (const [connection, channels, patterns] of saved) {
      this.#subscribers.set(connection, { channels: new Set(channels), patterns: new Set(patterns) });
    }
  }
}
