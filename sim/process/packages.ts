/** Which of the packages in node_modules each process gets a copy of. The rest are loaded once, and shared. */
import type { Metafile } from "esbuild";
import { resolve } from "node:path";

/**
 * From cheapest to dearest. `shared` copies only the packages that are known to keep state, and only for the user's
 * files. `importers` adds every package on the way to one of those, and `nearest` all that the user's files import.
 */
export const SHARING = ["shared", "importers", "nearest", "copied"] as const;
export type Packages = (typeof SHARING)[number];

export const LAB = /^cache-race-lab(\/|$)/;
const named = (names: string) => new RegExp(`/node_modules/(${names})$`);
/** These keep random bytes, a counter, a registry or settings at module level, and are small. */
const STATEFUL = named(
  "nanoid|uuid|ulid|ulidx|uuidv7|@paralleldrive/cuid2|prom-client|dotenv[^/]*|config|@nestjs/(config|typeorm|sequelize)",
);
/** A copy of a driver would be slow to make, and fail `instanceof` against the lab's client. Loggers need their files. */
const ALWAYS_SHARED = named(
  "ioredis[^/]*|iovalkey|redis\\d*|@redis/[^/]+|mysql2|mariadb|pg|pg-pool|postgres|pino|pino-pretty|winston|reflect-metadata",
);

export const isAlwaysShared = (folder: string): boolean => ALWAYS_SHARED.test(folder.replaceAll("\\", "/"));
export const keepsState = (folder: string): boolean => STATEFUL.test(folder.replaceAll("\\", "/"));

/** The folder of the package that holds a file, unless the file is the user's own. */
export function packageOf(path: string): string | undefined {
  return /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(path)?.[0];
}

/**
 * The packages that `chosen` picks from a bundle of everything, given who imports each. No package outside the result
 * imports one inside it, so none is in use twice.
 */
export function withImporters(
  { inputs }: Metafile,
  directory: string,
  chosen: (folder: string, importer: string | undefined) => boolean,
): Set<string | undefined> {
  const owner = (file: string) => packageOf(resolve(directory, file));
  const edges = Object.entries(inputs).flatMap(([file, { imports }]) =>
    imports.filter(({ external }) => !external).map(({ path }) => [owner(file), owner(path)]),
  );
  const copied = new Set(edges.filter(([from, to]) => to && chosen(to, from)).map(([, to]) => to));
  for (const folder of copied) for (const [from, to] of edges) if (to === folder) copied.add(from);
  return copied;
}
