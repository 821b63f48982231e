import { differenceOf, shapeDifference } from "../checks/answers.ts";
import type { Race } from "../result.ts";
import { inOrder, isNamed, isRead } from "../scenario.ts";
import type { Trace } from "./trace.ts";

/** For named operations: the read that is wrong, if one is, the writes of the run, and the field that differs. */
export function findingOf({ world, violation }: Trace): Pick<Race, "read" | "writes" | "difference"> {
  if (!violation || !isNamed(world.scenario)) return {};
  const { read, value, expected, shapes } = violation;
  const judged = read === undefined ? undefined : world.reads[read];
  const writes = inOrder(world.scenario).flatMap(({ request }) =>
    "name" in request && !isRead(request) ? [request.name] : [],
  );
  const difference =
    value === undefined || expected === undefined
      ? undefined
      : shapes
        ? shapeDifference(shapes.got, shapes.expected, value)
        : differenceOf(value, expected);
  return { ...(judged && "name" in judged && { read: judged.name }), writes, ...(difference && { difference }) };
}
