import { BUILT_IN, builtIn } from "../strategies/catalogue.ts";
import { write } from "./exit.ts";

export default async function list(): Promise<number> {
  for (const name of BUILT_IN) await write(process.stdout, `${name}  ${(await builtIn(name)).description}\n`);
  return 0;
}
