/** Small pieces that every page uses. */
import { type ComponentChildren, createContext } from "preact";
import { useRef, useState } from "preact/hooks";
import { present } from "../../sim/assert.ts";
import type { Verdict } from "../../sim/result.ts";
import { abridged } from "../wording/abridge.ts";
import type { Fact } from "../wording/facts.ts";
import { type Look, VERDICT_LOOKS } from "../wording/grid.ts";

export interface Parent {
  children?: ComponentChildren;
}

export const classes = (...names: (string | false | undefined)[]): string => names.filter(Boolean).join(" ");

export const LookBadge = ({ look: { tone, mark, name } }: { look: Look }) => (
  <span class={`badge ${tone}`}>
    {mark} {name}
  </span>
);

export const Badge = ({ verdict }: { verdict: Verdict }) => <LookBadge look={VERDICT_LOOKS[verdict]} />;

/** Whether the page is being drawn for paper. */
export const Printing = createContext(false);

/** Text that may be too long to show at once. */
export function Long({ text, short = abridged(text) }: { text: string; short?: string }) {
  const [expanded, setExpanded] = useState<string>();
  const whole = expanded === text;
  if (short === text) return <>{text}</>;
  return (
    <>
      {whole ? text : short}{" "}
      <button
        type="button"
        class="link more"
        aria-expanded={whole}
        onClick={() => setExpanded(whole ? undefined : text)}
      >
        {whole ? "Show less" : "Show all"}
      </button>
    </>
  );
}

export const Header = ({ verdict, title, children }: Parent & { verdict?: Verdict; title: string }) => (
  <header>
    <div class="title">
      {verdict && <Badge verdict={verdict} />}
      <h1>{title}</h1>
      <span class="brand">cache-race-lab</span>
    </div>
    {children}
  </header>
);

export const Section = ({ title, children }: Parent & { title: string }) => (
  <section>
    <h2>{title}</h2>
    {children}
  </section>
);

export const Facts = ({ facts, expandable }: { facts: readonly Fact[]; expandable?: boolean }) => (
  <dl class="facts">
    {facts.map(([label, text]) => (
      <div>
        <dt>{label}</dt>
        <dd>{expandable ? <Long text={text} /> : text}</dd>
      </div>
    ))}
  </dl>
);

export const Bullets = ({ items }: { items: readonly string[] }) => (
  <ul class="bullets">
    {items.map((item) => (
      <li>{item}</li>
    ))}
  </ul>
);

/** A table whose first column names each line. At phone width each line becomes a card. */
export const Table = ({ titles, lines }: { titles: string[]; lines: ComponentChildren[][] }) => (
  <table class="card listing">
    <thead>
      <tr>
        {titles.map((title) => (
          <th scope="col">{title}</th>
        ))}
      </tr>
    </thead>
    <tbody>
      {lines.map(([name, ...cells]) => (
        <tr>
          <th scope="row">{name}</th>
          {cells.map((cell, at) => (
            <td data-title={titles[at + 1]}>{cell}</td>
          ))}
        </tr>
      ))}
    </tbody>
  </table>
);

export function Copyable({ title, text }: { title: string; text: string }) {
  const code = useRef<HTMLPreElement>(null);
  const [label, setLabel] = useState("Copy");
  async function copy(): Promise<void> {
    const element = present(code.current, "an element that holds the text");
    getSelection()?.selectAllChildren(element);
    try {
      await navigator.clipboard.writeText(element.textContent);
      setLabel("Copied");
    } catch {
      // A page served over plain HTTP has no clipboard.
      setLabel("Selected");
    }
  }
  return (
    <figure class="card copyable">
      <figcaption>
        {title}
        <button type="button" onClick={copy} onBlur={() => setLabel("Copy")}>
          {label}
        </button>
      </figcaption>
      <pre ref={code}>{text}</pre>
    </figure>
  );
}
