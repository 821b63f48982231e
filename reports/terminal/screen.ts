/** Layout within the terminal's width. All text passes through `wrap`, which is where it is made printable. */
import { styleText } from "node:util";
import { quote } from "shlex";
import stringWidth from "fast-string-width";
import { wrapAnsi } from "fast-wrap-ansi";
import type { Words } from "../wording/command.ts";
import type { Tone } from "../wording/grid.ts";
import { printable } from "../wording/printable.ts";

export const COLUMNS = 100;
export const GAP = 2;

type Style = Parameters<typeof styleText>[0];
/** A `margin` stands, dimmed, before each line of the text. */
export type Cell = string | { text: string; style?: Style; right?: boolean; margin?: string };

export const TONE_STYLES: Record<Tone, Style> = {
  safe: "green",
  "no-race-found": "cyan",
  inconclusive: "yellow",
  race: "red",
  always: ["red", "bold"],
  tolerated: "magenta",
  blank: "dim",
};

const unpack = (cell: Cell): Exclude<Cell, string> => (typeof cell === "string" ? { text: cell } : cell);

export function widthOf(cell: Cell): number {
  const { text, margin = "" } = unpack(cell);
  return margin.length + stringWidth(printable(text));
}

function wrap(text: string, width: number): string[] {
  const safe = printable(text);
  return stringWidth(safe) <= width ? [safe] : wrapAnsi(safe, width, { hard: true }).split("\n");
}

/** Narrows the widest columns first, until all fit in `room` with the gaps between them. */
function fit(wanted: readonly number[], room: number): number[] {
  const total = (cap: number): number => wanted.reduce((sum, width) => sum + Math.min(width, cap) + GAP, -GAP);
  let cap = room;
  while (cap > 2 && total(cap) > room) cap--;
  return wanted.map((width) => Math.min(width, cap));
}

export const naturalWidths = (rows: readonly Cell[][]): number[] =>
  (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => widthOf(row[column]))));

export class Screen {
  readonly #lines: string[] = [];
  readonly #colour: boolean;

  constructor(colour: boolean) {
    this.#colour = colour;
  }

  blank(): void {
    if (this.#lines.at(-1)) this.#lines.push("");
  }

  paragraph(text: string, style?: Style, indent = 0): void {
    this.table([[{ text, style }]], { indent });
  }

  heading(text: string): void {
    this.blank();
    this.paragraph(text, "bold");
  }

  /** Labelled sentences. A label that repeats the one above is left out. */
  facts(facts: readonly [string, string][]): void {
    this.table(
      facts.map(([label, text], at) => [{ text: facts[at - 1]?.[0] === label ? "" : label, style: "dim" }, text]),
    );
  }

  table(rows: readonly Cell[][], { indent = GAP, widths = fit(naturalWidths(rows), COLUMNS - indent) } = {}): void {
    for (const row of rows) {
      const cells = row.map(unpack);
      const wrapped = cells.map(({ text, margin = "" }, column) => wrap(text, widths[column] - margin.length));
      const height = Math.max(...wrapped.map(({ length }) => length));
      for (let line = 0; line < height; line++) {
        const parts = cells.map(({ style, right, margin = "" }, column) => {
          const text = wrapped[column][line] ?? "";
          const padding = " ".repeat(Math.max(0, widths[column] - margin.length - stringWidth(text)));
          const painted = this.#paint(margin, "dim") + this.#paint(text, style);
          return right ? padding + painted : painted + padding;
        });
        this.#lines.push((" ".repeat(indent) + parts.join(" ".repeat(GAP))).trimEnd());
      }
    }
  }

  #paint(text: string, style?: Style): string {
    return this.#colour && style && text ? styleText(style, text, { validateStream: false }) : text;
  }

  /** Source to be pasted, which a line break could change. */
  source(text: string): void {
    this.#lines.push(...text.split("\n").map((line) => " ".repeat(GAP) + printable(line)));
  }

  /** Breaks lines with backslashes, so that a shell reads what is pasted as one command. */
  command(groups: readonly Words[]): void {
    const room = COLUMNS - " \\".length;
    let line = " ";
    for (const words of groups) {
      const text = words.map((word) => quote(printable(word))).join(" ");
      if (stringWidth(`${line} ${text}`) > room) {
        this.#lines.push(`${line} \\`);
        line = "   ";
      }
      if (stringWidth(`${line} ${text}`) <= room) line += ` ${text}`;
      else for (const word of words) line = this.#spill(`${line} `, printable(word), room);
    }
    this.#lines.push(line);
  }

  /** A word longer than a line goes in pieces, each quoted alone and with no indent, which the shell joins. */
  #spill(start: string, word: string, room: number): string {
    let piece = "";
    for (const character of word) {
      if (stringWidth(start + quote(piece + character)) > room) {
        this.#lines.push(`${start}${quote(piece)}\\`);
        start = piece = "";
      }
      piece += character;
    }
    return start + quote(piece);
  }

  toString(): string {
    return `${this.#lines.join("\n").trimEnd()}\n`;
  }
}
