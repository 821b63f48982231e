import type { Bytes } from "../../messages.ts";
import { fail, OK } from "../answer.ts";
import { addInt64, int64, pairs } from "../arguments.ts";
import { type Commands, type Context, MANY, reads, writes } from "../command.ts";
import { addFloats, float } from "../floats.ts";

/** Returns how many of the fields are new. */
function setFields({ keyspace }: Context, key: Bytes, fields: [Bytes, Bytes][], event = "hset"): number {
  const hash = keyspace.peek(key, "hash") ?? new Map<Bytes, Bytes>();
  const sizeBefore = hash.size;
  for (const [field, value] of fields) hash.set(field, value);
  keyspace.update(key, { type: "hash", value: hash }, event);
  return hash.size - sizeBefore;
}

/** A hash that lacks all the fields asked for is a miss. */
function getFields({ keyspace }: Context, [key, ...fields]: Bytes[]): (Bytes | null)[] {
  const hash = keyspace.peek(key, "hash");
  keyspace.lookUp(
    key,
    fields.some((field) => hash?.has(field)),
  );
  return fields.map((field) => hash?.get(field) ?? null);
}

function counter({ keyspace }: Context, key: Bytes, field: Bytes): Bytes {
  return keyspace.peek(key, "hash")?.get(field) ?? "0";
}

export const hashes: Commands = {
  hset: writes([3, MANY], (context, [key, ...rest]) => setFields(context, key, pairs("hset", rest))),
  hmset: writes([3, MANY], (context, [key, ...rest]) => {
    setFields(context, key, pairs("hmset", rest));
    return OK;
  }),
  hsetnx: writes(3, (context, [key, field, value]) => {
    if (!context.keyspace.peek(key, "hash")?.has(field)) return setFields(context, key, [[field, value]]);
    context.keyspace.lookUp(key);
    return 0;
  }),
  hdel: writes([2, MANY], ({ keyspace }, [key, ...fields]) => keyspace.removeParts(key, "hash", fields, "hdel")),
  hincrby: writes(3, (context, [key, field, by]) => {
    const sum = addInt64(int64(by), int64(counter(context, key, field), "ERR hash value is not an integer"));
    setFields(context, key, [[field, String(sum)]], "hincrby");
    return sum;
  }),
  hincrbyfloat: writes(3, (context, [key, field, by]) => {
    if (!Number.isFinite(float(by))) fail("ERR value is NaN or Infinity");
    const sum = addFloats(counter(context, key, field), by, "ERR hash value is not a float");
    setFields(context, key, [[field, sum]], "hincrbyfloat");
    return sum;
  }),
  hget: reads(2, (context, args) => getFields(context, args)[0]),
  hmget: reads([2, MANY], getFields),
  hexists: reads(2, (context, args) => Number(getFields(context, args)[0] !== null)),
  hstrlen: reads(2, (context, args) => getFields(context, args)[0]?.length ?? 0),
  hlen: reads(1, ({ keyspace }, [key]) => keyspace.read(key, "hash")?.size ?? 0),
  hgetall: reads(1, ({ keyspace }, [key]) => [...(keyspace.read(key, "hash") ?? [])].flat()),
  hkeys: reads(1, ({ keyspace }, [key]) => [...(keyspace.read(key, "hash")?.keys() ?? [])]),
  hvals: reads(1, ({ keyspace }, [key]) => [...(keyspace.read(key, "hash")?.values() ?? [])]),
};
