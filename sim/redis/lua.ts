import assert from "node:assert";
import type { LuaEngine, LuaWasmModule, ReplyValue } from "#lua";
import { LabError, refuse } from "../errors.ts";
import type { Bytes } from "../messages.ts";
import { type Answer, fail, readable } from "./answer.ts";
import { FAILED, LOCK, OUT_OF_FUEL, PRELUDE, REFUSE } from "./lua-prelude.ts";

export interface Script {
  sha: string;
  body: Bytes;
}

interface Run {
  call(call: Bytes[]): Answer;
  /** The error that ended the script, and where it was raised if the message does not say. */
  failure?: [message: Bytes, at?: Bytes];
  /** An exception that has to get past the script, whatever that catches. */
  escaping?: unknown;
}

type LuaError = Extract<ReplyValue, { err: Buffer }>;

const MAX_INSTRUCTIONS = 10_000_000;

/** Code that writes values into its scripts makes new ones without end, and the interpreter's memory is fixed. */
const MAX_COMPILED = 1000;
/** In the C struct of a Lua table, the `int` that makes it read-only comes after a pointer and three bytes. */
const READONLY_OFFSET = 8;

let loading: Promise<void> | undefined;
let wasm: LuaWasmModule | undefined;
let engine: LuaEngine | undefined;
/** Scripts are synchronous and cannot nest, so all servers share one interpreter. */
let current: Run;
/** For each script that the interpreter holds compiled, the short chunk that runs it. */
const compiled = new Map<Script, Buffer>();

export function loadLua(): Promise<void> {
  loading ??= import("#lua").then(async ({ load }) => {
    wasm = await load({ profile: "redis-7.0", limits: { maxFuel: MAX_INSTRUCTIONS } });
  });
  return loading;
}

function interpreter(): LuaEngine {
  if (!wasm) throw new Error("loadRedis() has to be awaited before a script runs");
  if (engine) return engine;
  engine = wasm.create({ redisCall: host, redisPcall: host, log() {} });
  current = { call: setLock };
  assert.equal(engine.eval(PRELUDE), 1, "The Lua prelude has failed");
  return engine;
}

/**
 * lua-redis-wasm makes every global table read-only and has no way to keep a function between runs, so the prelude
 * has this lift a table's flag while it installs itself. The layout is that of the one version in the lock file, which
 * the build copies into the package. With any other, the prelude fails at once.
 */
function setLock([name, table, flag]: Bytes[]): Answer {
  assert.equal(name, LOCK);
  const { HEAPU8: memory } = (engine as unknown as { exports: { HEAPU8: Uint8Array } }).exports;
  memory[Number(table.slice(table.indexOf("0x"))) + READONLY_OFFSET] = Number(flag);
  return null;
}

const toBuffer = (bytes: Bytes): Buffer => Buffer.from(bytes, "latin1");
const toBytes = (buffer: Buffer): Bytes => buffer.toString("latin1");

function host(args: Buffer[]): ReplyValue {
  const call = args.map(toBytes);
  try {
    if (current.escaping) return { err: toBuffer("ERR the script was stopped") };
    if (call[0] === REFUSE) refuse(`In a Lua script, ${readable(call[1])}`);
    if (call[0] !== FAILED) return toLua(current.call(call));
    current.failure = [call[1], call[2]];
    return null;
  } catch (error) {
    current.escaping = error;
    return host(args);
  }
}

function toLua(answer: Answer): ReplyValue {
  if (typeof answer === "string") return toBuffer(answer);
  if (answer === null || typeof answer !== "object") return answer;
  if (Array.isArray(answer)) return answer.map(toLua);
  return "status" in answer ? { ok: toBuffer(answer.status) } : { err: toBuffer(answer.error) };
}

function errorText({ code, err }: LuaError): Bytes {
  return code ? `${toBytes(code)} ${toBytes(err)}` : toBytes(err);
}

function fromLua(value: ReplyValue): Answer {
  if (value === null || typeof value === "number") return value;
  if (typeof value === "bigint") {
    // The interpreter saturates, and what Redis gives depends on its processor.
    return Math.abs(Number(value)) < 2 ** 63 ? value : refuse("A Lua script that returns a number beyond 64 bits");
  }
  if (Buffer.isBuffer(value)) return toBytes(value);
  if (Array.isArray(value)) return value.map(fromLua);
  if (typeof value === "object" && "ok" in value) return { status: toBytes(value.ok) };
  if (typeof value === "object" && "err" in value) return { error: errorText(value) };
  return refuse("A RESP3 reply from a Lua script");
}

/** Words an error that ended a script as Redis 7.0 does. A tail call or a thrown table leaves its line unknown. */
function scriptError(sha: string, message: Bytes, at = message): Answer {
  if (message.endsWith(OUT_OF_FUEL)) {
    throw new LabError(`A Lua script ran ${MAX_INSTRUCTIONS / 1e6} million instructions without ending: does it loop?`);
  }
  const place = /user_script:\d+/.exec(at);
  return { error: `${message} script: ${sha}${place ? `, on @${place[0]}.` : ""}` };
}

/** Compiles a script unless that has been done, and gives the chunk that runs it. */
export function compile(script: Script): Buffer {
  let chunk = compiled.get(script);
  if (chunk) return chunk;
  if (script.body.startsWith("#!")) refuse("A Lua script with a #! line");
  if (compiled.size === MAX_COMPILED) compiled.clear();
  const slot = compiled.size + 1;
  const problem = interpreter().evalWithArgs(`return __compile(${slot}, ARGV[1])`, [], [toBuffer(script.body)]);
  if (Buffer.isBuffer(problem)) fail(`ERR Error compiling script (new function): ${toBytes(problem)}`);
  compiled.set(script, (chunk = toBuffer(`return __run(${slot})`)));
  return chunk;
}

export function runScript(script: Script, keys: Bytes[], args: Bytes[], call: Run["call"]): Answer {
  const chunk = compile(script);
  current = { call };
  const result = interpreter().evalWithArgs(chunk, keys.map(toBuffer), args.map(toBuffer));
  if (current.escaping) throw current.escaping;
  if (current.failure) return scriptError(script.sha, ...current.failure);
  const aborted = result !== null && typeof result === "object" && "meta" in result;
  return aborted ? scriptError(script.sha, errorText(result)) : fromLua(result);
}
