/** A table of marks. It is one stop for the Tab key, and the arrow keys move within it. */
import { useRef, useState } from "preact/hooks";
import { type Grid, type Look, markOf } from "../../wording/grid.ts";
import { classes, LookBadge, type Parent } from "../parts.tsx";
import type { LinkTo } from "./selection.tsx";

/** With more columns than this, the table scrolls under its headings. */
const MOST_TO_FIT = 20;
const PAGE = 10;

interface Props {
  title: string;
  grid: Grid;
  linkTo: LinkTo;
  /** Whether a cell that opens something has a word beside its mark, where there is room. */
  worded?: boolean;
}

type Place = [line: number, column: number];

function moved([line, column]: Place, { key, ctrlKey }: KeyboardEvent): Place | undefined {
  const moves: Record<string, Place> = {
    ArrowUp: [line - 1, column],
    ArrowDown: [line + 1, column],
    ArrowLeft: [line, column - 1],
    ArrowRight: [line, column + 1],
    PageUp: [line - PAGE, column],
    PageDown: [line + PAGE, column],
    Home: [ctrlKey ? 0 : line, 0],
    End: [ctrlKey ? Infinity : line, Infinity],
  };
  return moves[key];
}

const within = (index: number, { length }: readonly unknown[]): number => Math.max(0, Math.min(length - 1, index));

export function MarkTable({ title, grid: { columns, lines }, linkTo, worded }: Props) {
  const [focused, setFocused] = useState<Place>();
  const [line, column] = focused ?? [0, 0];
  const body = useRef<HTMLTableSectionElement>(null);
  function onKeyDown(event: KeyboardEvent): void {
    const to = event.altKey || event.metaKey ? undefined : moved([line, column], event);
    if (!to) return;
    event.preventDefault();
    const cell =
      body.current?.rows[within(to[0], lines)].querySelectorAll<HTMLElement>(".mark")[within(to[1], columns)];
    cell?.focus({ preventScroll: true });
    cell?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  // The roles are explicit because a narrow screen lays the table out as blocks, which removes the implicit ones.
  return (
    <figure class={classes("matrix", columns.length > MOST_TO_FIT && "dense", worded && "worded")}>
      <figcaption>{title}</figcaption>
      <div class="scroller" tabIndex={-1}>
        <table role="grid" aria-label={title}>
          <thead>
            <tr role="row">
              <td role="columnheader" />
              {columns.map((name, at) => (
                <th role="columnheader" scope="col" title={name} class={classes(focused?.[1] === at && "active")}>
                  <span>{name}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody ref={body} onKeyDown={onKeyDown}>
            {lines.map(({ name, cells }, down) => (
              <tr role="row">
                <th role="rowheader" scope="row" title={name} class={classes(focused?.[0] === down && "active")}>
                  {name}
                </th>
                {cells.map((cell, across) => {
                  const { look, label, opens } = cell;
                  const shared = {
                    class: `mark ${look.tone}`,
                    title: label,
                    "aria-label": label,
                    tabIndex: down === line && across === column ? 0 : -1,
                    onFocus: () => setFocused([down, across]),
                  };
                  return (
                    <td role="gridcell">
                      {opens ? (
                        <a {...shared} {...linkTo(opens)}>
                          {markOf(cell)}
                          {worded && <span class="word"> {look.name}</span>}
                        </a>
                      ) : (
                        <span role="img" {...shared}>
                          {look.mark}
                        </span>
                      )}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <p class="hint" aria-hidden="true">
        <span>{focused ? lines[line].cells[column].label : "Choose a cell, or move with the arrow keys."}</span>
      </p>
    </figure>
  );
}

export const MarkTables = ({ looks, note, children }: Parent & { looks: Look[]; note?: string }) => (
  <section class="card matrices">
    <div class="grids">{children}</div>
    <ul class="legend">
      {looks.map((look) => (
        <li>
          <LookBadge look={look} />
          {look.meaning}
        </li>
      ))}
      {note && <li>{note}</li>}
    </ul>
  </section>
);

function backToTable(): void {
  const cell = [".mark[aria-current=true]", ".mark[tabindex='0']"]
    .map((it) => document.querySelector<HTMLElement>(it))
    .find(Boolean);
  cell?.focus({ preventScroll: true });
  cell?.scrollIntoView({ block: "center", inline: "nearest" });
}

export const BackToTable = () => (
  <button type="button" class="link back" onClick={backToTable}>
    ↑ Back to the table
  </button>
);
