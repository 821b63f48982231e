/** Reading and writing the files that hold results. */
import { statSync } from "node:fs";
import { readFile, realpath, rename, rm, writeFile } from "node:fs/promises";
import { LabError } from "../sim/errors.ts";
import { FORMAT } from "../sim/result.ts";
import type { Saved } from "./schema.ts";

export type { Saved };

async function attempt<T>(action: () => T | Promise<T>, problem: string): Promise<T> {
  try {
    return await action();
  } catch (cause) {
    throw new LabError(`${problem}: ${(cause as Error).message}`, { cause });
  }
}

export async function readText(path: string): Promise<string> {
  const bytes = await attempt(() => readFile(path), `Cannot read ${path}`);
  return attempt(
    () => new TextDecoder("utf-8", { fatal: true }).decode(bytes),
    `${path} is not UTF-8 text. Save it as UTF-8`,
  );
}

export async function readSaved(path: string): Promise<Saved> {
  const text = await readText(path);
  const document = await attempt(
    () => JSON.parse(text) as { format?: unknown } | null,
    `${path} is cut short, or is not the JSON that --json prints`,
  );
  const format = document?.format;
  if (typeof format === "number" && format > FORMAT) {
    throw new LabError(
      `${path} has format ${format}, and this version reads format ${FORMAT}. Upgrade cache-race-lab.`,
    );
  }
  if (format !== FORMAT) throw new LabError(`${path} is not a result of cache-race-lab. Save one with --json.`);
  const flaw = (await import("./schema.ts")).flawIn(document);
  if (flaw) throw new LabError(`${path} is not a valid result: ${flaw}.`);
  return document as Saved;
}

// The atomic-write packages call write(2) once, so on a disk that fills up they put a cut file in place of the old one.
async function replace(path: string, text: string): Promise<void> {
  const earlier = statSync(path, { throwIfNoEntry: false });
  // A pipe or a device, such as /dev/stdout, must not be replaced.
  if (earlier && !earlier.isFile()) return writeFile(path, text);
  const target = earlier ? await realpath(path) : path;
  const temporary = `${target}.${crypto.randomUUID()}.tmp`;
  try {
    await writeFile(temporary, text, { flush: true, mode: earlier?.mode });
    await rename(temporary, target);
  } finally {
    await rm(temporary, { force: true });
  }
}

/** A write that fails leaves the earlier file as it was. */
export const writeAtomically = (path: string, text: string): Promise<void> =>
  attempt(() => replace(path, text), `Cannot write ${path}`);
