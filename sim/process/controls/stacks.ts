import { takeTurn } from "../turn.ts";
import { type Patch, replace } from "./patch.ts";

/**
 * The frames below a turn belong to the search, and differ between a first run and a replay. Code may store or send an
 * error's stack, as BullMQ does for a failed job, so they are left out.
 */
export function stackPatches(): Patch[] {
  return [
    replace(Error, "prepareStackTrace", (real) => (error, given) => {
      const sites = given as NodeJS.CallSite[];
      const turn = sites.findIndex((site) => site.getFunctionName() === takeTurn.name);
      return real()(error, turn < 0 ? sites : sites.filter((site, at) => at < turn || site.isAsync()));
    }),
  ];
}
