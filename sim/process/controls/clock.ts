import { present } from "../../assert.ts";
import { EPOCH_MS } from "../../store.ts";
import { readerOfClock } from "../housekeeping.ts";
import { running, type Sandbox } from "../sandbox.ts";
import { currentSite } from "../sites.ts";
import { constant, dispatch, dispatchClass, replace, type Patch } from "./patch.ts";

/** A process has been up for a while when it boots: libraries such as lru-cache take a start time of 0 as "none". */
const UPTIME_MS = 1000;

function read(sandbox: Sandbox): number {
  const reader = readerOfClock();
  if (reader === "housekeeping") return sandbox.housekeepingMs;
  const { reaction } = sandbox;
  reaction.readClock = true;
  if (reader === "application") reaction.readOwnClock = true;
  if (reaction.sites) reaction.clockSite ??= currentSite();
  return sandbox.nowMs;
}

const unixMs = (sandbox: Sandbox) => EPOCH_MS + (sandbox.options.skewMs ?? 0) + Math.floor(read(sandbox));
const uptimeMs = (sandbox: Sandbox) => UPTIME_MS + read(sandbox);
const uptimeNs = (sandbox: Sandbox) => BigInt(Math.round(uptimeMs(sandbox) * 1e6));

/** Given no date, a formatter reads the clock by itself. Its `format` is a getter of a bound function. */
function formatterPatches(): Patch[] {
  const { prototype } = Intl.DateTimeFormat;
  const real = present(Object.getOwnPropertyDescriptor(prototype, "format"), "a getter of format");
  const orNow = (date: unknown) => (date === undefined && running ? unixMs(running) : date);
  function get(this: unknown) {
    const format = real.get?.call(this);
    return (date: unknown) => format(orNow(date));
  }
  const install = () => {
    Object.defineProperty(prototype, "format", { get });
    return () => Object.defineProperty(prototype, "format", real);
  };
  const parts = replace(
    prototype,
    "formatToParts",
    (original) =>
      function (date) {
        return original().call(this, orNow(date));
      },
  );
  return [{ install }, parts];
}

export function clockPatches(): Patch[] {
  const hrtime = dispatch(process, "hrtime", (sandbox, [since = [0, 0]]: [[number, number]?]) => {
    const ns = uptimeNs(sandbox) - BigInt(since[0]) * 1_000_000_000n - BigInt(since[1]);
    return [Number(ns / 1_000_000_000n), Number(ns % 1_000_000_000n)];
  });
  const bigint = dispatch(process.hrtime, "bigint", uptimeNs);
  Object.assign(hrtime.replacement, { bigint: bigint.replacement });
  const date = dispatchClass(globalThis, "Date", (sandbox, args, construct) =>
    construct(args.length > 0 ? args : [unixMs(sandbox)]),
  );
  return [
    dispatch(Date, "now", unixMs),
    // So that `value.constructor === Date` still holds.
    replace(Date.prototype, "constructor", () => date.replacement),
    date,
    dispatch(performance, "now", uptimeMs),
    constant(performance, "timeOrigin", () => EPOCH_MS - UPTIME_MS),
    ...formatterPatches(),
    bigint,
    hrtime,
    dispatch(process, "uptime", (sandbox) => uptimeMs(sandbox) / 1000),
  ];
}
