import { required } from "./args.ts";
import type { Args } from "./flags.ts";
import { search } from "./search.ts";
import { STRATEGY_HINT } from "./strategies.ts";

export default function run(args: Args): Promise<number> {
  return search("run", [required(args, "strategy", STRATEGY_HINT)], args);
}
