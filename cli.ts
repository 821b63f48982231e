#!/usr/bin/env node
import yargs from "yargs";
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
const searching = { ...scopeFlags, ...topologyFlags, ...checkFlags, ...boundFlags, ...searchFlags };
const reporting = { ...flags.outputFlags, ...flags.junitFlags };

const COMMANDS: Command[] = [
  {
    usage: "run",
    describe: "Can this strategy go stale, and how?",
    flags: { ...flags.strategyFlags, ...searching, ...spreadFlags, ...reporting },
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
    flags: { ...flags.replayFlags, ...flags.realFlags, ...reporting },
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

const parser = yargs(process.argv.slice(2))
  .scriptName("sim")
  .usage("Finds stale-cache races between Redis and MySQL.\n\nUsage: $0 <command> [flags]")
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
    throw error ?? new LabError(`${message}. See sim --help.`);
  });

/** Run after parsing, since yargs lays out the help text in advance for a handler that is async. */
let chosen: { command: Command; args: flags.Args } | undefined;

for (const command of COMMANDS) {
  const options = Object.entries(command.flags).map(([name, { describe, group, kind }]) => [
    name,
    { describe, group, type: kind === "switch" ? "boolean" : "string" },
  ]);
  parser.command(command.usage, command.describe, Object.fromEntries(options), (parsed) => {
    chosen = { command, args: readArgs(parsed, command.flags, /[<[](\w+)/.exec(command.usage)?.[1]) };
  });
}

try {
  const [word] = parser.parseSync()._;
  // A library that the strategy imported may hold the event loop open.
  if (chosen) process.exit(await (await chosen.command.load()).default(chosen.args));
  const names = COMMANDS.map(({ usage }) => usage.split(" ")[0]);
  if (word !== undefined) throw unknownName("command", String(word), names);
  throw new LabError(`A command is missing.\n\n${await parser.getHelp()}`);
} catch (error) {
  await exitWithError(error);
}
