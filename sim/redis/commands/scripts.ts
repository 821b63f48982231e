import type { Bytes } from "../../messages.ts";
import { fail, OK } from "../answer.ts";
import { integer } from "../arguments.ts";
import { type Caller, type Commands, type CommandSpec, keyless, MANY, reads } from "../command.ts";
import { runScript } from "../lua.ts";
import { isFlushMode } from "./keys.ts";

const CLIENT_ONLY = { clientOnly: true } as const;

function noScript(): never {
  fail("NOSCRIPT No matching script. Please use EVAL.");
}

function declaredKeys([, count, ...rest]: Bytes[]): Bytes[] {
  return rest.slice(0, Math.max(0, Number(count)));
}

function evaluate(by: "body" | "sha", caller: Caller): CommandSpec {
  return reads(
    [2, MANY],
    (context, [name, countText, ...rest]) => {
      if (by === "sha" && name.length !== 40) noScript();
      const count = integer(countText);
      if (count > rest.length) fail("ERR Number of keys can't be greater than number of args");
      if (count < 0) fail("ERR Number of keys can't be negative");
      const script = by === "sha" ? (context.scripts.find(name) ?? noScript()) : context.scripts.add(name, "eval");
      return runScript(script, rest.slice(0, count), rest.slice(count), (call) => context.call(call, caller));
    },
    { ...CLIENT_ONLY, keys: declaredKeys, writes: caller === "script" },
  );
}

export const scripts: Commands = {
  eval: evaluate("body", "script"),
  evalsha: evaluate("sha", "script"),
  eval_ro: evaluate("body", "read-only script"),
  evalsha_ro: evaluate("sha", "read-only script"),
  "script|load": keyless(1, (context, [body]) => context.scripts.add(body, "load").sha, CLIENT_ONLY),
  "script|exists": keyless(
    [1, MANY],
    (context, shas) => shas.map((sha) => (context.scripts.find(sha) ? 1 : 0)),
    CLIENT_ONLY,
  ),
  "script|flush": keyless(
    [0, MANY],
    (context, args) => {
      if (!isFlushMode(args)) fail("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
      context.scripts.load([]);
      return OK;
    },
    CLIENT_ONLY,
  ),
};
