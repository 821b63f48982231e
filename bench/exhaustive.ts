import type { Result } from "../sim/result.ts";
import { LEASE, row, seconds, timeProcess, timeSimWithMemory, whole } from "./timing.ts";

/** Readers, writers, and whether SPIN can finish it in a benchmark's time. */
const SIZES = [
  [5, 4, true],
  [6, 4, true],
  [8, 5, false],
] as const;

/** Both from source to verdict, as whole processes. SPIN needs `spin` and `gcc`. */
export async function exhaustive(): Promise<void> {
  row(["Exhaustive, lease", "Lab", "States", "Memory", "SPIN", "States", "Ratio"], true);
  for (const [readers, writers, withSpin] of SIZES) {
    const scope = `--readers ${readers} --writers ${writers} --replicas 0 --check converges`;
    const lab = await timeSimWithMemory(`run --strategy ${LEASE} ${scope} --search exhaustive --json`);
    const { verdict, results } = JSON.parse(lab.output) as Result;
    if (verdict !== "safe") throw new Error(`The lease came out ${verdict}.`);
    const spin = withSpin && (await timeProcess("bench/spin/time-lease", [String(readers), String(writers)]));
    const peer = spin
      ? [seconds(spin.seconds), whole(Number(spin.output.split(" ")[1])), `${(spin.seconds / lab.seconds).toFixed(1)}x`]
      : ["", "", ""];
    row([
      `${readers} readers, ${writers} writers`,
      seconds(lab.seconds),
      whole(results[0].states),
      `${lab.megabytes} MB`,
      ...peer,
    ]);
  }
}
