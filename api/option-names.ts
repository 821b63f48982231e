/** The command line and the API share their parsers, whose messages name flags. */
import { optionOf } from "../sim/names.ts";
import { OPTIONS } from "./options.ts";

/** It also matches quoted text and stack lines, so that a flag inside the user's own text is left alone. */
const FLAG = /"(?:[^"\\\n]|\\.)*"|\n +at .*|(?<![\w-])--(?:topology (single|local|cluster)|([a-z][a-z-]*))/g;

/** Names each flag as the API's caller knows it. A repeatable flag, such as `--check`, is a plural there. */
export function withOptionNames(message: string): string {
  return message.replace(FLAG, (text, topology?: string, flag?: string) => {
    if (topology) return `\`topology: "${topology}"\``;
    const option = flag && [optionOf(flag), `${optionOf(flag)}s`].find((name) => OPTIONS.includes(name));
    return option ? `\`${option}\`` : text;
  });
}
