import type { Options } from "../api/options.ts";
import { LabError } from "../sim/errors.ts";
import { optionOf, unknownName } from "../sim/names.ts";
import type { Args, Flags } from "./flags.ts";

/** Checks what yargs parsed against a command's flags. Unlike its strict mode, this names the nearest valid flag. */
export function readArgs(parsed: Record<string, unknown>, flags: Flags, positional = ""): Args {
  const { _: words, $0: _script, [positional]: files = [], ...given } = parsed;
  const args: Args = { files: [files as string | string[]].flat() };
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(flags, name)) {
      const valid = Object.keys(flags).map((flag) => `--${flag}`);
      throw unknownName("flag", name.length > 1 ? `--${name}` : `-${name}`, valid);
    }
    const values = [value as string].flat();
    if (values.includes("")) throw new LabError(`--${name} needs a value.`);
    if (values.length > 1 && !flags[name].kind) throw new LabError(`--${name} can be given only once.`);
    args[optionOf(name)] = flags[name].kind === "list" ? values : values.at(-1);
  }
  const [command, stray] = words as string[];
  if (stray !== undefined) {
    throw new LabError(`Unexpected argument "${stray}". Each value follows its flag: see sim ${command} --help.`);
  }
  return args;
}

/** Turns each `--param NAME=VALUE` into an entry. */
export function paramsOf({ param = [] }: Args): Record<string, string> {
  const entries = (param as string[]).map((pair) => {
    const [, name, value] = /^\s*([^=]+?)\s*=(.*)$/s.exec(pair) ?? [];
    if (name === undefined) throw new LabError(`--param must be NAME=VALUE, not "${pair}".`);
    return [name, value];
  });
  return Object.fromEntries(entries);
}

export function required(args: Args, flag: string, hint: string): string {
  const value = args[optionOf(flag)];
  if (value === undefined) throw new LabError(`--${flag} is missing: ${hint}.`);
  return value as string;
}

/** The API's options have the flags' names, and its parsers take text. */
export function optionsOf(args: Args): Options {
  const lists = { checks: args.check, reads: args.read, writes: args.write };
  return { ...args, ...lists, params: paramsOf(args), repairs: !args.noRepairs } as Options;
}
