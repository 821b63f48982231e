/**
 * Lua that is put in front of a script, on its first line so that line numbers hold. It shadows the globals where
 * lua-redis-wasm differs from Redis, or would keep state between runs. A script is compiled on every run, so it gets
 * only the parts whose names it mentions; the ways to reach a global without its name are refused.
 */
import type { Bytes } from "../messages.ts";

/** The prelude sends its own news to the host as calls with these names. */
export const REFUSE = "lab refuse";
export const RAISE = "lab raise";
export const OUT_OF_FUEL = "Script killed by fuel limit";

const CORE = `
  local __host, __redis, __pcall, __error = redis.pcall, redis, pcall, error
  local function __refuse(what) __host('${REFUSE}', what) __error(what) end
  local function __raise(message)
    __host('${RAISE}', message, select(2, __pcall(__error, '', 4))) __error(message, 0)
  end
  local function __send(...)
    local args = {...}
    for i = 1, select('#', ...) do
      local kind = type(args[i])
      if kind == 'number' then args[i] = ('%.17g'):format(args[i])
      elseif kind ~= 'string' then return {err = 'ERR Lua redis lib command arguments must be strings or integers'} end
    end
    return __host(unpack(args))
  end
  local function __only(name, library, own)
    return setmetatable(own, {__index = function(_, field)
      return library[field] or __refuse(name .. '.' .. field)
    end})
  end
  local redis = __only('redis', redis, {pcall = __send, setresp = false, call = function(...)
    local reply = __send(...)
    if type(reply) == 'table' and reply.err then __raise(reply.err) end
    return reply
  end})`;

function refused(name: string): string {
  return `function() __refuse('${name}') end`;
}

function without(library: string, fields: string[]): string {
  const own = fields.map((field) => `${field} = ${refused(`${library}.${field}`)}`);
  return `local ${library} = __only('${library}', ${library}, {${own.join(", ")}})`;
}

const REFUSED_GLOBALS = "_G collectgarbage coroutine gcinfo getfenv load loadstring os server setfenv xpcall";

const PARTS: Record<string, string> = {
  ...Object.fromEntries(
    REFUSED_GLOBALS.split(" ").map((name) => [
      name,
      `local ${name} = ${refused(name)} ${name} = setmetatable({}, {__index = ${name}, __newindex = ${name}, __call = ${name}})`,
    ]),
  ),
  math: without("math", ["random", "randomseed"]),
  // These settings would outlive the run.
  cjson: `local cjson = __only('cjson', {}, {encode = cjson.encode, decode = cjson.decode, null = cjson.null})`,
  setresp: `redis.setresp = function(version) if version ~= 2 then __refuse('redis.setresp(3)') end end`,
  replicate_commands: `redis.replicate_commands = function() return true end`,
  tostring: `
    local __tostring = tostring
    local function tostring(value)
      local text = __tostring(value)
      if text ~= value and text:find('^%l+: 0x') then __refuse('tostring of a ' .. type(value)) end
      return text
    end`,
  error: `
    local function error(value, level)
      if type(value) == 'table' and type(value.err) == 'string' then __raise(value.err) end
      __error(value, level == 0 and 0 or (level or 1) + 1)
    end`,
  // Catching the fuel error would let an endless script go on.
  pcall: `
    local function __caught(ok, ...)
      if not ok and type((...)) == 'string' and (...):find('${OUT_OF_FUEL}') then __error(..., 0) end
      return ok, ...
    end
    local function pcall(...) return __caught(__pcall(...)) end`,
};

/** Redis converts such tables even for a RESP2 client, where lua-redis-wasm gives an empty array. */
const RESP3_FIELDS = ["double", "map", "set", "big_number", "verbatim_string"];
const CHECK_RESULT = `
  local function __checked(value)
    if type(value) == 'table' then
      for _, field in ipairs({'${RESP3_FIELDS.join("', '")}'}) do
        if rawget(value, field) then __refuse('a reply table with the field ' .. field) end
      end
      for _, item in ipairs(value) do __checked(item) end
    end
    return value
  end`;

export function withPrelude(body: Bytes): Bytes {
  const words = new Set(body.match(/\w+/g));
  const parts = Object.keys(PARTS).flatMap((name) => (words.has(name) ? [PARTS[name]] : []));
  const checked = RESP3_FIELDS.some((field) => words.has(field));
  const prelude = [CORE, ...parts, checked ? CHECK_RESULT : ""].join(" ").replaceAll(/\s+/g, " ");
  return checked ? `${prelude} return __checked((function(...) ${body}\nend)())` : `${prelude}; ${body}`;
}
