/** How long a wrong answer lasts and what ends it. Each statement rests on reads that were really run. */
import { present } from "../assert.ts";
import type { Lifetime } from "../checks/lifetime.ts";
import type { Prober } from "../checks/prober.ts";
import type { Evidence } from "./evidence.ts";
import { durationText } from "./phrases.ts";
import type { Trace } from "./trace.ts";

/** A clause. Undefined if no later read gets the wrong answer. */
export function durationOf(trace: Trace, evidence: Evidence | undefined): string | undefined {
  const lifetime = trace.lifetime();
  if (!lifetime) return undefined;
  const { staleMs, probe } = lifetime;
  const isRenewed = probe.earlierMs.length > 0 && !isWrongUnread(trace, lifetime);
  if (staleMs === null && !isRenewed && probe.earlierMs.length > 0) return "the lab did not find when that ends";
  if (staleMs === null)
    return isRenewed ? "reads can keep that answer alive for ever" : "no TTL or timer ever removes that answer";
  const end = isRenewed
    ? ", since a read can extend its life"
    : endsByExpiry(trace, lifetime, evidence?.keys ?? [])
      ? ", until it expires"
      : "";
  const boundMs = staleMs < 10_000 ? staleMs : 1000 * Math.ceil(staleMs / 1000);
  return `that answer can be read for up to ${durationText(boundMs)}${end}`;
}

function proberOf({ model, played, violation }: Trace, { probe }: Lifetime): Prober {
  return model.judge.convergence.prober(played.state, present(violation?.read, "a read for each lifetime"), probe);
}

/** Whether the last read that gets the answer would get it without the earlier ones. */
function isWrongUnread(trace: Trace, lifetime: Lifetime): boolean {
  const outcome = proberOf(trace, lifetime).waitUntil(lifetime.probe.atMs).read();
  return outcome?.kind === "end" && outcome.value === trace.violation?.value;
}

/** Whether an entry that carries the answer expires between the last read that gets it and the first that does not. */
function endsByExpiry(trace: Trace, lifetime: Lifetime, keys: string[]): boolean {
  const { probe } = lifetime;
  const prober = proberOf(trace, lifetime).waitUntil(probe.atMs);
  const { log } = prober.run;
  const logged = log.length;
  prober.waitUntil(probe.atMs + 1);
  const count = (state: Int32Array): number => trace.entries(state).filter(({ key }) => keys.includes(key)).length;
  return log.slice(logged).some(({ move, before, after }) => move.kind === "expire" && count(after) < count(before));
}
