/** `npm run bench` prints every table, and `npm run bench -- random measure` just those. Run it on an idle machine. */
import { cpus } from "node:os";
import { oneOf } from "../sim/names.ts";
import { applications } from "./applications.ts";
import { exhaustive } from "./exhaustive.ts";
import { commands, jobs, measure, searches } from "./features.ts";
import { random } from "./random.ts";

const TABLES = { exhaustive, random, applications, commands, jobs, searches, measure };
const names = Object.keys(TABLES) as (keyof typeof TABLES)[];
const chosen = process.argv.slice(2).map((name) => oneOf("table", name, names));

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}`);
for (const name of chosen.length > 0 ? chosen : names) await TABLES[name]();
