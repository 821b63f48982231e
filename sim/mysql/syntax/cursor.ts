import { refuse } from "../../errors.ts";
import { BINARY, decimalType, DOUBLE, INT, TEXT, type Cell, type Type } from "../values/types.ts";
import type { Literal, TableReference } from "./ast.ts";
import type { Lifted } from "./lexer.ts";

// oxlint-disable-next-line no-control-regex -- NUL marks a lifted literal
const TOKEN = /\0d\d+\0|\0.|(?:`[^`]*`)+|[\w$\u0080-\ufefe]+|<=>|->>|->|<>|!=|<=|>=|<<|>>|&&|\|\||@@|\S/g;
const LITERAL_TYPES: Record<string, Type> = { s: TEXT, x: BINARY, i: INT, e: DOUBLE };

/** The reserved words that could be taken for a name. MySQL rejects them without backticks. */
const RESERVED = new Set(
  `add all alter and as asc between binary both by call case change check collate column condition constraint create
  cross database default delete desc describe distinct div drop else except exists false for force foreign from fulltext
  group groups having if ignore in index inner insert int intersect interval into is join key keys lateral leading left
  like limit lock match mod natural not null on option or order outer over partition primary range rank read references
  regexp release replace returning right rlike row rows select set show straight_join table then to trailing true union
  unique update usage use using values when where window with write xor
  current_time current_user delayed distinctrow high_priority localtime localtimestamp low_priority sql_big_result
  sql_buffer_result sql_calc_found_rows sql_no_cache sql_small_result utc_date utc_time`.split(/\s+/),
);

/** Reads the tokens of one statement. Words are matched in lower case. */
export class Cursor {
  position = 0;
  /** The tree depends on a literal's value, so other statements of this shape cannot share it. */
  readValue = false;
  /** What WITH has defined so far. */
  queries = new Map<string, Pick<TableReference, "from" | "names">>();
  private readonly tokens: { text: string; lower: string; start: number; literal: number }[] = [];
  private readonly source: Lifted;

  /** `earlier` are the literals of a statement that this one is part of. */
  constructor({ shape, literals: own }: Lifted, earlier: Cell[] = []) {
    const source = (this.source = { shape, literals: earlier.length > 0 ? [...earlier, ...own] : own });
    let literals = earlier.length;
    for (const { 0: text, index } of source.shape.matchAll(TOKEN)) {
      this.tokens.push({ text, lower: text.toLowerCase(), start: index, literal: text[0] === "\0" ? literals++ : -1 });
    }
    while (this.tokens.at(-1)?.text === ";") this.tokens.pop();
  }

  get literals(): Cell[] {
    return this.source.literals;
  }

  peek(ahead = 0): string {
    return this.tokens[this.position + ahead]?.lower ?? "";
  }

  next(): string {
    return this.tokens[this.position] ? this.tokens[this.position++].lower : this.stuck();
  }

  /** Takes the first of the phrases that comes next. */
  take<Phrase extends string>(...phrases: Phrase[]): Phrase | undefined {
    const found = phrases.find((phrase) => phrase.split(" ").every((word, ahead) => this.peek(ahead) === word));
    if (found) this.position += found.split(" ").length;
    return found;
  }

  expect<Phrase extends string>(...phrases: Phrase[]): Phrase {
    return this.take(...phrases) ?? this.stuck();
  }

  atName(): boolean {
    return /^(`.|[\w$\u0080-\uffff])/.test(this.peek()) && !RESERVED.has(this.peek());
  }

  name(): string {
    if (!this.atName() && !(this.peek(-1) === "." && /^\w/.test(this.peek()))) this.stuck();
    const { text } = this.tokens[this.position++];
    return text[0] === "`" ? text.slice(1, -1).replaceAll("``", "`") : text;
  }

  peekName(): string {
    const name = this.name();
    this.position--;
    return name;
  }

  /** There is one database, so its name is dropped. */
  tableName(): string {
    const name = this.name();
    if (/^(information_schema|performance_schema|mysql|sys)$/i.test(name) && this.peek() === ".")
      refuse(`This use of the database ${name}`);
    return this.take(".") ? this.name() : name;
  }

  literal(): Literal | undefined {
    if (this.peek()[0] !== "\0") return undefined;
    const { text, literal } = this.tokens[this.position++];
    return { kind: "literal", index: literal, type: LITERAL_TYPES[text[1]] ?? decimalType(Number(text.slice(2, -1))) };
  }

  value(): Cell {
    this.readValue = true;
    return this.source.literals[(this.literal() ?? this.stuck()).index];
  }

  nameOrString(): string {
    return this.peek() === "\0s" ? String(this.value()) : this.name();
  }

  list<T>(item: () => T): T[] {
    const items = [item()];
    while (this.take(",")) items.push(item());
    return items;
  }

  parenthesised<T>(item: () => T): T[] {
    this.expect("(");
    const items = this.peek() === ")" ? [] : this.list(item);
    this.expect(")");
    return items;
  }

  /** The text between two positions, with its literals put back. */
  text(from: number, to = this.position): string {
    return this.tokens
      .slice(from, to)
      .map(({ text, start, literal }, at, tokens) => {
        const gap = at === 0 ? "" : this.source.shape.slice(tokens[at - 1].start + tokens[at - 1].text.length, start);
        if (literal < 0) return gap + text;
        this.readValue = true;
        return gap + (text === "\0s" ? `'${this.source.literals[literal]}'` : this.source.literals[literal]);
      })
      .join("");
  }

  /** How far ahead the parenthesis is that closes the one `ahead`. */
  closing(ahead: number): number {
    for (let depth = 0; this.peek(ahead); ahead++) {
      depth += Number(this.peek(ahead) === "(") - Number(this.peek(ahead) === ")");
      if (depth === 0) break;
    }
    return ahead;
  }

  /** Moves on to the next comma outside parentheses. */
  skipClause(): void {
    while (this.peek() && this.peek() !== ",") this.position += this.closing(0) + 1;
  }

  end(): void {
    if (this.peek() === ";") refuse("More than one statement in a query");
    if (this.peek()) this.stuck();
  }

  /**
   * Refuses the next tokens. The grammar is a subset of MySQL's, so it cannot tell a mistake from a construct that it
   * lacks.
   */
  stuck(): never {
    const rest = this.text(this.position, this.position + 6);
    const hint = RESERVED.has(this.peek()) ? ` (as a name, ${this.peek()} needs backticks)` : "";
    return refuse(rest ? `The SQL syntax at "${rest}"` : "SQL that ends early", `it is invalid or unsupported${hint}`);
  }
}
