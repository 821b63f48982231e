/** Reads the JSON files that users give: scenarios and saved results. */
import { readFile } from "node:fs/promises";
import stripJsonComments from "strip-json-comments";
import { attempt, LabError } from "../sim/errors.ts";

/** A saved result needs about 12 levels. Thousands would overflow the stack of whatever walks the document. */
const MAX_DEPTH = 64;
const MAX_MEGABYTES = 256;

const isContainer = (value: unknown): value is object => typeof value === "object" && value !== null;

function isTooDeep(document: unknown): boolean {
  let level = [document].filter(isContainer);
  for (let depth = 0; depth < MAX_DEPTH; depth++) level = level.flatMap((it) => Object.values(it).filter(isContainer));
  return level.length > 0;
}

/** Takes a byte order mark, comments and trailing commas. `malformed` says what it means that the file is not JSON. */
export async function readJson(path: string, malformed = `Cannot load ${path}`): Promise<unknown> {
  const bytes = await attempt(() => readFile(path), `Cannot read ${path}`);
  if (bytes.length > MAX_MEGABYTES * 2 ** 20) throw new LabError(`${path} is over the limit of ${MAX_MEGABYTES} MB.`);
  const text = await attempt(
    () => new TextDecoder("utf-8", { fatal: true }).decode(bytes),
    `${path} is not UTF-8 text. Save it as UTF-8`,
  );
  const document: unknown = await attempt(
    () => JSON.parse(stripJsonComments(text, { trailingCommas: true })),
    malformed,
  );
  if (isTooDeep(document)) throw new LabError(`${path} is nested deeper than the limit of ${MAX_DEPTH} levels.`);
  return document;
}
