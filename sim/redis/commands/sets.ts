import type { Bytes } from "../../messages.ts";
import { isInt64 } from "../arguments.ts";
import { allKeys, type Commands, type Context, MANY, reads, twoKeys, writes } from "../command.ts";

type Members = Set<Bytes>;
type Operation = (first: Members, others: Members[]) => Bytes[];

/** Redis gives a small set of integers in numeric order, and promises no order otherwise. */
export function inOrder(members: Iterable<Bytes>): Bytes[] {
  const list = [...members];
  return list.every(isInt64) ? list.sort((a, b) => Number(BigInt(a) - BigInt(b))) : list.sort();
}

function membersOf({ keyspace }: Context, key: Bytes): Members {
  return keyspace.read(key, "set") ?? new Set();
}

function add({ keyspace }: Context, [key, ...members]: Bytes[]): number {
  const set: Members = keyspace.peek(key, "set") ?? new Set();
  const sizeBefore = set.size;
  for (const member of members) set.add(member);
  if (set.size > sizeBefore) keyspace.update(key, { type: "set", value: set }, "sadd");
  else keyspace.lookUp(key);
  return set.size - sizeBefore;
}

function move(context: Context, [source, target, member]: Bytes[]): number {
  const set = context.keyspace.read(source, "set");
  if (!set) return 0;
  context.keyspace.peek(target, "set");
  if (!set.has(member)) return 0;
  if (source !== target) {
    context.keyspace.removeParts(source, "set", [member], "srem");
    add(context, [target, member]);
  }
  return 1;
}

/** A set operation, and the form of it that stores its result. */
function algebra(name: string, operation: Operation): Commands {
  const compute = (context: Context, keys: Bytes[]): Members => {
    const [first, ...others] = keys.map((key) => membersOf(context, key));
    return new Set(operation(first, others));
  };
  const store = (context: Context, [target, ...keys]: Bytes[]): number => {
    const value = compute(context, keys);
    if (value.size > 0) context.keyspace.replace(target, { type: "set", value }, `${name}store`);
    else context.keyspace.delete(target);
    return value.size;
  };
  return {
    [name]: reads([1, MANY], (context, keys) => inOrder(compute(context, keys)), { keys: allKeys }),
    [`${name}store`]: writes([2, MANY], store, { keys: allKeys }),
  };
}

export const sets: Commands = {
  sadd: writes([2, MANY], add),
  srem: writes([2, MANY], ({ keyspace }, [key, ...members]) => keyspace.removeParts(key, "set", members, "srem")),
  smove: writes(3, move, { keys: twoKeys }),
  smembers: reads(1, (context, [key]) => inOrder(membersOf(context, key))),
  scard: reads(1, (context, [key]) => membersOf(context, key).size),
  sismember: reads(2, (context, [key, member]) => Number(membersOf(context, key).has(member))),
  smismember: reads([2, MANY], (context, [key, ...members]) => {
    const set = membersOf(context, key);
    return members.map((member) => Number(set.has(member)));
  }),
  ...algebra("sunion", (first, others) => [first, ...others].flatMap((set) => [...set])),
  ...algebra("sinter", (first, others) => [...first].filter((member) => others.every((set) => set.has(member)))),
  ...algebra("sdiff", (first, others) => [...first].filter((member) => !others.some((set) => set.has(member)))),
};
