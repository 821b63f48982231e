import seedrandom from "seedrandom";
import { cached } from "../../intern.ts";
import { isHousekeeping } from "../housekeeping.ts";
import type { Sandbox } from "../sandbox.ts";
import { currentSite } from "../sites.ts";
import { FIRST_STAGED_REQUEST } from "../types.ts";
import { constant, dispatch, type Callable, type Patch } from "./patch.ts";

type Generator = seedrandom.PRNG;
type Fillable = ArrayBuffer | ArrayBufferView;

interface Stream {
  request: number;
  next: Generator;
  draws: number;
}

type Streams = WeakMap<Sandbox, Stream>;

/** Values next to a chosen draw still differ from each other, since code also makes ids from them. */
const DRAW_SPREAD = 1e-6;

const numbers: Streams = new WeakMap();
const tokens: Streams = new WeakMap();
const jitters = new WeakMap<Sandbox, Generator>();

/** Each request begins a new stream, so what it draws does not depend on how much earlier requests drew. */
function streamOf(streams: Streams, sandbox: Sandbox, seed: string): Stream {
  const request = sandbox.lastRequest;
  let stream = streams.get(sandbox);
  if (stream?.request !== request)
    streams.set(sandbox, (stream = { request, next: seedrandom.alea(`${seed} ${request}`), draws: 0 }));
  return stream;
}

/** The same in every process, and apart from the application's streams. Ids drawn from it still differ from each other. */
const housekeeping = (sandbox: Sandbox): Generator => cached(jitters, sandbox, () => seedrandom.alea("housekeeping"));

function random(sandbox: Sandbox): number {
  if (isHousekeeping()) return housekeeping(sandbox).double();
  const { reaction } = sandbox;
  reaction.readRandom = true;
  if (reaction.sites) reaction.randomSite ??= currentSite();
  const { entropy, name, draw } = sandbox.options;
  const stream = streamOf(numbers, sandbox, `${entropy} ${name}`);
  const value = stream.next.double();
  if (draw === undefined || sandbox.lastRequest >= FIRST_STAGED_REQUEST) return value;
  const wanted = draw.alternates && stream.draws++ % 2 === 1 ? 1 - draw.value : draw.value;
  return wanted + (value - wanted) * DRAW_SPREAD;
}

/** `offset` and `size` count elements, as in `crypto.randomFill`. */
function fill<T extends Fillable>(sandbox: Sandbox, target: T, offset = 0, size?: number): T {
  // A load has no use for the flag, and draws a token for each request of a lease.
  const quiet = sandbox.options.watch !== "fast" && isHousekeeping();
  sandbox.reaction.drewToken ||= !quiet;
  const next = quiet ? housekeeping(sandbox) : streamOf(tokens, sandbox, sandbox.options.name).next;
  const width = (target as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
  const bytes = ArrayBuffer.isView(target)
    ? new Uint8Array(target.buffer, target.byteOffset, target.byteLength)
    : new Uint8Array(target);
  const end = size === undefined ? bytes.length : (offset + size) * width;
  for (let at = offset * width; at < end; at++) bytes[at] = next() * 256;
  return target;
}

/** A search draws the same few again and again. A load draws without end, and has no use for them. */
const MOST_DRAWN_UUIDS = 10_000;
const drawnUuids = new Set<string>();

/** Whether a simulated process drew that UUID, so that it is a token and not data. */
export const isDrawnUuid = (text: string): boolean => drawnUuids.has(text);

function uuid(sandbox: Sandbox): string {
  const bytes = fill(sandbox, Buffer.allocUnsafe(16));
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  const hex = bytes.toString("hex");
  const text = `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
  if (drawnUuids.size < MOST_DRAWN_UUIDS) drawnUuids.add(text);
  return text;
}

/** Code uses it as it would a token, to tell its own process from the others. */
function pid(sandbox: Sandbox): number {
  if (isHousekeeping()) return 1;
  sandbox.reaction.drewToken = true;
  return 2 + Math.floor(seedrandom.alea(sandbox.options.name)() * 2 ** 22);
}

/** Gives a function the optional last argument of crypto's: a callback that takes the result instead. */
function orCallback<Args extends unknown[]>(draw: (sandbox: Sandbox, ...args: Args) => unknown) {
  return (sandbox: Sandbox, args: unknown[]) => {
    const callback = args.at(-1);
    if (typeof callback !== "function") return draw(sandbox, ...(args as Args));
    // The real ones answer from the thread pool, so other events may come first.
    return void setImmediate(callback as Callable, null, draw(sandbox, ...(args.slice(0, -1) as Args)));
  };
}

function integer(sandbox: Sandbox, first: number, second?: number): number {
  const [min, max] = second === undefined ? [0, first] : [first, second];
  if (!Number.isSafeInteger(min) || !Number.isSafeInteger(max) || max <= min) {
    throw new RangeError(`randomInt needs whole numbers with min < max, not ${min} and ${max}`);
  }
  return min + Math.floor(random(sandbox) * (max - min));
}

export function randomPatches(): Patch[] {
  const crypto = process.getBuiltinModule("node:crypto");
  const bytes = (sandbox: Sandbox, size: number) => fill(sandbox, Buffer.alloc(size));
  return [
    constant(process, "pid", pid),
    dispatch(Math, "random", random),
    dispatch(crypto, "randomInt", orCallback(integer)),
    dispatch(crypto, "randomUUID", uuid),
    dispatch(crypto, "randomBytes", orCallback(bytes)),
    dispatch(crypto, "randomFill", orCallback(fill)),
    dispatch(crypto, "randomFillSync", orCallback(fill)),
    dispatch(crypto.webcrypto, "randomUUID", uuid),
    dispatch(crypto.webcrypto, "getRandomValues", orCallback(fill)),
  ];
}
