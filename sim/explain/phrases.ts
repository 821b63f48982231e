/** Commands, replies and durations in the words of a report. */
import type { Command, Push, RedisValue, Reply } from "../messages.ts";
import { shown } from "../checks/answers.ts";
import { statementText } from "../postgres/text.ts";
import { readable } from "../redis/answer.ts";
import { queueScriptTitle } from "../redis/bullmq.ts";
import { bodyOf } from "../redis/script-cache.ts";

const UUID = /\b([\da-f]{4})[\da-f]{4}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/g;
const MAX_CHARACTERS = 400;

/** Cuts tokens down to what tells them apart, and very long text down to its start. */
export function brief(text: string): string {
  const short = text.replace(UUID, "$1…");
  return short.length > MAX_CHARACTERS ? `${short.slice(0, MAX_CHARACTERS).replace(/[\ud800-\udbff]$/, "")}…` : short;
}

export function valueText(value: string | null | undefined): string {
  return value === null || value === undefined ? "null" : brief(value);
}

/** A value as a sentence names it. */
export function rowText(value: string | null | undefined): string {
  return value === null || value === undefined ? '"no such row"' : brief(shown(value));
}

export function durationText(ms: number): string {
  if (ms >= 120_000 && ms % 60_000 === 0) return `${ms / 60_000} min`;
  return ms >= 10_000 || (ms >= 1000 && ms % 100 === 0) ? `${ms / 1000} s` : `${ms} ms`;
}

export function commandText(command: Command): string {
  if (command.store === "database") return brief(statementText(command).replace(/\s+/g, " ").trim());
  if (command.store === "cache") return brief(command.calls.map(callText).join("; "));
  if (command.action === "send") return brief(`send ${JSON.stringify(command.message)}`);
  return command.action === "retry" ? "handler throws, so it will be delivered again" : command.action;
}

/** One word for a command, to name it in a sentence. */
export function verbOf(command: Command): string {
  if (command.store === "broker") return command.action;
  if (command.store === "database") return /[a-z]+/i.exec(statementText(command))?.[0].toUpperCase() ?? "query";
  const [name] = command.calls[0];
  return name.startsWith("eval") ? "script" : name === "multi" ? "MULTI" : name.toUpperCase();
}

export function replyText(reply: Reply): string | undefined {
  if ("failure" in reply) return "connection error";
  if ("sqlError" in reply) return reply.sqlError.code;
  if ("values" in reply) return brief(redisText(reply.values.at(-1)!));
  if (!("result" in reply)) return undefined;
  if (!("rows" in reply.result) || reply.postgres?.types) return undefined;
  return brief(reply.result.rows.map((row) => row.map((cell) => cell ?? "NULL").join(", ")).join("; ") || "no row");
}

export function pushText(push: Push): string {
  if (push.kind === "disconnected") return "learns that its connection has dropped";
  if (push.kind === "message") return brief(`receives ${readable(push.message)} on ${readable(push.channel)}`);
  if (push.delivery.startsWith("queue")) return brief(`receives ${JSON.stringify(push.body)}`);
  const { table, before, after } = push.body as { table: string; before: unknown; after: unknown };
  return brief(
    `receives ${after ? (before ? "update" : "insert") : "delete"} of ${table} ${JSON.stringify(after ?? before)}`,
  );
}

function callText([name, ...rest]: string[]): string {
  const words = rest.map((word) => (word === "" ? '""' : readable(word)));
  if (!name.startsWith("eval")) return [name.toUpperCase(), ...words].join(" ");
  // A script is known by its opening comment, or else by the commands in it.
  const [given, , ...parameters] = words;
  const script = name.startsWith("evalsha") ? readable(bodyOf(given) ?? "") : given;
  const ofQueue = queueScriptTitle(script);
  if (ofQueue) return ofQueue;
  const calls = [...script.matchAll(/redis\.p?call\(\s*['"](\w+)/g)].map((match) => match[1].toUpperCase());
  const title = /^\s*--+ *(.{1,40})\n/.exec(script)?.[1].trim() ?? ([...new Set(calls)].join(", ") || "script");
  return [name.toUpperCase(), `(${title})`, ...parameters].join(" ");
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
