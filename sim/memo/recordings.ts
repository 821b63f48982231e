import { cached, textOf } from "../intern.ts";
import type { Output } from "../messages.ts";
import type { Reaction } from "../process/types.ts";
import type { History, Stimulus } from "./history.ts";

/** What some process did on the last of a sequence of inputs. */
interface Recording {
  reaction: Reaction | undefined;
  /** The numbers that its requests had, in the order in which they began. */
  requests: number[];
  /** By the input, and by the time as well where that was read. */
  next: Map<string, Recording>;
}

/** A history's place among the recordings, with the numbers of its own requests. */
export interface Place {
  recording: Recording;
  requests: number[];
}

/**
 * A process can learn its name, and the numbers of its requests, only from the random values and tokens that they seed.
 * Until it draws one, it does what any other process did on the same inputs, and so need not be run.
 */
export class Recordings {
  private readonly roots = new Map<string, Recording>();

  placeOfRoot({ identity: { role, shared, announces, connectsLate, skewMs } }: History): Place {
    const key = `${role} ${shared} ${announces} ${connectsLate} ${skewMs}`;
    return {
      recording: cached(this.roots, key, () => ({ reaction: undefined, requests: [], next: new Map() })),
      requests: [],
    };
  }

  clear(): void {
    this.roots.clear();
  }
}

function keyOf({ requests }: Place, stimulus: Stimulus): string {
  if (stimulus.kind !== "request") return textOf(stimulus);
  return `${requests.indexOf(stimulus.request)} ${textOf(stimulus.call)}`;
}

const requestsAfter = ({ requests }: Place, stimulus: Stimulus): number[] =>
  stimulus.kind === "request" ? [...requests, stimulus.request] : requests;

/** What another process did on that input, with this one's numbers for its requests. */
export function recall(from: Place, stimulus: Stimulus, nowMs: number): [Reaction, Place] | undefined {
  const { next } = from.recording;
  const key = keyOf(from, stimulus);
  const recording = next.get(key) ?? next.get(`${nowMs}@${key}`);
  if (!recording?.reaction) return undefined;
  const requests = requestsAfter(from, stimulus);
  const renumber = (output: Output): Output =>
    "request" in output && output.request !== undefined
      ? { ...output, request: requests[recording.requests.indexOf(output.request)] }
      : output;
  return [
    { ...recording.reaction, outputs: recording.reaction.outputs.map(renumber) },
    { recording, requests },
  ];
}

/** Undefined for a reaction that holds for one process only, as all its later ones then do. */
export function record(from: Place, stimulus: Stimulus, nowMs: number, reaction: Reaction): Place | undefined {
  if (reaction.readRandom || reaction.drewToken) return undefined;
  const key = keyOf(from, stimulus);
  const requests = requestsAfter(from, stimulus);
  const recording = { reaction, requests, next: new Map() };
  from.recording.next.set(reaction.readClock ? `${nowMs}@${key}` : key, recording);
  return { recording, requests };
}
