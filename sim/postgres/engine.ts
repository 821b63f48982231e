/** The one PGlite of this thread, which all its databases share. It holds nothing that a state depends on. */
import assert from "node:assert/strict";
import { loadModule } from "libpg-query";
import { Backend } from "./pglite/backend.ts";
import { Schemas } from "./schema/schemas.ts";
import { Storage } from "./schema/storage.ts";

export interface Engine {
  backend: Backend;
  storage: Storage;
  schemas: Schemas;
}

let loading: Promise<void> | undefined;
let engine: Engine | undefined;

export function loadPostgres(): Promise<void> {
  return (loading ??= Promise.all([Backend.start(), loadModule()]).then(([backend]) => {
    const storage = new Storage(backend);
    engine = { backend, storage, schemas: new Schemas(backend, storage) };
  }));
}

export function loadedEngine(): Engine {
  assert.ok(engine, "loadPostgres has resolved");
  return engine;
}
