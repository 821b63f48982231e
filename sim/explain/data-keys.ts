/** Suggests `dataKeys` for a key that no read fills from the database, since it may be data and not cache. */
import { Prober } from "../checks/prober.ts";
import { readable } from "../redis/answer.ts";
import { splitName } from "../redis/databases.ts";
import { DATABASE } from "../world/layout.ts";
import { initialState } from "../world/staging.ts";
import type { Diagnosis, Point } from "./diagnosis.ts";
import { keyText } from "./phrases.ts";
import type { Trace } from "./trace.ts";

export function dataKeyHint(trace: Trace, { cause, evidence }: Diagnosis): Point | undefined {
  const entry = evidence?.entry;
  if (cause !== "uncommitted-value" || !entry || evidence.source || !trace.read || "id" in trace.read) return undefined;
  if (evidence.trail[0].hit.touches.some(({ access }) => access === "hit") && isFilled(trace, entry.key))
    return undefined;
  const [key] = splitName(entry.key);
  const option = `dataKeys: ${JSON.stringify([readable(key).replace(/(?<=:)\d+$/, "*")])}`;
  return [
    `no read fills ${keyText(entry)} from the database. If it is data and not cache, add ${option} to the strategy`,
  ];
}

/** Whether any judged read stores that key when nothing is cached. */
function isFilled(trace: Trace, key: string): boolean {
  const { world } = trace;
  const state = initialState(world);
  state[DATABASE] = trace.dataIn(trace.played.state).database.id;
  return world.reads.some((read) => {
    const prober = new Prober(world, state, read, { slot: world.visitor.index, route: 0 });
    prober.read();
    const touches = prober.run.log.flatMap(({ stores }) => stores.flatMap(({ step }) => step.touches));
    return touches.some((it) => it.key === key && it.access === "store");
  });
}
