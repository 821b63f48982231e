import { LIMITS } from "../limits.ts";
import { Memo } from "../memo/memo.ts";
import type { Settings } from "../settings.ts";
import { hardenedBy, HARDENINGS } from "../topology/options.ts";
import { Amended } from "./amendment.ts";
import type { Change } from "./change.ts";

function settingsWith(settings: Settings, changes: readonly Change[]): Settings {
  const { topology } = settings;
  if (topology.kind !== "cluster") return settings;
  const added = changes.flatMap((it) => (it.kind === "harden" ? it.hardening : []));
  const on = HARDENINGS.filter((it) => hardenedBy(topology, it) || added.includes(it) || added.includes("all"));
  return { ...settings, topology: { ...topology, harden: on.join() || "none" } };
}

/** What has been learned of one strategy under the latest lists of changes. Many races suggest the same changes. */
export class TrialMemos {
  /** The one that was used last comes last. */
  private readonly memos = new Map<string, Memo>();

  of({ program, settings }: Memo, changes: readonly Change[]): Memo {
    const { memos } = this;
    const key = JSON.stringify(changes);
    const memo =
      memos.get(key) ?? new Memo({ ...program, amend: () => new Amended(changes) }, settingsWith(settings, changes));
    memos.delete(key);
    memos.set(key, memo);
    if (memos.size > LIMITS.repairs.memos) memos.delete([...memos.keys()][0]);
    return memo;
  }
}
