import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const root = realpathSync(mkdtempSync(join(tmpdir(), "lab-process-")));
process.on("exit", () => rmSync(root, { recursive: true }));

/** Writes files into a new folder where nothing is installed, and returns the path of the first. */
export function project(files) {
  const folder = mkdtempSync(join(root, "project "));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return join(folder, Object.keys(files)[0]);
}

/** The source of a strategy whose read returns `expression`. */
export const returning = (expression) => `{ create: (context) => ({ read: async () => ${expression}, write() {} }) }`;

/** Like `project`, with this repository's packages installed. */
export function application(files) {
  const path = project(files);
  symlinkSync(realpathSync(new URL("../../../node_modules", import.meta.url)), join(dirname(path), "node_modules"));
  return path;
}
