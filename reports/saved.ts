/** Reading and writing the files that hold results. */
import { statSync } from "node:fs";
import { realpath, rename, rm, writeFile } from "node:fs/promises";
import { attempt, LabError } from "../sim/errors.ts";
import { FORMAT } from "../sim/result.ts";
import { readJson } from "./json.ts";
import type { Saved } from "./schema.ts";

/** A result of an earlier format is a valid one of the present format. */
export async function readSaved(path: string): Promise<Saved> {
  const document = await readJson(path, `${path} is cut short, or is not the JSON that --json prints`);
  const format = (document as { format?: unknown } | null)?.format;
  if (typeof format !== "number")
    throw new LabError(`${path} is not a result of cache-race-lab. Save one with --json.`);
  if (format > FORMAT) {
    throw new LabError(
      `${path} has format ${format}, and this version reads formats up to ${FORMAT}. Upgrade cache-race-lab.`,
    );
  }
  const flaw = (await import("./schema.ts")).flawIn(document);
  if (flaw) throw new LabError(`${path} is not a valid result: ${flaw}.`);
  return { ...(document as Saved), format: FORMAT };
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
