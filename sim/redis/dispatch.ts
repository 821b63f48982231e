import { refuse } from "../errors.ts";
import type { Bytes } from "../messages.ts";
import { type Answer, ErrorReply, fail, wrongArity } from "./answer.ts";
import type { Caller, CommandSpec, Context } from "./command.ts";
import { refuseIfOption, UnknownOption } from "./options.ts";
import { findCommand, written } from "./table.ts";

function accepts({ arity: [least, most] }: CommandSpec, args: Bytes[]): boolean {
  if (args.length > most) refuseIfOption(args[most]);
  return least <= args.length && args.length <= most;
}

function fromScript(context: Context, call: Bytes[], readOnly: boolean): Answer {
  if (call.length === 0) fail("ERR Please specify at least one argument for this redis lib call");
  const { name, spec, args } = findCommand(call);
  if (!accepts(spec, args)) fail("ERR Wrong number of args calling Redis command from script");
  if (spec.clientOnly) fail("ERR This Redis command is not allowed from script");
  if (readOnly && (spec.writes || name === "publish"))
    fail("ERR Write commands are not allowed from read-only scripts.");
  return spec.run(context, args);
}

function fromClient(context: Context, call: Bytes[]): Answer {
  const { name, spec, args } = findCommand(call);
  const transaction = context.transactions.get(context.connection);
  if (!accepts(spec, args)) {
    if (transaction?.queue) transaction.aborted = true;
    if (name === "exec") refuse("The Redis command EXEC with arguments");
    wrongArity(name);
  }
  if (!spec.whileSubscribed && context.subscriptions.has(context.connection) && !context.resp3) {
    fail(
      `ERR Can't execute '${name}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context`,
    );
  }
  if (!transaction?.queue || spec.inMulti === "runs") return spec.run(context, args);
  if (spec.inMulti === "refused") refuse(`The Redis command ${name.toUpperCase()} inside MULTI`);
  transaction.queue.push(call);
  return { status: "QUEUED" };
}

/** Checks a call as Redis does before running it. Redis's errors become answers; a refusal stays an exception. */
export function dispatch(context: Context, call: Bytes[], caller: Caller): Answer {
  try {
    return caller === "client" ? fromClient(context, call) : fromScript(context, call, caller === "read-only script");
  } catch (error) {
    if (error instanceof ErrorReply) return { error: error.message };
    if (!(error instanceof UnknownOption)) throw error;
    refuse(`The option ${error.message} of the Redis command ${written(findCommand(call).name)}`);
  }
}

/** Runs a blocked command again now that one of its keys has changed. It gives no answer if it has to go on waiting. */
export function retry(context: Context, key: Bytes, call: Bytes[]): Answer | undefined {
  const { waitsFor } = findCommand(call).spec;
  const type = context.keyspace.entry(key)?.type;
  if (waitsFor === "group" && type !== "stream") return { error: "UNBLOCKED the stream key no longer exists" };
  if (waitsFor !== "group" && type !== waitsFor) return undefined;
  const answer = dispatch(context, call, "client");
  return answer === null ? undefined : answer;
}
