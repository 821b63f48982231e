import type { Race } from "../../sim/result.ts";
import { contrasted } from "../wording/abridge.ts";
import { runCommand } from "../wording/command.ts";
import type { Fact } from "../wording/facts.ts";
import { type Example, fieldOf, isNamed, NO_REPAIR, placeOf, staleFor, titleOf, whenOf } from "../wording/findings.ts";
import { groupBy, stepNumbers, verdictLabel } from "../wording/phrases.ts";
import { describeReal } from "../wording/real.ts";
import { describeWitness } from "../wording/scope.ts";
import { printSchedule } from "./schedule.ts";
import { GAP, type Screen } from "./screen.ts";

/** The lines of code behind the steps that the argument cites. */
function sourceLines({ argument, steps }: Race): Fact[] {
  const cited = argument.flatMap((claim) => claim.steps);
  const sites = steps.flatMap(({ site }, at) => (site && cited.includes(at) ? { ...site, at } : []));
  return groupBy(sites, ({ file }) => file).map(([file, inFile]) => {
    const byLine = groupBy(inFile, ({ line }) => String(line));
    return [
      "Code",
      file + byLine.map(([line, same]) => `:${line} (${stepNumbers(same.map(({ at }) => at))})`).join(", "),
    ];
  });
}

function differenceFacts({ difference }: Race): Fact[] {
  if (!difference) return [];
  const [got, expected] = contrasted([difference.got, difference.expected]);
  return [
    ["Field", fieldOf(difference)],
    ["Got", got],
    ["Expected", expected],
  ];
}

function repairFacts({ repairs, tried = [] }: Race): Fact[] {
  if (!repairs) return [];
  if (repairs.length === 0) return [["Repair", NO_REPAIR], ...tried.map((text): Fact => ["Tried", text])];
  return repairs.map((repair, at) => {
    const place = placeOf(repair);
    const text = `${repair.text}${place ? ` (${place})` : ""} Searched again with this change: ${verdictLabel(repair.verdict)}.`;
    return [repairs.length > 1 ? `Repair ${at + 1}` : "Repair", text];
  });
}

/** `scoped` says that the row's scope stands above already. */
export function printRace(screen: Screen, example: Example, title: string, scoped: boolean): void {
  const { row, race } = example;
  const what = isNamed(race) ? `${titleOf(race)} (${race.cause}, ` : `${race.cause} (`;
  screen.heading(`${title}: ${what}breaks ${race.check})`);
  screen.paragraph(race.harm, "red", GAP);
  const lasts = staleFor(race);
  screen.facts([...differenceFacts(race), ...(lasts ? [["Stale for", lasts] satisfies Fact] : [])]);
  const setting = [!scoped && `The scenario is ${row.scenario}.`, whenOf(example), describeWitness(row, race.witness)];
  screen.paragraph(setting.filter(Boolean).join(" "), "dim", GAP);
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
    ...repairFacts(race),
  ]);
  const command = runCommand(row, race);
  if (!command) return;
  screen.paragraph("To see it again:", "dim", GAP);
  screen.command(command);
}
