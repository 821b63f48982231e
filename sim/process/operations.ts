/** What `create` returned, in either form, as calls that a process can serve. */
import { LabError } from "../errors.ts";
import type { NamedRequest, OperationNames, Request } from "../messages.ts";
import { unknownName } from "../names.ts";
import { type Answer, columnAnswer, jsonAnswer } from "./answer.ts";
import { isRecord } from "./validate.ts";

export interface Operation {
  call(): unknown;
  /** Throws a LabError if the result cannot be compared. */
  answer(result: unknown): Answer;
}

export interface Served {
  ready: { ops: Request["op"][]; names?: OperationNames };
  /** Throws a LabError if there is no such operation. */
  find(call: Request | NamedRequest): Operation;
}

type Functions = Record<string, (...args: unknown[]) => unknown>;

const METHODS = ["read", "write", "insert", "remove"] as const;
const acknowledged = (): Answer => ({ value: null });

function byId(repository: Functions, ops: Request["op"][]): Served {
  return {
    ready: { ops },
    find(request) {
      if ("name" in request) {
        throw new LabError(`the scenario calls "${request.name}", but create() returned no named reads or writes.`);
      }
      const { op, id } = request;
      if (!ops.includes(op)) throw new LabError(`the scenario calls ${op}(), but create() returned no such method.`);
      return {
        call: () => ("value" in request ? repository[op](id, request.value) : repository[op](id)),
        answer: op === "read" ? columnAnswer : acknowledged,
      };
    },
  };
}

function functionsOf(created: Record<string, unknown>, field: keyof OperationNames): Functions {
  const group = created[field] ?? {};
  if (!isRecord(group) || typeof group.then === "function" || group instanceof Map) {
    throw new LabError(`the ${field} that create() returned must be an object with a function for each name.`);
  }
  const wrong = Object.keys(group).find((name) => typeof group[name] !== "function");
  if (wrong !== undefined)
    throw new LabError(`${field}.${wrong} must be a function, which the lab calls for each request.`);
  return group as Functions;
}

function byName(created: Record<string, unknown>): Served {
  const [reads, writes] = [functionsOf(created, "reads"), functionsOf(created, "writes")];
  const names = { reads: Object.keys(reads), writes: Object.keys(writes) };
  const ops = (["read", "write"] as const).filter((op) => names[`${op}s`].length > 0);
  if (ops.length === 0) throw new LabError("create() returned no read and no write, so there is nothing to check.");
  return {
    ready: { ops, names },
    find(request) {
      if (!("name" in request)) {
        throw new LabError(`the scenario calls ${request.op}(id), but create() returned named reads and writes.`);
      }
      const { op, name } = request;
      if (!names[`${op}s`].includes(name)) throw unknownName(op, name, names[`${op}s`]);
      if (request.op === "write") return { call: () => writes[name](request.n), answer: acknowledged };
      return { call: () => reads[name](), answer: (result) => jsonAnswer(result, name) };
    },
  };
}

/** Throws a LabError if `created` is in neither form. */
export function serve(created: unknown): Served {
  const fields = (created ?? {}) as Record<string, unknown>;
  const methods = METHODS.filter((op) => typeof fields[op] === "function");
  if (methods.length > 0) {
    // A repository may have other fields by these names, such as counters.
    const mixed = [fields.reads, fields.writes].some(
      (group) => isRecord(group) && Object.values(group).some((it) => typeof it === "function"),
    );
    if (mixed) throw new LabError(`create() returned both ${methods[0]}() and named operations. Use one form.`);
    return byId(fields as Functions, methods);
  }
  if (fields.reads === undefined && fields.writes === undefined) {
    throw new LabError(
      "create() returned no reads or writes. It must return { reads, writes }, or { read(id), write(id, value) }.",
    );
  }
  const stray = ["read", "write"].find((field) => field in fields);
  if (stray) throw new LabError(`create() returned "${stray}", which looks like a misspelling of "${stray}s".`);
  return byName(fields);
}
