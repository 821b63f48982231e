import { createContext } from "../clients/context.ts";
import { LabError } from "../errors.ts";
import type { Input, Request } from "../messages.ts";
import type { Repository } from "../strategy.ts";
import { auditCaptures, endAudit } from "./captured.ts";
import { describeError, Sandbox } from "./sandbox.ts";
import { synchronously, takeTurn, unwind } from "./turn.ts";
import type { AppProcess, ProcessOptions, Program, Reaction } from "./types.ts";

const OPS = ["read", "write", "insert", "remove"] as const;

function take<T>(waiting: Map<number, T>, op: number): T | undefined {
  const value = waiting.get(op);
  waiting.delete(op);
  return value;
}

function valueText(value: unknown): string | null {
  if (value === null || value === undefined) return null;
  if (typeof value === "string" || typeof value === "bigint") return String(value);
  return JSON.stringify(value) ?? null;
}

class LiveProcess implements AppProcess {
  readonly #program: Program;
  readonly #sandbox: Sandbox;
  /** Kept under `guarded`, to find the line behind a refusal by running again under `traced`. */
  readonly #history: [Input, number][] = [];
  #repository: Repository | undefined;

  constructor(program: Program, options: ProcessOptions) {
    this.#program = program;
    this.#sandbox = new Sandbox(options);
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
      return takeTurn(sandbox, () => this.#receive(input));
    } catch (failure) {
      if (guarded && !sandbox.failureLocated) this.#failWithLine();
      throw failure;
    }
  }

  end(): void {
    unwind(this.#sandbox);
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
        return void this.#boot();
      case "request":
        sandbox.lastRequest = input.request;
        return void this.#serve(input.request, input.call as Request);
      case "reply":
        return take(sandbox.replies, input.op)?.(input.reply);
      case "timer":
        return sandbox.timers.get(input.op)?.fire();
      case "chunk":
        return input.parts.forEach((part) => this.#receive(part));
      case "push":
        return sandbox.listeners.get(input.connection)?.(input.push);
    }
  }

  #reject(problem: string): void {
    this.#sandbox.failure ??= new LabError(`${this.#program.name}: ${problem}`);
  }

  async #boot(): Promise<void> {
    const sandbox = this.#sandbox;
    const { role, params } = sandbox.options;
    try {
      sandbox.evaluating = true;
      const strategy = await this.#program.instantiate();
      sandbox.evaluating = false;
      const context = createContext(sandbox, this.#program.directory, params);
      if (role === "worker") {
        await strategy.worker?.(context);
        return sandbox.output({ kind: "ready", ops: [] });
      }
      const repository = (this.#repository = await strategy.create(context));
      const ops = OPS.filter((op) => typeof repository?.[op] === "function");
      const missing = (["read", "write"] as const).filter((op) => !ops.includes(op));
      if (missing.length > 0) {
        this.#reject(
          `create() returned no ${missing.join(" or ")} method. It must return { read(id), write(id, value) }.`,
        );
      }
      sandbox.output({ kind: "ready", ops });
    } catch (error) {
      sandbox.uncaught(error);
    }
  }

  async #serve(request: number, call: Request): Promise<void> {
    const repository = this.#repository as Record<Request["op"], (id: number, value?: string) => unknown> | undefined;
    if (typeof repository?.[call.op] !== "function") {
      return this.#reject(`the scenario calls ${call.op}(), but create() returned no such method.`);
    }
    this.#sandbox.openRequests++;
    try {
      const result = await ("value" in call ? repository[call.op](call.id, call.value) : repository[call.op](call.id));
      this.#sandbox.output({ kind: "end", request, value: call.op === "read" ? valueText(result) : null });
    } catch (error) {
      this.#sandbox.output({ kind: "threw", request, error: describeError(error) });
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
