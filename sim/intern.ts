/** The value under `key`, made and kept on first use. */
export function cached<K, V>(
  table: { get(key: K): V | undefined; set(key: K, value: V): unknown },
  key: K,
  make: () => V,
): V {
  let value = table.get(key);
  if (value === undefined) table.set(key, (value = make()));
  return value;
}

/** The one object in `table` with the same JSON text, so that equal data can be compared and looked up by identity. */
export function interned<T>(table: Map<string, T>, value: T): T {
  return cached(table, JSON.stringify(value), () => value);
}

const texts = new WeakMap<object, string>();

/** The JSON text of data that never changes, worked out once. */
export function textOf(data: object): string {
  return cached(texts, data, () => JSON.stringify(data));
}
