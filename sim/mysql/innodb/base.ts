/**
 * A schema with its starting rows. A snapshot names its base and holds only what differs from it, so tables that a run
 * leaves alone cost it nothing. The name is a hash of the content, so equal states still have equal snapshots.
 */
import assert from "node:assert";
import { createHash } from "node:crypto";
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

function digestOf(part: object, text: () => string): string {
  let known = digests.get(part);
  if (known === undefined) digests.set(part, (known = digest(text())));
  return known;
}

/** A formula's text stands for its tree and literals. */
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
    const base = named.get(id);
    assert(base, "a snapshot names a base of another thread");
    return base;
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
