/**
 * A schema with its starting rows. A snapshot names its base and holds only what differs from it, so tables that a run
 * leaves alone cost it nothing. The name is a hash of the content, so equal states still have equal snapshots.
 */
import { createHash } from "node:crypto";
import { present } from "../../assert.ts";
import { cached } from "../../intern.ts";
import type { Catalog } from "../catalog.ts";
import type { Rows } from "./rows.ts";

export interface Contents {
  rows: Rows;
  /** The next AUTO_INCREMENT value, or hidden key. */
  serial: number;
}

/** Every base that a snapshot has named. A snapshot is good in any database of this thread. */
const named = new Map<string, Base>();
const digests = new WeakMap<object, string>();

const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 24);

const digestOf = (part: object, text: () => string): string => cached(digests, part, () => digest(text()));

/** A replacer for JSON.stringify. A formula's text is enough to identify it, so its tree and literals are left out. */
const withoutTrees = (key: string, value: unknown): unknown =>
  key === "expression" || key === "literals" ? undefined : value;

export class Base {
  private name?: string;

  constructor(
    readonly catalog: Catalog,
    /** By table. They never change. */
    readonly contents: Contents[],
    /** How many values UUID() has given. */
    readonly uuids: number,
  ) {}

  static named(id: string): Base {
    return present(named.get(id), "a base in this thread for each snapshot");
  }

  get id(): string {
    if (this.name !== undefined) return this.name;
    const tables = this.catalog.tables.map(({ id, definition }) => [
      digestOf(definition, () => JSON.stringify(definition, withoutTrees)),
      digestOf(this.contents[id].rows, () => JSON.stringify(this.contents[id].rows.sorted())),
      this.contents[id].serial,
    ]);
    this.name = digest(JSON.stringify([tables, this.catalog.views, this.catalog.encoding, this.uuids]));
    if (!named.has(this.name)) named.set(this.name, this);
    return this.name;
  }
}
