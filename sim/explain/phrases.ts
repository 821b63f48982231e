/** Commands, replies and durations as a report words them. A sentence that quotes one shortens it with `brief`. */
import { feedOf } from "../broker/broker.ts";
import { shown } from "../checks/answers.ts";
import type { Command, Push, RedisValue, Reply } from "../messages.ts";
import { statementText } from "../postgres/text.ts";
import { readable } from "../redis/answer.ts";
import { queueScriptTitle } from "../redis/bullmq.ts";
import { bodyOf } from "../redis/script-cache.ts";
import type { CacheEntry } from "../store.ts";
import type { RowChange } from "../strategy.ts";
import { head } from "./text.ts";

const UUID = /\b([\da-f]{4})[\da-f]{4}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/g;
const MAX_CHARACTERS = 400;

export function clipped(text: string, length: number): string {
  return text.length > length ? `${head(text, length)}…` : text;
}

/** Shortens each UUID to its first four digits, and very long text to its start. */
export const brief = (text: string): string => clipped(text.replace(UUID, "$1…"), MAX_CHARACTERS);

export const keyText = ({ key }: Pick<CacheEntry, "key">): string => brief(readable(key));

export const valueText = (value: string | null | undefined): string => shown(value) ?? "null";

export function durationText(ms: number): string {
  if (ms >= 120_000 && ms % 60_000 === 0) return `${ms / 60_000} min`;
  return ms >= 10_000 || (ms >= 1000 && ms % 100 === 0) ? `${ms / 1000} s` : `${ms} ms`;
}

const isScript = ([name]: string[]): boolean => name.startsWith("eval");

const scriptOf = ([name, given = ""]: string[]): string =>
  readable(name.startsWith("evalsha") ? (bodyOf(given) ?? "") : given);

/** What a queue library's script does, if the command is one. Its arguments and its reply would tell a reader nothing. */
export function queueWork(command: Command): string | undefined {
  return command.store === "cache" && isScript(command.calls[0])
    ? queueScriptTitle(scriptOf(command.calls[0]))
    : undefined;
}

export function commandText(command: Command): string {
  if (command.store === "database") return statementText(command).replace(/\s+/g, " ").trim();
  if (command.store === "cache") return command.calls.map(callText).join("; ");
  if (command.action === "send") return `send ${JSON.stringify(command.message)}`;
  return command.action === "retry" ? "handler throws, so it will be delivered again" : command.action;
}

/** One word for a command, to name it in a sentence. */
export function verbOf(command: Command): string {
  if (command.store === "broker") return command.action;
  if (command.store === "database") {
    if (command.postgres?.step === "sync") return "commit";
    return /[a-z]+/i.exec(statementText(command))?.[0].toUpperCase() ?? "query";
  }
  return isScript(command.calls[0]) ? "script" : command.calls[0][0].toUpperCase();
}

export function replyText(reply: Reply): string | undefined {
  if ("failure" in reply) return "an error";
  if ("sqlError" in reply) return reply.sqlError.code;
  if ("values" in reply) return redisText(reply.values.at(-1) ?? null);
  if (!("result" in reply) || !("rows" in reply.result) || reply.postgres?.types) return undefined;
  return reply.result.rows.map((row) => row.map((cell) => cell ?? "NULL").join(", ")).join("; ") || "no row";
}

export function pushText(push: Push): string {
  if (push.kind === "disconnected") return "learns that its connection has dropped";
  if (push.kind === "message") return `receives ${readable(push.message)} on ${readable(push.channel)}`;
  if (feedOf(push.delivery) === "queue") return `receives ${JSON.stringify(push.body)}`;
  const { table, before, after } = push.body as RowChange;
  return `receives ${after ? (before ? "update" : "insert") : "delete"} of ${table} ${JSON.stringify(after ?? before)}`;
}

function callText(call: string[]): string {
  const name = call[0].toUpperCase();
  const words = call.slice(1).map((word) => (word === "" ? '""' : readable(word)));
  if (!isScript(call)) return [name, ...words].join(" ");
  const script = scriptOf(call);
  // A script is known by its opening comment, or else by the commands in it.
  const calls = [...script.matchAll(/redis\.p?call\(\s*['"](\w+)/g)].map((match) => match[1].toUpperCase());
  const title = /^\s*--+ *(.{1,40})\n/.exec(script)?.[1].trim() ?? ([...new Set(calls)].join(", ") || "script");
  return queueScriptTitle(script) ?? [name, `(${title})`, ...words.slice(2)].join(" ");
}

function redisText(value: RedisValue): string {
  if (value === null) return "nil";
  if (Array.isArray(value)) return `[${value.map(redisText).join(", ")}]`;
  if (typeof value === "object") return "error" in value ? value.error : value.integer;
  return typeof value === "number" ? String(value) : readable(value);
}

export function sentence(text: string): string {
  return `${text[0].toUpperCase()}${text.slice(1)}.`;
}
