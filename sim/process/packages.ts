/** Which of the packages in node_modules each process gets a copy of. The rest are loaded once, and shared. */
import type { Metafile } from "esbuild";
import { isBuiltin } from "node:module";
import { resolve } from "node:path";

/** `nearest` copies those that the user's files import, and those on the way to a package that makes tokens. */
export type Packages = "shared" | "nearest" | "copied";

export const LAB = /^cache-race-lab(\/|$)/;
/** These keep a pool of random bytes or a counter at module level, and are small enough always to be copied. */
const TOKEN_PACKAGE = /node_modules.(nanoid|uuid|ulid|ulidx|uuidv7|@paralleldrive.cuid2)$/;

/** A copy of a driver would be slow to make, and fail `instanceof` against the lab's client. */
export function isAlwaysShared(specifier: string): boolean {
  return isBuiltin(specifier) || LAB.test(specifier) || /^(ioredis|mysql2)(\/|$)/.test(specifier);
}

/** The folder of the package that holds a file, unless the file is the user's own. */
export function packageOf(path: string): string | undefined {
  return /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(path)?.[0];
}

export function makesTokens(folder: string): boolean {
  return TOKEN_PACKAGE.test(folder);
}

/** From a bundle of everything. No package outside the result imports one inside it, so none is in use twice. */
export function nearestPackages({ inputs }: Metafile, directory: string): Set<string | undefined> {
  const owner = (file: string) => packageOf(resolve(directory, file));
  const edges = Object.entries(inputs).flatMap(([file, { imports }]) =>
    imports.filter(({ external }) => !external).map(({ path }) => [owner(file), owner(path)]),
  );
  const copied = new Set(edges.filter(([from, to]) => !from || (to && makesTokens(to))).map(([, to]) => to));
  for (const folder of copied) for (const [from, to] of edges) if (to === folder) copied.add(from);
  return copied;
}
