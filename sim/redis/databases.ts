/**
 * Numbered databases. The wire remembers what a connection has selected and puts it on each command. Outside the
 * commands themselves, a key goes by a full name that includes its database, unless that is 0.
 */
import type { Bytes } from "../messages.ts";

export const DATABASES = 16;

export const fullName = (key: Bytes, db: number): Bytes => (db === 0 ? key : `${key} (database ${db})`);

export function splitName(name: Bytes): [key: Bytes, db: number] {
  const match = name.endsWith(")") ? / \(database (\d+)\)$/.exec(name) : null;
  return match ? [name.slice(0, match.index), Number(match[1])] : [name, 0];
}
