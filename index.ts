export { defineStrategy } from "./sim/strategy.ts";
export type { Binlog, Context, Params, Queue, Repository, RowChange, Strategy, WorkerContext } from "./sim/strategy.ts";
