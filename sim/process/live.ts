import assert from "node:assert";
import { createContext } from "../clients/context.ts";
import { LabError } from "../errors.ts";
import type { Input, NamedRequest, Request } from "../messages.ts";
import { inNewContext } from "./async-context.ts";
import { auditCaptures, endAudit } from "./captured.ts";
import { envHint, setVariable } from "./controls/env.ts";
import { createFetch } from "./http/fetch.ts";
import { waitsInVain } from "./http/listen.ts";
import { contentsOf, isResponse } from "./http/response.ts";
import { isStateless } from "./memory/stateless.ts";
import { type Served, serve } from "./operations.ts";
import { describeError, Sandbox } from "./sandbox.ts";
import { synchronously, takeTurn, unwind } from "./turn.ts";
import type { AppProcess, ProcessOptions, Program, Reaction } from "./types.ts";

class LiveProcess implements AppProcess {
  readonly #program: Program;
  readonly #sandbox: Sandbox;
  /** Kept under `guarded`, to find the line behind a refusal by running again under `traced`. */
  readonly #history: [Input, number][] = [];
  #served: Served | undefined;
  #made: [root: object, context: object] | undefined;

  constructor(program: Program, options: ProcessOptions) {
    this.#program = program;
    this.#sandbox = new Sandbox(options);
    const { hosts = {}, database = "mysql" } = program.strategy;
    this.#sandbox.network = { hosts, database };
    this.#sandbox.amendment = program.amend?.();
    for (const [name, value] of Object.entries(program.strategy.env ?? {}))
      setVariable(this.#sandbox, name, String(value));
  }

  deliver(input: Input, nowMs: number): Promise<Reaction> {
    return synchronously(() => this.react(input, nowMs));
  }

  dispose(): Promise<void> {
    return synchronously(() => this.end());
  }

  react(input: Input, nowMs: number): Reaction {
    const sandbox = this.#sandbox;
    const guarded = sandbox.options.watch === "guarded";
    sandbox.nowMs = nowMs;
    if (guarded) this.#history.push([input, nowMs]);
    try {
      const reaction = takeTurn(sandbox, () => this.#receive(input));
      if (!waitsInVain(sandbox)) return reaction;
      throw new LabError(`${this.#program.name} calls fetch(), but no server in that process has called listen().`);
    } catch (failure) {
      if (guarded && !sandbox.failureLocated) this.#failWithLine();
      throw failure;
    }
  }

  end(): void {
    unwind(this.#sandbox);
  }

  isStateless(): boolean {
    const { dials, redisClients, timers, options } = this.#sandbox;
    // A client that no request names may still have listeners, so each connection has to be one that can be examined.
    if (!this.#made || dials !== redisClients.size) return false;
    const [root, context] = this.#made;
    const intervals = options.role === "app" ? [...timers.values()].filter(({ repeats }) => repeats) : [];
    const ticks = intervals.map(({ given }) => given);
    if (ticks.includes(undefined)) return false;
    let holds = false;
    takeTurn(this.#sandbox, () => (holds = isStateless([root, ...redisClients], context, ticks)));
    return holds;
  }

  #failWithLine(): void {
    this.end();
    const again = new LiveProcess(this.#program, { ...this.#sandbox.options, watch: "traced" });
    try {
      for (const [input, nowMs] of this.#history) again.react(input, nowMs);
    } finally {
      again.end();
    }
  }

  #receive(input: Input): void {
    const sandbox = this.#sandbox;
    switch (input.kind) {
      case "boot":
        return void inNewContext(() => this.#boot());
      case "request":
        sandbox.lastRequest = input.request;
        sandbox.begin(input.request);
        return void inNewContext(() => this.#serve(input.request, input.call));
      case "timer":
        return sandbox.fire(input.op);
      case "chunk":
        return sandbox.receive(input.parts);
      default:
        return sandbox.receive([input]);
    }
  }

  /** Runs a step that checks the strategy's form. A LabError from it ends the check. */
  #checked<T>(step: () => T): T {
    try {
      return step();
    } catch (error) {
      if (error instanceof LabError) this.#sandbox.failure ??= new LabError(`${this.#program.name}: ${error.message}`);
      throw error;
    }
  }

  async #boot(): Promise<void> {
    const sandbox = this.#sandbox;
    const { role, params } = sandbox.options;
    try {
      const strategy = await this.#program.instantiate();
      const clients = createContext(sandbox, this.#program.directory, params);
      const context = Object.assign(clients, { fetch: createFetch(sandbox) });
      if (role !== "app") {
        // The function may reach the strategy's other methods through `this`.
        this.#made = [{ ...strategy, create: undefined, setup: undefined, schema: undefined, context }, context];
        await strategy[role]?.(context);
      } else {
        const created = await strategy.create(context);
        this.#served = this.#checked(() => serve(created));
        this.#made = [created, context];
      }
      sandbox.starting = false;
      sandbox.output({ kind: "ready", ops: [], ...this.#served?.ready });
    } catch (error) {
      const text = describeError(error);
      sandbox.output({ kind: "uncaught", error: text + envHint(sandbox, text) });
    }
  }

  async #serve(request: number, call: Request | NamedRequest): Promise<void> {
    const served = this.#served;
    assert(served, "A request came before the process was ready.");
    this.#sandbox.openRequests++;
    try {
      const operation = this.#checked(() => served.find(call));
      const { amendment } = this.#sandbox;
      const returned = await (amendment ? amendment.serve(call, async () => operation.call()) : operation.call());
      const result = isResponse(returned) ? await contentsOf(returned, call.op) : returned;
      this.#sandbox.output({ kind: "end", request, ...this.#checked(() => operation.answer(result)) });
    } catch (error) {
      const text = describeError(error);
      this.#sandbox.output({ kind: "threw", request, error: text + envHint(this.#sandbox, text, true) });
    }
    this.#sandbox.openRequests--;
  }
}

/** For use inside `withRuntime`. Nothing runs until the `boot` input. */
export function startProcess(program: Program, options: ProcessOptions): AppProcess {
  if (options.watch === "fast") endAudit();
  else auditCaptures(program);
  return new LiveProcess(program, options);
}
