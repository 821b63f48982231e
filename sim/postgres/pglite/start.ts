/** Starts PGlite, from a saved copy of an empty cluster where there is one, since `initdb` takes seconds. */
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { type Extension, PGlite } from "@electric-sql/pglite";

/** The version in package.json. It is exact, because the hooks know the layout of this build's structures. */
const PGLITE_VERSION = "0.6.4";

export const EXTENSIONS = [
  "btree_gin",
  "btree_gist",
  "citext",
  "cube",
  "earthdistance",
  "fuzzystrmatch",
  "hstore",
  "intarray",
  "ltree",
  "moddatetime",
  "pg_trgm",
  "pgcrypto",
  "tablefunc",
  "unaccent",
  "uuid_ossp",
];

/** Tables are always scanned in order, so that neither a plan nor the order of rows depends on what ran before. */
const SETTINGS = {
  enable_indexscan: "off",
  enable_indexonlyscan: "off",
  enable_bitmapscan: "off",
  synchronize_seqscans: "off",
  search_path: '"$user", public',
  timezone: "UTC",
  shared_buffers: "16MB",
  max_wal_size: "8MB",
  min_wal_size: "2MB",
  log_min_messages: "panic",
};

type Imports = Record<string, unknown>;
export type Exports = Record<string, unknown>;

const savedPath = (): string =>
  join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "cache-race-lab", `pglite-${PGLITE_VERSION}.tar.gz`);

/** The copy only saves time. One that is missing or fails gzip's checksum is made again. */
function readSaved(): Buffer<ArrayBuffer> | undefined {
  try {
    return gunzipSync(readFileSync(savedPath()));
  } catch {
    return undefined;
  }
}

/** Runs that start together each write a file of their own, and rename it, so none reads half a copy. */
function save(cluster: Buffer): void {
  const path = savedPath();
  const temporary = `${path}.${randomUUID()}`;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    try {
      writeFileSync(temporary, gzipSync(cluster, { level: 1 }), { flag: "wx", mode: 0o600 });
      renameSync(temporary, path);
    } finally {
      rmSync(temporary, { force: true });
    }
  } catch {
    // A home folder that cannot be written costs each run its `initdb`, and nothing else.
  }
}

/** Lets `replace` change what the WebAssembly module imports, and hands over what it exports. */
function linked(replace: (imports: Imports) => void, receive: (exports: Exports) => void): Extension {
  type Done = (instance: { exports: Exports }, module: unknown) => void;
  return {
    name: "lab",
    setup: async (_, options) => ({
      emscriptenOpts: {
        ...options,
        instantiateWasm(imports: { env: Imports }, done: Done) {
          replace(imports.env);
          return options.instantiateWasm(imports, ((instance, module) => {
            receive(instance.exports);
            done(instance, module);
          }) satisfies Done);
        },
      },
    }),
  };
}

export async function startPglite(replace: (imports: Imports) => void): Promise<{ pglite: PGlite; exports: Exports }> {
  const saved = readSaved();
  let exports: Exports = {};
  const contributed = await Promise.all(
    EXTENSIONS.map(async (name) => [name, (await import(`@electric-sql/pglite/contrib/${name}`))[name]]),
  );
  const pglite = await PGlite.create({
    loadDataDir: saved && new Blob([saved]),
    initDbStartParams: ["--wal-segsize=1"],
    startParams: [
      ...PGlite.defaultStartParams,
      ...Object.entries(SETTINGS).flatMap(([name, value]) => ["-c", `${name}=${value}`]),
    ],
    extensions: { ...Object.fromEntries(contributed), lab: linked(replace, (given) => (exports = given)) },
  });
  if (!saved) {
    await pglite.exec("CHECKPOINT");
    save(Buffer.from(await (await pglite.dumpDataDir("none")).arrayBuffer()));
  }
  return { pglite, exports };
}
