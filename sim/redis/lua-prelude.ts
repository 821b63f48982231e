/**
 * Lua that is put around a script, starting on its first line so that line numbers hold. It makes up for where
 * lua-redis-wasm differs from Redis, and shadows what is random or would outlive the run. A script is compiled on
 * every run, so it gets only the parts whose names it mentions; the ways to reach a global unnamed are refused.
 */
import type { Bytes } from "../messages.ts";

/** The prelude sends its own news to the host as calls with these names. */
export const REFUSE = "lab refuse";
export const FAILED = "lab failed";
export const FETCH_CONVERTER = "lab converter";
export const OUT_OF_FUEL = "Script killed by fuel limit";

/** Left alone, the interpreter would round numeric arguments to 14 digits. */
const CORE = `
  local __host, __pcall, __redis = redis.pcall, pcall, redis
  local function __send(...)
    local args = {...}
    for i = 1, select('#', ...) do
      local kind = type(args[i])
      if kind == 'number' then args[i] = ('%.17g'):format(args[i])
      elseif kind ~= 'string' then return {err = 'ERR Lua redis lib command arguments must be strings or integers'} end
    end
    return __host(unpack(args))
  end
  local redis = setmetatable({pcall = __send, call = function(...)
    local reply = __send(...)
    if type(reply) == 'table' and reply.err then error({err = reply.err, at = select(2, __pcall(error, '', 3))}) end
    return reply
  end}, {__index = function(_, key) return __redis[key] or __host('${REFUSE}', 'redis.' .. key) end})
  local __load = loadstring`;

const ENDING = `
  if ok and (not value or type(value) == 'string' or type(value) == 'number') then return value end
  return __load(__host('${FETCH_CONVERTER}'))(ok, value)`;

/** Turns an error, or a result that is not a plain value, into a reply. It is compiled only by the runs that need it. */
export const CONVERTER = `
  local function convert(value)
    local kind = type(value)
    if kind ~= 'table' then return kind ~= 'function' and kind ~= 'userdata' and value or false end
    if type(value.err) == 'string' then return {err = value.err} end
    if type(value.ok) == 'string' then return {ok = value.ok} end
    if value.double or value.map or value.set or value.big_number or value.verbatim_string then
      redis.pcall('${REFUSE}', 'a RESP3 reply table')
    end
    local items = {}
    for i, item in ipairs(value) do items[i] = convert(item) end
    return items
  end
  local ok, value = ...
  if ok then return convert(value) end
  if type(value) ~= 'table' then return redis.pcall('${FAILED}', 'ERR ' .. tostring(value)) end
  if not value.err then return redis.pcall('${REFUSE}', 'an error table without err') end
  return redis.pcall('${FAILED}', value.err, value.at or '')`;

/** How the interpreter reports a global that does not exist, and how Redis does. */
export const MISSING_GLOBAL = {
  marker: "__RLUA_E__:global-read:",
  words: "Script attempted to access nonexistent global variable",
};

const REFUSED_GLOBALS = "_G collectgarbage coroutine gcinfo getfenv load loadstring os setfenv xpcall".split(" ");

function refused(name: string): string {
  return `function() __host('${REFUSE}', '${name}') end`;
}

function refusedGlobal(name: string): [string, string] {
  const traps = ["index", "newindex", "call"].map((event) => `__${event} = ${refused(name)}`);
  return [name, `local ${name} = setmetatable({}, {${traps.join(", ")}})`];
}

const PARTS: Record<string, string> = {
  ...Object.fromEntries(REFUSED_GLOBALS.map(refusedGlobal)),
  math: `
    local math = setmetatable(
      {random = ${refused("math.random")}, randomseed = ${refused("math.randomseed")}}, {__index = math})`,
  // The rest of cjson is settings, which would outlive the run.
  cjson: `
    local cjson = setmetatable({encode = cjson.encode, decode = cjson.decode, null = cjson.null},
      {__index = function(_, key) __host('${REFUSE}', 'cjson.' .. key) end})`,
  setresp: `redis.setresp = function(version) if version ~= 2 then __host('${REFUSE}', 'redis.setresp(3)') end end`,
  replicate_commands: `redis.replicate_commands = function() return true end`,
  error_reply: `
    redis.error_reply = function(text)
      text = text:gsub('^%-', '')
      return {err = text:find(' ') and text or 'ERR ' .. text}
    end`,
  // An address depends on the runs before.
  tostring: `
    local __tostring = tostring
    local function tostring(value)
      local text = __tostring(value)
      if text ~= value and text:find('^%l+: 0x') then __host('${REFUSE}', 'tostring of a ' .. type(value)) end
      return text
    end`,
  // Catching the fuel error would let an endless script go on.
  pcall: `
    local function __caught(ok, ...)
      if ok then return ok, ... end
      local problem = type(...) == 'table' and (...).err or ...
      if type(problem) ~= 'string' then return ok, problem end
      if problem:find('${OUT_OF_FUEL}') then error(problem, 0) end
      return ok, (problem:gsub('${MISSING_GLOBAL.marker.replace("-", "%-")}(.*)', "${MISSING_GLOBAL.words} '%1'"))
    end
    local function pcall(...) return __caught(__pcall(...)) end`,
};

export function withPrelude(body: Bytes): Bytes {
  const words = new Set(body.match(/\w+/g));
  const parts = Object.keys(PARTS).flatMap((name) => (words.has(name) ? [PARTS[name]] : []));
  const prelude = [CORE, ...parts].join(" ").replaceAll(/\s+/g, " ");
  return `${prelude} local ok, value = __pcall(function(...) ${body}\nend) ${ENDING}`;
}
