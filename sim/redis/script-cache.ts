import { createHash } from "node:crypto";
import type { Bytes } from "../messages.ts";
import { compile, type Script } from "./lua.ts";

/** Scripts by body and by digest. Either name fixes the script, so these are caches and not state. */
const byBody = new Map<Bytes, Script>();
const bySha = new Map<string, Script>();

/** The text behind a digest, if any server has compiled it. */
export const bodyOf = (digest: Bytes): Bytes | undefined => bySha.get(digest.toLowerCase())?.body;

/** Which scripts the server knows: those given to SCRIPT LOAD and, unless it is forgetful, those given to EVAL. */
export class ScriptCache {
  readonly #forgetful: boolean;
  #loaded = new Set<string>();

  constructor(forgetful: boolean) {
    this.#forgetful = forgetful;
  }

  add(body: Bytes, by: "eval" | "load"): Script {
    let script = byBody.get(body);
    if (!script) {
      script = { body, sha: createHash("sha1").update(body, "latin1").digest("hex") };
      compile(script);
      byBody.set(body, script);
      bySha.set(script.sha, script);
    }
    if (by === "load" || !this.#forgetful) this.#loaded.add(script.sha);
    return script;
  }

  find(digest: Bytes): Script | undefined {
    const sha = digest.toLowerCase();
    return this.#loaded.has(sha) ? bySha.get(sha) : undefined;
  }

  save(): string[] {
    return [...this.#loaded].sort();
  }

  load(saved: string[]): void {
    this.#loaded = new Set(saved);
  }
}
