/** A sequence diagram made of rows of ordinary elements, so that it wraps, prints and is searched like text. */
import type { Step } from "../../../sim/result.ts";
import { abridged } from "../../wording/abridge.ts";
import { type Band, bands, type Schedule } from "../../wording/bands.ts";
import { distinct, milliseconds, stepText } from "../../wording/phrases.ts";
import { classes, Long } from "../parts.tsx";
import { type Lane, place, type Placed } from "./layout.ts";

interface Props {
  schedule: Schedule;
  lanes: readonly Lane[];
  /** A note beside a step: the number of a claim, or that the step is the deciding one. */
  notes: (at: number) => string[];
  marked?: readonly number[];
  current?: number;
  onSelect?: (at: number) => void;
}

const TINTS = 5;
const TAGGED: Step["kind"][] = ["timer", "pause"];

function BandCell({ band: { name, held }, at, tints }: { band: Band; at: number; tints: string[] }) {
  const { text, short, value, absent, stale } = held[at];
  const changed = text !== held[at - 1]?.text || stale !== held[at - 1].stale;
  const tint = value !== undefined && `tint-${tints.indexOf(value) % TINTS}`;
  return (
    <div
      class={classes("band", tint, absent && "absent", stale && "stale", changed && "changed")}
      title={`${name}: ${abridged(text)}`}
    >
      {changed && <span>{short}</span>}
      {changed && stale && <strong>stale</strong>}
    </div>
  );
}

function Lifelines({ lanes, activity = [] }: { lanes: readonly Lane[]; activity?: Placed["above"] }) {
  return (
    <div class="lifelines">
      {lanes.map((_, lane) => (
        <i class={activity[lane]} />
      ))}
    </div>
  );
}

function StepLanes({
  step,
  placed,
  lanes,
  notes,
}: {
  step: Step;
  placed: Placed;
  lanes: Props["lanes"];
  notes: string[];
}) {
  const { lane, effect, arrows, above, below, sends } = placed;
  const onRight = lane > (lanes.length - 1) / 2;
  // Lanes are counted from the label's own side. It stops short of a lifeline at work, unless that leaves no room.
  const order = onRight ? [...lanes.keys()].toReversed() : [...lanes.keys()];
  const at = order.indexOf(lane);
  const working = order.findIndex((other, index) => index > at + 1 && above[other]);
  const spare = working < 0 ? 0 : lanes.length - working - 0.5;
  return (
    <div class="lanes">
      <div class="upper">
        <Lifelines lanes={lanes} activity={above} />
        <p class={classes("label", onRight && "right")} style={{ "--at": at, "--spare": spare }}>
          <span class="who">{step.actor} </span>
          {step.fault && <span class="tag fault">fault</span>}
          {TAGGED.includes(step.kind) && <span class="tag">{step.kind}</span>}
          <code>
            <Long text={step.text} />
          </code>
          {notes.map((note) => (
            <span class="note">{note}</span>
          ))}
        </p>
      </div>
      <div class="lower">
        <Lifelines lanes={lanes} activity={below} />
        {arrows.map(({ from, to, kind }) => (
          <i
            class={classes("arrow", kind, to < from && "leftward")}
            style={{ "--at": Math.min(from, to), "--span": Math.abs(to - from) }}
          />
        ))}
        <i class={step.fault ? "point broken" : "point"} style={{ "--at": effect }} />
        {sends.map((sender) => (
          <i class="point sent" style={{ "--at": sender }} />
        ))}
      </div>
    </div>
  );
}

export function Diagram({ schedule, lanes, notes, marked = [], current, onSelect }: Props) {
  const { steps } = schedule;
  const placed = place(steps, lanes);
  const held = bands(schedule);
  const tints = distinct(held.flatMap((band) => band.held.flatMap(({ value }) => value ?? [])));
  const timed = steps.some(({ atMs }) => atMs !== undefined);
  const bandCells = (at: number) => held.map((band) => <BandCell band={band} at={at} tints={tints} />);
  return (
    <div class={classes("diagram", timed && "timed")} style={{ "--lanes": lanes.length, "--bands": held.length }}>
      <div class="row heads">
        <span />
        <div class="names">
          {lanes.map(({ name, store }) => (
            <div class={store ? "store" : "actor"}>
              <span>{name}</span>
            </div>
          ))}
        </div>
        {held.map(({ name }) => (
          <span class="band-name">{name}</span>
        ))}
      </div>
      <div class="row">
        <span />
        <div class="lanes">
          <Lifelines lanes={lanes} />
        </div>
        {bandCells(0)}
      </div>
      {steps.map((step, at) => (
        <div
          class={classes(
            "row step",
            step.fault && "faulty",
            step.values.stale && "while-stale",
            marked.includes(at) && "marked",
          )}
          aria-current={at === current ? "step" : undefined}
          onClick={() => onSelect?.(at)}
        >
          <div class="when">
            <span class="number">{at + 1}</span>
            {step.atMs !== undefined && <small>{milliseconds(step.atMs)}</small>}
          </div>
          <StepLanes
            step={{ ...step, text: stepText(steps, at) }}
            placed={placed[at]}
            lanes={lanes}
            notes={notes(at)}
          />
          {bandCells(at + 1)}
        </div>
      ))}
    </div>
  );
}
