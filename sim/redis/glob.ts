import type { Bytes } from "../messages.ts";

/** One element of a pattern: a class (which may lack its bracket), an escaped byte, or any other byte. */
const ELEMENT = /\[(\^?)((?:\\.|[^\]]-.|[^\]])*)\]?|\\.|./gs;
const CLASS_MEMBER = /\\(.)|(.)-(.)|(.)/gs;

function classTest(members: string, negated: boolean): (byte: string) => boolean {
  const ranges = [...members.matchAll(CLASS_MEMBER)].map(([, escaped, from, to, plain]) =>
    [escaped ?? from ?? plain, escaped ?? to ?? plain].toSorted(),
  );
  return (byte) => ranges.some(([low, high]) => low <= byte && byte <= high) !== negated;
}

/** Compiles a pattern of KEYS, SCAN or PSUBSCRIBE. Only the last star is retried, so matching is never exponential. */
export function glob(pattern: Bytes): (text: Bytes) => boolean {
  const tests = [...pattern.matchAll(ELEMENT)].map(([element, caret, members]) => {
    if (element === "*") return "star";
    if (members !== undefined) return classTest(members, caret === "^");
    return (byte: string) => element === "?" || byte === element.at(-1);
  });
  return (text) => {
    let next = 0;
    let afterStar = -1;
    let retryAt = 0;
    for (let at = 0; at < text.length;) {
      const test = tests[next++];
      if (test === "star") [afterStar, retryAt] = [next, at];
      else if (test?.(text[at])) at++;
      else if (afterStar < 0) return false;
      else [next, at] = [afterStar, ++retryAt];
    }
    // Redis matches the empty string with the empty pattern alone.
    return tests.slice(next).every((test) => test === "star" && text !== "");
  };
}
