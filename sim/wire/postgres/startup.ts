/** What a client says before its first query. */
import { split } from "shlex";
import type { Fields } from "../../postgres/frames.ts";

export const [CANCEL_REQUEST, SSL_REQUEST, GSS_REQUEST] = [80_877_102, 80_877_103, 80_877_104];

/** These change no answer. Leaving them out makes the commands of two processes alike. */
const IGNORED = new Set(["user", "database", "application_name", "fallback_application_name", "options"]);

/** The settings of a StartupMessage, with those that its `options` give as `-c name=value` or `--name=value`. */
export function startupSettings(fields: Fields): Record<string, string> | undefined {
  const pairs: [string, string][] = [];
  for (let name = fields.cstring(); name !== ""; name = fields.cstring()) pairs.push([name, fields.cstring()]);
  const options = split(pairs.find(([name]) => name === "options")?.[1].replaceAll(/["']/g, "\\$&") ?? "");
  for (const option of options) {
    const [, name, value] = /^(?:--|-c)?([\w.-]+)=(.*)$/s.exec(option) ?? [];
    if (name) pairs.push([name.replaceAll("-", "_"), value]);
  }
  const kept = pairs
    .map(([name, value]) => [name.toLowerCase(), value])
    .filter(([name, value]) => !IGNORED.has(name) && !(name === "client_encoding" && /^'?utf-?8'?$/i.test(value)));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
