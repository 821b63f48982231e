/** A relative path is looked for in the current folder and then in the project's root, so that reports can name files. */
import { existsSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { isPath } from "../reports/wording/command.ts";

function nearestWith(entry: string, folder = process.cwd()): string | undefined {
  if (existsSync(join(folder, entry))) return folder;
  return dirname(folder) === folder ? undefined : nearestWith(entry, dirname(folder));
}

/** The repository comes first, since it is the same from each package of a workspace. */
const projectRoot = (): string | undefined => nearestWith(".git") ?? nearestWith("package.json");

/** The path that a name or URL gives, or undefined for a bare word, which has no dot or slash. */
export function pathOf(source: string | URL): string | undefined {
  const text = String(source);
  if (text.startsWith("file:")) return fileURLToPath(text);
  if (!isPath(text)) return undefined;
  const root = existsSync(text) ? undefined : projectRoot();
  return root !== undefined && existsSync(resolve(root, text)) ? relative(".", resolve(root, text)) : text;
}

/** The name under which `pathOf` finds a file from any folder of any checkout. Outside the project it is absolute. */
export function portable(name: string): string {
  if (!isPath(name)) return name;
  const root = projectRoot();
  const inside = root === undefined ? ".." : relative(root, name);
  if (inside.split(sep)[0] === ".." || isAbsolute(inside)) return resolve(name);
  const path = inside.replaceAll(sep, "/");
  return path.startsWith("-") ? `./${path}` : path;
}
