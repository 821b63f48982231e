/** What a function closes over, which only V8's inspector can show. Its debugger stays off, so no code is slowed. */
import type { Runtime, Session } from "node:inspector";
import { cached } from "../../intern.ts";

export interface Closure {
  /** The script that the function was written in. */
  script: string;
  /** Its enclosing scopes, innermost first. They hold each variable that any inner function uses. */
  scopes: Record<string, unknown>[];
  /** The one of them that is an ES module's, if Node loaded the function and no bundle holds it. */
  module: Record<string, unknown> | undefined;
}

const BOX = "cache-race-lab.inspected";

export class Closures {
  readonly #session: Session = new (process.getBuiltinModule("node:inspector").Session)();
  /** Values pass to the inspector and back through this object. */
  readonly #box: { value?: unknown } = {};
  readonly #boxId: string | undefined;
  readonly #scripts = new Map<unknown, string>();

  constructor() {
    this.#session.connect();
    Reflect.set(process, Symbol.for(BOX), this.#box);
    this.#boxId = this.#post("evaluate", { expression: `process[Symbol.for("${BOX}")]` }).result.objectId;
    Reflect.deleteProperty(process, Symbol.for(BOX));
  }

  /** Undefined for a native or bound function, whose state cannot be seen. */
  of(value: unknown): Closure | undefined {
    this.#box.value = value;
    const { objectId } = this.#onBox("function () { return this.value }").result;
    const { internalProperties = [] } = this.#post("getProperties", { objectId, ownProperties: true });
    const [location, scopes] = ["[[FunctionLocation]]", "[[Scopes]]"].map(
      (wanted) => internalProperties.find(({ name }) => name === wanted)?.value,
    );
    if (!location || !scopes) return undefined;
    this.#onBox("function (value) { this.value = value }", [{ objectId: scopes.objectId }]);
    const all = Array.from(this.#box.value as ArrayLike<{ description: string; object: Record<string, unknown> }>);
    return {
      script: location.value.scriptId,
      scopes: all.filter(({ description }) => description !== "Global").map(({ object }) => object),
      module: all.find(({ description }) => description === "Module")?.object,
    };
  }

  /** The empty string for a native or bound function. */
  scriptOf(value: unknown): string {
    return cached(this.#scripts, value, () => this.of(value)?.script ?? "");
  }

  close(): void {
    this.#session.disconnect();
  }

  #onBox(functionDeclaration: string, args: Runtime.CallArgument[] = []): { result: Runtime.RemoteObject } {
    return this.#post("callFunctionOn", { objectId: this.#boxId, functionDeclaration, arguments: args });
  }

  /** A session in its own thread answers at once. */
  #post(
    method: string,
    params: object,
  ): { result: Runtime.RemoteObject } & Omit<Runtime.GetPropertiesReturnType, "result"> {
    let answer: object | undefined;
    this.#session.post(`Runtime.${method}`, params, (error, result) => (answer = error ?? result));
    if (answer instanceof Error) throw answer;
    return answer as { result: Runtime.RemoteObject };
  }
}
