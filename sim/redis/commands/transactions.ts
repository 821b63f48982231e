import { type Answer, fail, OK } from "../answer.ts";
import { allKeys, type Commands, type Context, keyless, MANY, reads } from "../command.ts";

const CONTROL = { clientOnly: true, inMulti: "runs" } as const;

function inMulti({ transactions, connection }: Context): boolean {
  return transactions.get(connection)?.queue !== undefined;
}

function multi(context: Context): Answer {
  if (inMulti(context)) fail("ERR MULTI calls can not be nested");
  context.transactions.open(context.connection).queue = [];
  return OK;
}

function exec(context: Context): Answer {
  const { queue, aborted, watched } = context.transactions.get(context.connection) ?? {};
  if (!queue) fail("ERR EXEC without MULTI");
  end(context);
  if (aborted) fail("EXECABORT Transaction discarded because of previous errors.");
  return watched === "dirty" ? null : queue.map((call) => context.call(call, "client"));
}

function end({ transactions, connection }: Context): Answer {
  transactions.end(connection);
  return OK;
}

export const transactions: Commands = {
  multi: keyless(0, multi, CONTROL),
  exec: keyless(0, exec, CONTROL),
  discard: keyless(0, (context) => (inMulti(context) ? end(context) : fail("ERR DISCARD without MULTI")), CONTROL),
  watch: reads(
    [1, MANY],
    (context, keys) => {
      if (inMulti(context)) fail("ERR WATCH inside MULTI is not allowed");
      for (const key of keys) context.transactions.watch(context.connection, context.keyspace.nameOf(key));
      return OK;
    },
    { ...CONTROL, keys: allKeys },
  ),
  unwatch: keyless(0, end, { clientOnly: true }),
};
