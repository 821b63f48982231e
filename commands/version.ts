import { createRequire } from "node:module";

export const VERSION: string = createRequire(import.meta.url)("cache-race-lab/package.json").version;
