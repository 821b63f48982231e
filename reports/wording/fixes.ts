/** A row saved in format 1 has no repairs. It may instead list the built-in strategies that are safe in its scenario. */
import type { Row } from "../../sim/result.ts";
import type { Params } from "../../sim/strategy.ts";
import { pairs } from "./phrases.ts";

interface Fix {
  strategy: string;
  params: Params;
}

export const FIXES_TITLE = "Built-in strategies that were safe in the same scenario";

/** A parameter of 0 is switched off, so it is not named. */
function describeFix({ strategy, params }: Fix): string {
  const set = Object.entries(params).filter(([, value]) => value !== 0);
  return set.length > 0 ? `${strategy} (${pairs(set)})` : strategy;
}

/** Undefined for a row that has no such list. */
export function describeFixes({ fixes }: Row & { fixes?: Fix[] }): string | undefined {
  return fixes && (fixes.map(describeFix).join(", ") || "None was proved safe.");
}
