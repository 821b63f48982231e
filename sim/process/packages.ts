/** Which of the packages in node_modules each process gets a copy of. The rest are loaded once, and shared. */
import type { Metafile } from "esbuild";
import { resolve } from "node:path";
import { cached } from "../intern.ts";

/**
 * From cheapest to dearest. `shared` copies only packages that are known to keep state, and only for the user's files.
 * `small` copies each package that is cheap to copy, and `nearest` all that the user's files import.
 */
export const SHARING = ["shared", "small", "nearest", "copied"] as const;
export type Packages = (typeof SHARING)[number];

export const LAB = /^cache-race-lab(\/|$)/;
const named = (names: string) => new RegExp(`/node_modules/(${names})$`);
/** These keep random bytes, a counter, a registry or settings at module level, and are small. */
const STATEFUL = named(
  "nanoid|uid|uuid|ulid|ulidx|uuidv7|@paralleldrive/cuid2|prom-client|dotenv[^/]*|config|cache-manager|promise-coalesce|@cacheable/utils|@nestjs/(config|typeorm|sequelize|cache-manager)",
);
/** A copy of a driver would be slow to make, and fail `instanceof` against the lab's client. Loggers need their files. */
const ALWAYS_SHARED = named(
  "ioredis[^/]*|iovalkey|redis\\d*|@redis/[^/]+|mysql2|mariadb|pg|pg-pool|postgres|pino|pino-pretty|winston|reflect-metadata|msgpackr",
);

export const isAlwaysShared = (folder: string): boolean => ALWAYS_SHARED.test(folder.replaceAll("\\", "/"));
export const keepsState = (folder: string): boolean => STATEFUL.test(folder.replaceAll("\\", "/"));

/** The folder of the package that holds a file, unless the file is the user's own. */
export function packageOf(path: string): string | undefined {
  return /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(path)?.[0];
}

/** Evaluating this much code adds about a millisecond to a replay. */
const SMALL_BYTES = 300_000;

/**
 * What to copy at a level, from a bundle of everything. A package comes with all that import it, so that none is in use
 * twice. `stateful` are copied whatever that takes.
 */
export function packagesToCopy(
  { inputs, outputs }: Metafile,
  directory: string,
  level: "small" | "nearest",
  stateful: string[],
): Set<string> {
  const owner = (file: string) => packageOf(resolve(directory, file)) ?? "";
  const importers = new Map<string, Set<string>>();
  for (const [file, { imports }] of Object.entries(inputs)) {
    for (const { path, external } of imports) {
      if (!external && owner(path)) cached(importers, owner(path), () => new Set()).add(owner(file));
    }
  }
  const bytes = new Map<string, number>();
  for (const [file, { bytesInOutput }] of Object.values(outputs).flatMap((it) => Object.entries(it.inputs))) {
    if (owner(file)) bytes.set(owner(file), (bytes.get(owner(file)) ?? 0) + bytesInOutput);
  }
  const copied = [...importers].flatMap(([folder, direct]) => {
    const group = new Set([folder]);
    for (const member of group) for (const importer of importers.get(member) ?? []) group.add(importer);
    const isSmall = [...group].reduce((sum, member) => sum + (bytes.get(member) ?? 0), 0) <= SMALL_BYTES;
    const isNear = level === "nearest" && (direct.has("") || keepsState(folder));
    return isSmall || isNear || stateful.includes(folder) ? [...group] : [];
  });
  return new Set(copied);
}
