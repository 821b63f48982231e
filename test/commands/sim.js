import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const CLI = fileURLToPath(import.meta.resolve("#lab/cli"));
export const ROOT = fileURLToPath(new URL("../../", import.meta.url));

/** The folder in which tests and their commands run. It is outside the checkout, and removed when the test file ends. */
export const folder = mkdtempSync(join(tmpdir(), "cache-race-lab-"));
// A race names source files relative to the current folder.
process.chdir(folder);
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

export function save(name, content) {
  writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  return name;
}

export function execute(program, args, options) {
  return new Promise((resolve) => {
    execFile(program, args, { cwd: folder, maxBuffer: 2 ** 28, ...options }, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, stdout, stderr }),
    );
  });
}

/** `line` is split at spaces. */
export const sim = (line, options) => execute(process.execPath, [CLI, ...line.split(" ").filter(Boolean)], options);

export async function json(line) {
  const { code, stdout, stderr } = await sim(`${line} --json`);
  if (code === 2) throw new Error(stderr);
  return { code, result: JSON.parse(stdout), stderr };
}

/** A result without the one field that may differ between runs. */
export const timeless = (result) => ({ ...result, results: result.results.map((row) => ({ ...row, ms: 0 })) });

/** Source for a strategy that has no cache, with `body` at the start of each read. */
export const uncached = (body = "") => `export default {
  create: ({ primary }) => ({
    async read(id) {
      ${body}
      return (await primary.query("SELECT value FROM items WHERE id = ?", [id]))[0][0]?.value ?? null;
    },
    write: (id, value) => primary.query("UPDATE items SET value = ? WHERE id = ?", [value, id]),
  }),
};`;
