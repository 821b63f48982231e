import { executionAsyncResource } from "node:async_hooks";
import { SourceMap } from "node:module";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { cached } from "../intern.ts";
import type { Site } from "./types.ts";

/** Taken before the lab replaces it: reading a source line is not the strategy's file I/O. */
const { readFileSync } = process.getBuiltinModule("node:fs");
export const ENGINE_URL = new URL("..", import.meta.url).href;
const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
/** The built-in strategies and their parts, wherever the lab is installed. They count only for want of a user's line. */
const BUILT_INS = fileURLToPath(new URL("../../strategies/", import.meta.url));
const FRAME = /^\s+at (?:async )?(?:.*? \()?(.+?):(\d+):(\d+)\)?$/;

interface Generated {
  directory: string;
  json: string;
  map?: SourceMap;
  /** By line. */
  files?: Map<number, string>;
}

/** By the script's name. */
const maps = new Map<string, Generated>();
const paths = new Map<string, string>();
const sources = new Map<string, string[]>();
/** For each promise or tick, the way to the user's line that led to it. Few are asked for, and stacks are slow to read. */
const origins = new WeakMap<object, () => Site | undefined>();
/** The stack in which a site was found. */
const stacks = new WeakMap<Site, string>();
const packaged = new WeakSet<Site>();

/** Returns the script name under which a bundle must run for its frames to be mapped back. It is a path, since
 * libraries resolve their plug-ins from the file that called them. */
export function registerBundle(json: string, directory: string): string {
  const script = join(directory, `cache-race-lab-bundle-${maps.size}.js`);
  maps.set(script, { directory, json });
  return script;
}

/** A path as messages give it: from the working directory, if it is inside that. */
export function shortPath(path: string): string {
  const near = relative(process.cwd(), path);
  return near.startsWith("..") ? path : near || ".";
}

export function siteAt(path: string, line: number): Site {
  if (!sources.has(path)) {
    try {
      sources.set(path, readFileSync(path, "utf8").split("\n"));
    } catch {
      // A source map may name a file that was not shipped.
      sources.set(path, []);
    }
  }
  return { file: shortPath(path), line, code: sources.get(path)?.[line - 1]?.trim() ?? "" };
}

/** Where a place in generated code came from. Lines and columns count from 1. */
function original(generated: Generated, line: number, column: number): [path: string, line: number] | undefined {
  generated.map ??= new SourceMap(JSON.parse(generated.json));
  const entry = generated.map.findEntry(line - 1, column - 1);
  if (!("originalSource" in entry) || entry.generatedLine !== line - 1) return undefined;
  if (entry.originalSource.endsWith("<stdin>")) return undefined;
  return [resolve(generated.directory, decodeURIComponent(entry.originalSource)), entry.originalLine + 1];
}

/** The file that a place in a script came from. A line of a bundle holds code from one file only. */
export function sourceFile(script: string, line: number, column: number): string {
  const bundle = maps.get(script);
  if (!bundle) return cached(paths, script, () => (script.startsWith("file:") ? fileURLToPath(script) : script));
  return cached((bundle.files ??= new Map()), line, () => original(bundle, line, column)?.[0] ?? script);
}

/** The build leaves a map beside each of these files, and the package holds their TypeScript. */
function builtInSite(path: string, line: number, column: number): Site | undefined {
  const compiled = cached(maps, path, () => ({ directory: BUILT_INS, json: readFileSync(`${path}.map`, "utf8") }));
  const place = original(compiled, line, column);
  const site = place && siteAt(...place);
  if (site) packaged.add(site);
  return site;
}

/** The place of one stack frame, if it is in the user's code or a built-in strategy. */
function siteOfFrame(script: string, line: number, column: number): Site | undefined {
  if (script.startsWith(ENGINE_URL)) return undefined;
  const path = script.startsWith("file:") ? fileURLToPath(script) : script;
  if (path.startsWith(BUILT_INS)) return builtInSite(path, line, column);
  const bundle = maps.get(script);
  const place = bundle ? original(bundle, line, column) : ([path, line] as [string, number]);
  if (!place || !isAbsolute(place[0]) || place[0].startsWith(PACKAGE)) return undefined;
  return place[0].split(sep).includes("node_modules") ? undefined : siteAt(...place);
}

/** Innermost first. Stacks are read as text, since that is where test runners apply source maps. */
function* sitesOfStack(stack = ""): Generator<Site> {
  for (const text of stack.split("\n")) {
    const frame = FRAME.exec(text);
    const site = frame && siteOfFrame(frame[1], Number(frame[2]), Number(frame[3]));
    if (!site) continue;
    stacks.set(site, stack);
    yield site;
  }
}

/** The innermost line that led to a site and has that word, such as the caller of a helper that runs every query. */
export function callerWith(site: Site, word: string): Site {
  const has = ({ code }: Site): boolean => code.toLowerCase().includes(word.toLowerCase());
  return [site, ...sitesOfStack(stacks.get(site))].find(has) ?? site;
}

/** The innermost frame of the user's. */
export function siteOfStack(stack: string | undefined, originOf?: () => Site | undefined): Site | undefined {
  let fallback: Site | undefined;
  for (const site of sitesOfStack(stack)) {
    if (!packaged.has(site)) return site;
    fallback ??= site;
  }
  const origin = originOf?.();
  return origin && !packaged.has(origin) ? origin : (fallback ?? origin);
}

/** Its stack begins at the caller of `above`. */
function deepError(above: () => unknown): { stack?: string } {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 100;
  const error = {};
  Error.captureStackTrace(error, above);
  Error.stackTraceLimit = stackTraceLimit;
  return error;
}

export function currentStack(): string {
  return deepError(currentStack).stack ?? "";
}

function siteLater(): () => Site | undefined {
  const error = deepError(siteLater);
  const origin = origins.get(executionAsyncResource());
  let found: { site?: Site } | undefined;
  return () => (found ??= { site: siteOfStack(error.stack, origin) }).site;
}

export function currentSite(): Site | undefined {
  return siteLater()();
}

export function rememberOrigin(resource: object): void {
  origins.set(resource, siteLater());
}

export function located(message: string, site: Site | undefined): string {
  return site ? `${message}\n  at ${site.file}:${site.line}: ${site.code.slice(0, 200)}` : message;
}
