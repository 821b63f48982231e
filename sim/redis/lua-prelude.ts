/**
 * Lua that runs once, before any script. It makes up for where lua-redis-wasm differs from Redis, replaces what is
 * random or would outlive a run, and adds `__compile` and `__run`, which keep each script compiled. Every global table
 * is read-only again when it ends, so no script can leave anything to the next.
 */

/** The prelude sends its own news to the host as calls with these names. */
export const REFUSE = "lab refuse";
export const FAILED = "lab failed";
export const LOCK = "lab lock";
export const OUT_OF_FUEL = "Script killed by fuel limit";

const START = `
  local G, host, try, show, load = _G, redis.pcall, pcall, tostring, loadstring
  local type, select, unpack, format = type, select, unpack, string.format
  local function refuse(what) host('${REFUSE}', what) end
  local function lock(flag)
    for _, library in ipairs({G, redis, math, cjson}) do host('${LOCK}', show(library), flag) end
  end
  local function whenMissing(library, handle) setmetatable(library, {__index = handle, __metatable = false}) end
  lock(0)`;

/** Left alone, the interpreter would round numeric arguments to 14 digits. */
const REDIS = `
  local function send(...)
    local args = {...}
    for i = 1, select('#', ...) do
      local kind = type(args[i])
      if kind == 'number' then args[i] = format('%.17g', args[i])
      elseif kind ~= 'string' then return {err = 'ERR Lua redis lib command arguments must be strings or integers'} end
    end
    return host(unpack(args))
  end
  redis.pcall = send
  function redis.call(...)
    local reply = send(...)
    if type(reply) == 'table' and reply.err then error({err = reply.err, at = select(2, try(error, '', 3))}) end
    return reply
  end
  function redis.setresp(version) if version ~= 2 then refuse('redis.setresp(3)') end end
  function redis.replicate_commands() return true end
  function redis.error_reply(text)
    text = text:gsub('^%-', '')
    return {err = text:find(' ') and text or 'ERR ' .. text}
  end
  whenMissing(redis, function(_, name) refuse('redis.' .. name) end)
  server = redis`;

/** The rest of cjson is settings, which would outlive the run. So would an address in what `tostring` gives. */
const LIBRARIES = `
  function math.random() refuse('math.random') end
  function math.randomseed() refuse('math.randomseed') end
  for name in pairs(cjson) do
    if name ~= 'encode' and name ~= 'decode' and name ~= 'null' then cjson[name] = nil end
  end
  whenMissing(cjson, function(_, name) refuse('cjson.' .. name) end)
  function tostring(value)
    local text = show(value)
    if text ~= value and text:find('^%l+: 0x') then refuse('tostring of a ' .. type(value)) end
    return text
  end`;

/** Catching the fuel error would let an endless script go on. */
const PCALL = `
  local function caught(ok, ...)
    if ok then return ok, ... end
    local problem = type(...) == 'table' and (...).err or ...
    if type(problem) == 'string' and problem:find('${OUT_OF_FUEL}') then error(problem, 0) end
    return ok, problem
  end
  function pcall(...) return caught(try(...)) end`;

const REFUSED_GLOBALS = "_G collectgarbage coroutine gcinfo getfenv load loadstring os setfenv xpcall";

const GLOBALS = `
  local refused = {}
  for name in ('${REFUSED_GLOBALS}'):gmatch('%S+') do refused[name], G[name] = true, nil end
  whenMissing(G, function(_, name)
    if refused[name] then refuse(name) end
    error("Script attempted to access nonexistent global variable '" .. name .. "'", 2)
  end)`;

const RUNNER = `
  local function convert(value)
    local kind = type(value)
    if kind ~= 'table' then return kind ~= 'function' and kind ~= 'userdata' and value or false end
    if type(value.err) == 'string' then return {err = value.err} end
    if type(value.ok) == 'string' then return {ok = value.ok} end
    if value.double or value.map or value.set or value.big_number or value.verbatim_string then
      refuse('a RESP3 reply table')
    end
    local items = {}
    for i, item in ipairs(value) do items[i] = convert(item) end
    return items
  end
  local scripts = {}
  function __compile(slot, body)
    local script, problem = load(body, '@user_script')
    scripts[slot] = script
    return problem
  end
  function __run(slot)
    local ok, value = try(scripts[slot])
    if ok then return convert(value) end
    if type(value) ~= 'table' then return host('${FAILED}', 'ERR ' .. show(value)) end
    if not value.err then return refuse('an error table without err') end
    return host('${FAILED}', value.err, value.at or '')
  end`;

export const PRELUDE = [START, REDIS, LIBRARIES, PCALL, RUNNER, GLOBALS, "lock(1) return 1"].join("\n");
