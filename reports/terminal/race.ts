import type { Race } from "../../sim/result.ts";
import { runCommand } from "../wording/command.ts";
import { distinct, stepNumbers } from "../wording/phrases.ts";
import { describeReal } from "../wording/real.ts";
import { describeScope, describeWitness, type Fact } from "../wording/scope.ts";
import { type Example, groupBy } from "../wording/summary.ts";
import { printSchedule } from "./schedule.ts";
import { GAP, type Screen } from "./screen.ts";

/** The lines of code behind the steps that the argument cites. */
function sourceLines({ argument, steps }: Race): Fact[] {
  const cited = distinct(argument.flatMap((claim) => claim.steps)).filter((at) => steps[at].site);
  return groupBy(
    cited.toSorted((a, b) => a - b),
    (at) => `${steps[at].site!.file}:${steps[at].site!.line}`,
  ).map(([place, indexes]) => ["Code", `${stepNumbers(indexes)}: ${place}`]);
}

/** `scoped` says that the row's scope stands above already. */
export function printRace(screen: Screen, { row, race, alsoIn }: Example, title: string, scoped: boolean): void {
  screen.heading(`${title}: ${race.cause} (breaks ${race.check})`);
  screen.paragraph(race.harm, "red", GAP);
  screen.paragraph(
    `${scoped ? "" : `In ${row.scenario}: ${describeScope(row)}. `}${describeWitness(row, race.witness)}`,
    "dim",
    GAP,
  );
  screen.blank();
  printSchedule(screen, race);
  screen.blank();
  screen.table(
    race.argument.map(({ text, steps }, at) => [
      `${at + 1}.`,
      steps.length > 0 ? `${text} (${stepNumbers(steps)})` : text,
    ]),
  );
  screen.blank();
  screen.facts([
    ...(race.real ? [["For real", describeReal(race.real)] satisfies Fact] : []),
    ...race.timing.map((text): Fact => ["Needs", text]),
    ...(race.nearestPass ? [["Near miss", race.nearestPass.difference.text] satisfies Fact] : []),
    ...sourceLines(race),
    ...(alsoIn.length > 0 ? [["Also in", alsoIn.join(", ")] satisfies Fact] : []),
    ...(row.fixes ? [["Safe here", row.fixes.join(", ") || "no built-in strategy"] satisfies Fact] : []),
  ]);
  const command = runCommand(row);
  if (!command) return;
  screen.blank();
  screen.paragraph("To see it again:", "dim", GAP);
  screen.command(command);
}
