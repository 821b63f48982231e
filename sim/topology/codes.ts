import { cached } from "../intern.ts";

/**
 * Gives equal values one small number, which stands for them in a cluster's snapshot. A search has many states made
 * of few parts, and writing those out each time would be most of its cost. A value must not change once it has a code.
 */
export class Codes<Value> {
  readonly #values: Value[] = [];
  readonly #byText = new Map<string, number>();
  /** Holds only the first of each set of equal values. */
  readonly #byIdentity = new Map<Value, number>();

  encode(value: Value): number {
    return (
      this.#byIdentity.get(value) ??
      cached(this.#byText, JSON.stringify(value), () => {
        this.#byIdentity.set(value, this.#values.length);
        return this.#values.push(value) - 1;
      })
    );
  }

  decode(code: number): Value {
    return this.#values[code];
  }
}
