import type { Race } from "../../sim/result.ts";
import { runCommand } from "../wording/command.ts";
import { distinct, stepNumbers } from "../wording/phrases.ts";
import { describeReal } from "../wording/real.ts";
import { describeWitness, type Fact } from "../wording/scope.ts";
import { describeFix, type Example, groupBy, NO_FIX } from "../wording/summary.ts";
import { printSchedule } from "./schedule.ts";
import { GAP, type Screen } from "./screen.ts";

/** The lines of code behind the steps that the argument cites. */
function sourceLines({ argument, steps }: Race): Fact[] {
  const cited = distinct(argument.flatMap((claim) => claim.steps)).filter((at) => steps[at].site);
  const byFile = groupBy(
    cited.toSorted((a, b) => a - b),
    (at) => steps[at].site!.file,
  );
  return byFile.map(([file, indexes]) => {
    const byLine = groupBy(indexes, (at) => String(steps[at].site!.line));
    return ["Code", file + byLine.map(([line, same]) => `:${line} (${stepNumbers(same)})`).join(", ")];
  });
}

/** `scoped` says that the row's scope stands above already. */
export function printRace(screen: Screen, { row, race }: Example, title: string, scoped: boolean): void {
  screen.heading(`${title}: ${race.cause} (breaks ${race.check})`);
  screen.paragraph(race.harm, "red", GAP);
  screen.paragraph(`${scoped ? "" : `Scenario ${row.scenario}. `}${describeWitness(row, race.witness)}`, "dim", GAP);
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
    ...(row.fixes ? [["Safe here", row.fixes.map(describeFix).join(", ") || NO_FIX] satisfies Fact] : []),
  ]);
  const command = runCommand(row);
  if (!command) return;
  screen.paragraph("To see it again:", "dim", GAP);
  screen.command(command);
}
