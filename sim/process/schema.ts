/** Turns a strategy's `schema`, which is SQL text, a file or a folder of migrations, into the scripts to run. */
import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { LabError } from "../errors.ts";
import { shortPath } from "./sites.ts";
import type { SchemaScript } from "./types.ts";

/** Whatever a schema holds is in every state of the database. */
const MAX_FILE_BYTES = 20_000_000;
/** The names that golang-migrate, Diesel, Postgrator, yoyo and Flyway give to what undoes a migration. */
const UNDOES = /(^|\.)(down|undo|rollback)(\.|$)|^U\d[\d._]*__/;
/** The line at which dbmate, goose, sql-migrate and node-pg-migrate begin each half of a file. */
const HALF = /^[ \t]*--[ \t]*(?:(?:migrate:|\+goose |\+migrate )(up|down)\b.*|(up|down) migration[ \t]*)$/i;

/** `2_x` comes before `10_x`, while dates of any precision compare as text. Flyway runs `R__x` last. */
const sortKey = (name: string): string =>
  name
    .replace(/^R__/, "~")
    .replace("__", " ")
    .replace(/\d+/g, (digits) => digits.padStart(8, "0"));

function isForward(name: string, siblings: string[]): boolean {
  if (name.startsWith(".") || name === "node_modules" || UNDOES.test(name)) return false;
  // These words may also be part of a forward migration's name, so they count only beside their opposite.
  const opposite = name.replace(/(?<=[-_])down(?=\.sql$)/i, "up").replace(/^(revert|verify)$/, "deploy");
  return opposite === name || !siblings.includes(opposite);
}

function filesUnder(folder: string): string[] {
  const names = readdirSync(folder);
  return names
    .filter((name) => isForward(name, names))
    .toSorted((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1))
    .map((name) => join(folder, name))
    .flatMap((path) => (statSync(path).isDirectory() ? filesUnder(path) : [path]));
}

function migrationsIn(folder: string): string[] {
  const files = filesUnder(folder);
  const scripts = files.filter((path) => /\.sql$/i.test(path));
  for (const path of files) {
    // db-migrate keeps a JavaScript file beside each script, which only runs that script.
    const stem = /^(\d.*?)(\.d)?\.[cm]?[jt]s$/.exec(basename(path))?.[1];
    if (!stem || scripts.some((script) => basename(script).startsWith(stem))) continue;
    throw new LabError(
      `${shortPath(path)} is a migration in code, and \`schema\` takes only SQL. Run it from setup().`,
    );
  }
  if (scripts.length === 0)
    throw new LabError(`The folder ${shortPath(folder)} has no .sql file to use as \`schema\`.`);
  return scripts;
}

/** Lines are emptied, not removed, so that the rest keep their numbers. */
function forwardSql(text: string): string {
  let forward = true;
  const lines = text.replace(/^\uFEFF/, "").split(/\r?\n/);
  const kept = lines.map((line) => {
    const half = HALF.exec(line);
    if (half) forward = (half[1] ?? half[2]).toLowerCase() === "up";
    // Drizzle's separator is not a comment to MySQL.
    return forward ? line.replace(/--> statement-breakpoint$/, "") : "";
  });
  return kept.join("\n");
}

function scriptAt(path: string): SchemaScript {
  const name = shortPath(path);
  if (statSync(path).size > MAX_FILE_BYTES) {
    throw new LabError(`${name} is over ${MAX_FILE_BYTES / 1e6} MB. Keep the tables and only a few rows of each.`);
  }
  const bytes = readFileSync(path);
  if (!isUtf8(bytes)) throw new LabError(`${name} is not UTF-8 text. Save it as UTF-8.`);
  return { name, sql: forwardSql(bytes.toString()) };
}

/** No statement is a single word, ends in `.sql` or begins with a slash, unless that opens a comment. */
function isPath(text: string): boolean {
  return !/\n|;|--\s|\/\*/.test(text) && (/^\S+$|\.sql$|^\.\.?[\\/]/.test(text) || isAbsolute(text));
}

/** A relative path is taken from `directory`, the folder of the strategy. */
export function resolveSchema(schema: string | URL, directory: string): SchemaScript[] {
  if (typeof schema === "string" && !isPath(schema)) return [{ name: "the schema", sql: forwardSql(schema) }];
  const text = String(schema);
  if (/^[a-z]{2,}:\/\//.test(text) && !text.startsWith("file:")) {
    throw new LabError(`\`schema\` must be SQL text, a file or a folder, and ${text} is none of these.`);
  }
  const path = text.startsWith("file:") ? fileURLToPath(text) : resolve(directory, text);
  try {
    return (statSync(path).isDirectory() ? migrationsIn(path) : [path]).map(scriptAt);
  } catch (error) {
    const { code, path: culprit = path, message } = error as NodeJS.ErrnoException;
    if (!code) throw error;
    const reason = code === "ENOENT" ? "there is no such file or folder" : message;
    throw new LabError(`Cannot read the schema ${shortPath(culprit)}: ${reason}.`, { cause: error });
  }
}
