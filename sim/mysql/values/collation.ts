import { refuse } from "../../errors.ts";

export interface Collation {
  /** The same for collations that behave alike. */
  id: string;
  /** Whether trailing spaces are ignored. */
  pads: boolean;
  /** Given by COLLATE in an expression, so it overrides a column's. */
  explicit?: true;
  /** Gives text whose plain comparison agrees with the collation's. Lower-case letters and digits are unchanged. */
  fold(text: string): string;
}

/** Letters and digits stay readable in keys, so that swapping two values in a snapshot swaps their keys too. */
function caseless(punctuation: (character: string) => string): (text: string) => string {
  return (text) =>
    text.replace(/[^a-z\d]/gu, (character) => {
      const letter = /[A-Z\u00c0-\u017f]/.test(character) && /^[a-z]/i.exec(character.normalize("NFD"));
      if (letter) return letter[0].toLowerCase();
      if (/[\u4e00-\u9fa5]/.test(character)) return character;
      return /[\t\n\r -~]/.test(character) ? punctuation(character) : uncomparable(character);
    });
}

function uncomparable(character: string): never {
  return refuse(`Comparing or indexing the character ${JSON.stringify(character)} under this collation`);
}

/** The Unicode collations put all punctuation before the digits, in an order of their own. */
function ranked(order: string): (character: string) => string {
  return (character) => String.fromCharCode(2 + order.indexOf(character));
}

const FOLDS = {
  // These compare in upper case, so what follows "Z" in ASCII follows every letter.
  general: caseless((character) => (character > "Z" ? `{${character}` : character)),
  unicode: caseless(ranked("\t\n\r `^_-,;:!?.'\"()[]{}@*/\\&#%+<=>|~$")),
  modern: caseless(ranked("\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$")),
  binary: (text: string) => text,
};

const define = (family: keyof typeof FOLDS, pads: boolean): Collation => ({
  id: `${family}${pads ? "" : "-nopad"}`,
  pads,
  fold: FOLDS[family],
});

export const DEFAULT_COLLATION = define("general", true);

/** By name, without the character set. */
export const COLLATIONS: Record<string, Collation | undefined> = {
  general_ci: DEFAULT_COLLATION,
  unicode_ci: define("unicode", true),
  unicode_520_ci: define("unicode", true),
  uca1400_ai_ci: define("modern", true),
  "0900_ai_ci": define("modern", false),
  bin: define("binary", true),
  "0900_bin": define("binary", false),
};

export function collationNamed(name: string): Collation {
  // Other character sets hold other text, but compare ASCII as utf8mb4 does.
  const rest = name.toLowerCase().replace(/^(utf8(mb[34])?|latin1|ascii)_/, "");
  if (rest !== "swedish_ci") return COLLATIONS[rest] ?? refuse(`The collation ${name}`);
  const fold = (text: string): string => FOLDS.general(text.replace(/[^\t-~]/u, uncomparable));
  return { id: "swedish", pads: true, fold };
}

/** Padding counts as spaces, which sort after tabs and line ends: hence the space that ends a padded key. */
export function textKey(text: string, collation = DEFAULT_COLLATION): string {
  return collation.fold(collation.pads ? `${trimSpaces(text)} ` : text);
}

export function trimSpaces(text: string): string {
  let end = text.length;
  while (text[end - 1] === " ") end--;
  return text.slice(0, end);
}

/** LIKE goes character by character, without padding. One fallback point keeps it from taking exponential time. */
export function like(text: string, pattern: string, escape: string, collation = DEFAULT_COLLATION): boolean {
  const [ANY, ONE] = [0, 1];
  const source = Array.from(pattern);
  const parts: (string | number)[] = [];
  for (let at = 0; at < source.length; at++) {
    if (source[at] === escape && at + 1 < source.length) parts.push(collation.fold(source[++at]));
    else parts.push(source[at] === "%" ? ANY : source[at] === "_" ? ONE : collation.fold(source[at]));
  }
  const characters = Array.from(text, (character) => collation.fold(character));
  let [at, part, retryAt, retryPart] = [0, 0, 0, -1];
  while (at < characters.length) {
    if (parts[part] === ANY) [retryAt, retryPart] = [at, ++part];
    else if (parts[part] === ONE || parts[part] === characters[at]) [at, part] = [at + 1, part + 1];
    else if (retryPart < 0) return false;
    else [at, part] = [++retryAt, retryPart];
  }
  return parts.slice(part).every((rest) => rest === ANY);
}
