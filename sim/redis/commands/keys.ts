import type { Bytes } from "../../messages.ts";
import { fail, OK, syntaxError } from "../answer.ts";
import { allKeys, type Commands, type Context, keyless, MANY, reads, writes } from "../command.ts";
import { refuseIfOption } from "../options.ts";

const del = writes([1, MANY], ({ keyspace }, keys) => keys.filter((key) => keyspace.delete(key)).length, {
  keys: allKeys,
});
const exists = reads([1, MANY], ({ keyspace }, keys) => keys.filter((key) => keyspace.lookUp(key)).length, {
  keys: allKeys,
});

/** SYNC and ASYNC differ only in when memory is freed. */
export function isFlushMode(args: Bytes[]): boolean {
  const others = args.filter((arg) => !/^a?sync$/i.test(arg));
  others.forEach(refuseIfOption);
  return args.length <= 1 && others.length === 0;
}

const flush = (scope: "database" | "all") =>
  keyless(
    [0, MANY],
    ({ keyspace }, args) => {
      if (!isFlushMode(args)) syntaxError();
      keyspace.flush(scope);
      return OK;
    },
    { writes: true },
  );

function rename({ keyspace }: Context, [from, to]: Bytes[], overwrite: boolean): boolean {
  keyspace.lookUp(from);
  const entry = keyspace.entry(from) ?? fail("ERR no such key");
  if (from === to || (!overwrite && keyspace.lookUp(to))) return false;
  keyspace.rename(from, to, entry);
  return true;
}

export const keys: Commands = {
  del,
  unlink: del,
  exists,
  touch: exists,
  type: reads(1, ({ keyspace }, [key]) => {
    keyspace.lookUp(key);
    return { status: keyspace.entry(key)?.type ?? "none" };
  }),
  rename: writes(
    2,
    (context, args) => {
      rename(context, args, true);
      return OK;
    },
    { keys: allKeys },
  ),
  renamenx: writes(2, (context, args) => Number(rename(context, args, false)), { keys: allKeys }),
  dbsize: keyless(0, ({ keyspace }) => keyspace.keys().length),
  flushdb: flush("database"),
  flushall: flush("all"),
};
