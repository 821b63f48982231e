#!/usr/bin/env node
import yargs, { type Argv } from "yargs";
import { readArgs } from "./commands/args.ts";
import { exitWithError } from "./commands/exit.ts";
import * as flags from "./commands/flags.ts";
import { measureFlags } from "./commands/measure-flags.ts";
import { VERSION } from "./commands/version.ts";
import { LabError } from "./sim/errors.ts";
import { unknownName } from "./sim/names.ts";

interface Command {
  /** Its name, and its positional argument if it has one. */
  usage: string;
  describe: string;
  flags: flags.Flags;
  /** Its default export resolves to the exit code. */
  load(): Promise<{ default(args: flags.Args): Promise<number> }>;
}

const { scopeFlags, topologyFlags, checkFlags, boundFlags, searchFlags, spreadFlags } = flags;
const searching = {
  ...flags.databaseFlags,
  ...scopeFlags,
  ...topologyFlags,
  ...checkFlags,
  ...boundFlags,
  ...searchFlags,
};
const reporting = { ...flags.outputFlags, ...flags.junitFlags };

const COMMANDS: Command[] = [
  {
    usage: "run",
    describe: "Can this strategy go stale, and how?",
    flags: { ...flags.strategyFlags, ...searching, ...flags.repairFlags, ...spreadFlags, ...reporting },
    load: () => import("./commands/run.ts"),
  },
  {
    usage: "compare",
    describe: "Which strategy survives what?",
    flags: { ...flags.manyStrategyFlags, ...searching, ...spreadFlags, ...reporting },
    load: () => import("./commands/compare.ts"),
  },
  {
    usage: "tune",
    describe: "The least value of a parameter that is safe",
    flags: { ...flags.strategyFlags, ...flags.tuneFlags, ...searching, ...reporting },
    load: () => import("./commands/tune.ts"),
  },
  {
    usage: "measure",
    describe: "How often and how long it is stale under load, and what it costs",
    flags: measureFlags,
    load: () => import("./commands/measure.ts"),
  },
  {
    usage: "replay <file>",
    describe: "Run the races in a saved result again",
    flags: { ...flags.replayFlags, ...flags.realFlags, ...flags.gateFlags, ...searchFlags, ...reporting },
    load: () => import("./commands/replay.ts"),
  },
  {
    usage: "report <files..>",
    describe: "Merge saved results and render them",
    flags: reporting,
    load: () => import("./commands/report.ts"),
  },
  {
    usage: "list",
    describe: "The built-in strategies, scenarios and checks",
    flags: { json: flags.outputFlags.json },
    load: () => import("./commands/list.ts"),
  },
  {
    usage: "init [folder]",
    describe: "Write a starter strategy and its test",
    flags: {},
    load: () => import("./commands/init.ts"),
  },
];

const nameOf = ({ usage }: Command): string => usage.split(" ")[0];

function parserFor(words: string[], scriptName: string): Argv {
  return yargs(words)
    .scriptName(scriptName)
    .locale("en")
    .version(VERSION)
    .alias("help", "h")
    .wrap(Math.min(100, process.stdout.columns || 100))
    .parserConfiguration({
      "boolean-negation": false,
      "camel-case-expansion": false,
      "dot-notation": false,
      "parse-numbers": false,
      "parse-positional-numbers": false,
    })
    .fail((message, error) => {
      throw error ?? new LabError(`${message}. See ${scriptName} --help.`);
    });
}

/** Each command is the default of a parser of its own. For any other, yargs would lay out its help on every run. */
async function perform(command: Command, words: string[]): Promise<number> {
  // yargs would drop it without a word.
  if (words.includes("-")) throw new LabError('"-" is not a file. Give a path, such as /dev/stdin.');
  const options = Object.entries(command.flags).map(([name, { describe, group, kind }]) => [
    name,
    { describe, group, type: kind === "switch" ? "boolean" : "string" },
  ]);
  const parsed = parserFor(words, `sim ${nameOf(command)}`)
    .command(command.usage.replace(/\w+/, "$$0"), command.describe, Object.fromEntries(options))
    .parseSync();
  const positional = /[<[](\w+)/.exec(command.usage)?.[1];
  const args = readArgs({ ...parsed, _: [nameOf(command), ...parsed._] }, command.flags, positional);
  return (await command.load()).default(args);
}

/** Prints the help or the version if that is what was asked for, and otherwise fails. */
async function withoutCommand(words: string[]): Promise<never> {
  const parser = parserFor(words, "sim").usage(
    "Finds stale-cache races between Redis and MySQL.\n\nUsage: $0 <command> [flags]",
  );
  for (const { usage, describe } of COMMANDS) parser.command(usage, describe);
  const [word] = parser.parseSync()._;
  if (word !== undefined && word === words[0]) throw unknownName("command", word, COMMANDS.map(nameOf));
  throw new LabError(`The first argument must be a command.\n\n${await parser.getHelp()}`);
}

try {
  const words = process.argv.slice(2);
  const command = COMMANDS.find((it) => nameOf(it) === words[0]);
  // A library that the strategy imported may hold the event loop open.
  process.exit(await (command ? perform(command, words.slice(1)) : withoutCommand(words)));
} catch (error) {
  await exitWithError(error);
}
