import type { Bytes } from "../../messages.ts";
import { fail, OK, syntaxError } from "../answer.ts";
import { allKeys, type Commands, type Context, keyless, MANY, reads, writes } from "../command.ts";

const del = writes([1, MANY], ({ keyspace }, keys) => keys.filter((key) => keyspace.delete(key)).length, {
  keys: allKeys,
});
const exists = reads([1, MANY], ({ keyspace }, keys) => keys.filter((key) => keyspace.lookUp(key)).length, {
  keys: allKeys,
});

/** SYNC and ASYNC differ only in when memory is freed. */
export function isFlushMode(args: Bytes[]): boolean {
  return args.length === 0 || (args.length === 1 && /^a?sync$/i.test(args[0]));
}

const flush = keyless(
  [0, MANY],
  ({ keyspace }, args) => {
    if (!isFlushMode(args)) syntaxError();
    for (const key of keyspace.keys().sort()) keyspace.delete(key);
    return OK;
  },
  { writes: true },
);

function rename({ keyspace }: Context, [from, to]: Bytes[], overwrite: boolean): boolean {
  if (!keyspace.lookUp(from)) fail("ERR no such key");
  if (from === to || (!overwrite && keyspace.lookUp(to))) return false;
  keyspace.replace(to, keyspace.entry(from)!, keyspace.remainingMs(from));
  return keyspace.delete(from);
}

export const keys: Commands = {
  del,
  unlink: del,
  exists,
  touch: exists,
  type: reads(1, ({ keyspace }, [key]) => ({ status: keyspace.lookUp(key) ? keyspace.entry(key)!.type : "none" })),
  rename: writes(
    2,
    (context, args) => {
      rename(context, args, true);
      return OK;
    },
    { keys: allKeys },
  ),
  renamenx: writes(2, (context, args) => Number(rename(context, args, false)), { keys: allKeys }),
  dbsize: keyless(0, ({ keyspace }) => keyspace.size),
  flushdb: flush,
  flushall: flush,
};
