/** Strategies import this file, so it loads the engine only when a check is made. */
import type { Options } from "./api/options.ts";
import type { StrategySource } from "./api/programs.ts";
import type { Result } from "./sim/result.ts";

export { defineScenario } from "./scenarios/spec.ts";
export { LabError } from "./sim/errors.ts";
export { defineStrategy } from "./sim/strategy.ts";

export type { Options, Result, StrategySource };
export type { ScenarioSpec } from "./scenarios/spec.ts";
export type { Race, Row, Step, Verdict } from "./sim/result.ts";
export type { Scenario } from "./sim/scenario.ts";
export type { Check, Invariant, SettledSystem } from "./sim/settings.ts";
export type {
  Acceptance,
  Binlog,
  Context,
  Operations,
  Params,
  Queue,
  Repository,
  RowChange,
  Strategy,
  WorkerContext,
} from "./sim/strategy.ts";

/** Its message is the explained schedule, as `sim run` prints it. */
export class ConsistencyError extends Error {
  override name = "ConsistencyError";
  declare readonly result: Result;

  constructor(message: string, result: Result) {
    super(message);
    // Not enumerable, or test runners would print all of it below the explanation.
    Object.defineProperty(this, "result", { value: result });
  }
}

/** Searches as `sim run` does. A race is a result; bad options or a strategy that cannot run reject with a LabError. */
export async function check(strategy: StrategySource, options: Options = {}): Promise<Result> {
  return (await import("./api/check.ts")).check(strategy, options);
}

/** Like `check`, but rejects with a ConsistencyError if the verdict is `race` or `inconclusive`. */
export async function assertConsistent(strategy: StrategySource, options: Options = {}): Promise<Result> {
  const result = await check(strategy, options);
  if (result.verdict === "safe" || result.verdict === "no-race-found") return result;
  const { renderText } = await import("./reports/text.ts");
  throw new ConsistencyError(renderText(result, { colour: false }), result);
}
