import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { LabError } from "../errors.ts";
import type { Strategy } from "../strategy.ts";
import { packagesNeeding } from "./controls/env.ts";
import { NeedsCopy } from "./importing.ts";
import { keyOf, type LateFile, likeliesAfter, MissingFile } from "./late-files.ts";
import { type LoadedFile, loadFile } from "./link.ts";
import { type Packages, SHARING } from "./packages.ts";
import { type Rehearsal, rehearse } from "./rehearsal.ts";
import { withRuntime } from "./runtime.ts";
import { describeError } from "./sandbox.ts";
import { resolveSchema } from "./schema.ts";
import { located, siteOfStack } from "./sites.ts";
import type { Program } from "./types.ts";
import { validate } from "./validate.ts";
import { ownsProcess } from "./watchdog.ts";

/**
 * By package: the level of `SHARING` that a program which imported it turned out to need. Node keeps the package, and
 * its state may since have settled, so a later check would not see it.
 */
const levels = new Map<string, number>();
const NEAREST = SHARING.indexOf("nearest");
const ALL_COPIED = SHARING.length - 1;

/** One file with what has been learned about it, from which programs that share more or less can be made. */
class Loader {
  readonly #lateFiles = new Map<string, LateFile>();
  /** Late files that nothing has asked for yet. */
  #guesses: LateFile[] = [];
  #stateful: string[] = [];

  constructor(readonly path: string) {}

  #add({ file }: MissingFile): void {
    this.#lateFiles.set(keyOf(file), file);
    this.#guesses.push(...likeliesAfter(file, dirname(this.path)));
  }

  async file(packages: Packages): Promise<LoadedFile> {
    const { path } = this;
    const lateFiles = [
      ...new Map([...this.#guesses.map((it) => [keyOf(it), it] as const), ...this.#lateFiles]).values(),
    ];
    try {
      if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new LabError("there is no such file.");
      if (!/\.[cm]?[jt]s$/.test(path)) throw new LabError("it must be a .ts, .mts, .cts, .js, .mjs or .cjs file.");
      return await withRuntime(() => loadFile(resolve(path), { packages, stateful: this.#stateful, lateFiles }));
    } catch (error) {
      if (error instanceof MissingFile) this.#add(error);
      else if (this.#guesses.length > 0) this.#guesses = [];
      else {
        const reason =
          error instanceof LabError
            ? error.message
            : located(describeError(error), siteOfStack((error as Error)?.stack));
        throw new LabError(`Cannot load ${path}: ${reason}`, { cause: error });
      }
      return this.file(packages);
    }
  }

  /** The program at one level of sharing, and how it did in a rehearsal. */
  async #rehearsed(level: number, loaded?: LoadedFile): Promise<Rehearsal & { program: Program }> {
    const { exported, evaluate, sharedPackages, computesNames, sources } = loaded ?? (await this.file(SHARING[level]));
    const shares = sharedPackages.length > 0;
    const program: Program = {
      ...programOf(exported, this.path, dirname(resolve(this.path))),
      instantiate: evaluate as Program["instantiate"],
      sources,
      preloaded: shares && !ownsProcess,
      afterDivergence: shares ? () => this.#sharingLess(ALL_COPIED, sharedPackages) : undefined,
    };
    try {
      if (!shares && !computesNames && level === 0) return { program, outcome: "repeats", first: [] };
      return { program, ...(await rehearse(program)) };
    } catch (error) {
      if (!(error instanceof MissingFile)) throw error;
      this.#add(error);
      return this.#rehearsed(level);
    }
  }

  /**
   * The first program from a level on that repeats itself. There is none if a package cannot be bundled. State that
   * is still shared may have settled by now, so the program must also do what was done `first`, before it had.
   */
  async #sharingLess(from: number, suspects: string[], first: string[] = []): Promise<Program | undefined> {
    for (let level = from; level <= ALL_COPIED; level++) {
      const tried = await this.#rehearsed(level).catch((error) => {
        if (!(error instanceof LabError)) throw error;
      });
      if (tried && first.length === 0) first = tried.first;
      if (tried?.outcome !== "repeats") continue;
      if (level < ALL_COPIED && first.some((text, role) => text !== tried.first[role])) continue;
      for (const folder of suspects) levels.set(folder, Math.max(level, levels.get(folder) ?? 0));
      return tried.program;
    }
    return undefined;
  }

  async program(): Promise<Program> {
    let file: LoadedFile;
    try {
      file = await this.file("shared");
    } catch (error) {
      const apart = (error as Error).cause instanceof NeedsCopy && (await this.#sharingLess(NEAREST, []));
      if (apart) return apart;
      throw error;
    }
    const { sharedPackages } = file;
    const { env } = validate(file.exported, this.path);
    this.#stateful = sharedPackages.length > 0 ? packagesNeeding(env) : [];
    const known = Math.max(this.#stateful.length > 0 ? 1 : 0, ...sharedPackages.map((it) => levels.get(it) ?? 0));
    const apart = known > 0 ? await this.#sharingLess(known, []) : undefined;
    if (apart) return apart;
    const { program: shared, outcome, first } = await this.#rehearsed(0, file);
    const program = outcome === "repeats" ? undefined : await this.#sharingLess(1, sharedPackages, first);
    if (program) return program;
    // The search reports what needed a copy, if it comes to the same place.
    if (outcome !== "differs") return shared;
    throw new LabError(
      `${this.path} does not do the same thing twice, given the same replies. It keeps state that outlives a process: ` +
        "in one of Node's own objects, or in a package that cannot be bundled. Keep that state inside create().",
    );
  }
}

/** The default export of a file. Not for use inside `withRuntime`. */
export async function loadModule(path: string): Promise<unknown> {
  return (await new Loader(path).file("shared")).exported;
}

/**
 * Not for use inside `withRuntime`. Packages are shared between processes, which makes a replay up to 15 times
 * cheaper, unless a rehearsal shows that they keep state and that a copy for each process cures it.
 */
export function loadProgram(path: string): Promise<Program> {
  return new Loader(path).program();
}

/** A strategy of the lab's own, which keeps nothing outside `create`. */
export function programOf(candidate: unknown, name: string, directory = process.cwd()): Program {
  const strategy = validate(candidate, name);
  const schema = strategy.schema === undefined ? undefined : resolveSchema(strategy.schema, directory);
  return { name, strategy, schema, instantiate: () => strategy, directory };
}

/** Objects that have shown state outside `create`. It may since have settled, and would then no longer show. */
const stateful = new WeakSet<Strategy>();

/**
 * A user's strategy that is already an object. Its processes cannot be given module-level state of their own, so it
 * must show none. Not for use inside `withRuntime`.
 */
export async function adoptProgram(candidate: unknown): Promise<Program> {
  const program: Program = { ...programOf(candidate, "strategy"), preloaded: true };
  const { strategy } = program;
  if (!stateful.has(strategy) && (await rehearse(program)).outcome !== "differs") {
    return { ...program, afterDivergence: async () => void stateful.add(strategy) };
  }
  stateful.add(strategy);
  throw new LabError(
    "The strategy does not do the same thing twice, given the same replies: it keeps state outside create(), which " +
      "the processes of an object would share. Pass the path of its file, so that each process gets its own copy.",
  );
}
