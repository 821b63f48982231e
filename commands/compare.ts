import { BUILT_IN } from "../strategies/catalogue.ts";
import type { Args } from "./flags.ts";
import { search } from "./search.ts";

export default function compare(args: Args): Promise<number> {
  return search("compare", (args.strategy as string[] | undefined) ?? BUILT_IN, args);
}
