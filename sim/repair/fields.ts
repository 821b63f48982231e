/** The fields of an answer that the cache has given another type. */
import type { Trace } from "../explain/trace.ts";
import type { Conversion } from "./change.ts";
import { isConversion } from "./convert.ts";

export interface ChangedField {
  name: string;
  path: (string | null)[];
  to: Conversion;
}

const isTree = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

/** The items of an array count as one field. */
export function changedFields({ violation }: Trace): ChangedField[] {
  const { value, expected, shapes = { got: {}, expected: {} } } = violation ?? {};
  if (typeof value !== "string" || typeof expected !== "string") return [];
  const fields = new Map<string, ChangedField>();
  const visit = (got: unknown, right: unknown, pointer: string, path: ChangedField["path"]): void => {
    const [has, wanted] = [shapes.got[pointer], shapes.expected[pointer]];
    const isNumeral = typeof got === "string" && typeof right === "number";
    if (has !== wanted || isNumeral) {
      const to = isNumeral ? "Number" : wanted !== undefined && isConversion(wanted) ? wanted : "JSON";
      const name = path.map((step) => (step === null ? "[]" : `.${step}`)).join("");
      fields.set(name, { name: name.replace(/^\./, "") || "the answer", path, to });
    } else if (isTree(got) && isTree(right)) {
      for (const key of Object.keys(right)) {
        const below = `${pointer}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
        visit(got[key], right[key], below, [...path, Array.isArray(right) ? null : key]);
      }
    }
  };
  visit(JSON.parse(value), JSON.parse(expected), "", []);
  return [...fields.values()];
}
