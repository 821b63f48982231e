import { oneOf } from "../sim/names.ts";
import type { Params } from "../sim/strategy.ts";
import { invalid, toMs } from "./values.ts";

/** A value takes the type of its default. A number may be given as a duration, which becomes milliseconds. */
function parseParam(name: string, value: unknown, fallback: Params[string]): Params[string] {
  const what = `The parameter ${name}`;
  if (typeof fallback === "string") return String(value);
  if (typeof fallback === "boolean") {
    const text = String(value).toLowerCase();
    if (text !== "true" && text !== "false") throw invalid(what, "true or false", value);
    return text === "true";
  }
  const number = toMs(value);
  if (!Number.isFinite(number)) throw invalid(what, "a number or a duration", value);
  return number;
}

/** The parameters of each strategy. A given one applies to those that have it, and at least one must. */
export function resolveParams(strategies: readonly { params?: Params }[], given: Partial<Params> = {}): Params[] {
  const known = [...new Set(strategies.flatMap(({ params }) => Object.keys(params ?? {})))];
  for (const name of Object.keys(given)) oneOf("parameter", name, known);
  return strategies.map(({ params }) =>
    Object.fromEntries(
      Object.entries(params ?? {}).map(([name, fallback]) => [
        name,
        given[name] === undefined ? fallback : parseParam(name, given[name], fallback),
      ]),
    ),
  );
}
