-- wrk ... -- METHOD PATH KEY BODY EXPECTED COUNT SEED KNOWN
-- In PATH and BODY, @new becomes an id never sent before, @known one of the first KNOWN units,
-- and @number a number below KNOWN.
-- A good reply has status 200 and holds EXPECTED exactly COUNT times.
local threads = {}
local method, path, headers, body, expected, count, seed, known
local sent = 0
good, bad = 0, 0

function setup(thread)
  table.insert(threads, thread)
end

function init(arguments)
  method, path, body, expected = arguments[1], arguments[2], arguments[4], arguments[5]
  count, seed = tonumber(arguments[6]), tonumber(arguments[7])
  known = tonumber(arguments[8])
  headers = { Authorization = arguments[3], ["Content-Type"] = "application/json" }
  math.randomseed(seed)
end

local function id(kind)
  if kind == "known" then
    return string.format("%d", math.random(known) * 48271 % 2147483647)
  end
  if kind == "number" then
    return string.format("%d", math.random(known) - 1)
  end
  sent = sent + 1
  return string.format("%d-%d-%d", math.random(2147483647), seed, sent)
end

function request()
  local filled = body ~= "" and (body:gsub("@(%a+)", id)) or nil
  return wrk.format(method, (path:gsub("@(%a+)", id)), headers, filled)
end

function response(status, _, text)
  local found, at = 0, text:find(expected, 1, true)
  while at do
    found, at = found + 1, text:find(expected, at + 1, true)
  end
  if status == 200 and found == count then good = good + 1 else bad = bad + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  io.write(string.format(
    '\n{"good": %d, "bad": %d, "seconds": %f, "p50_ms": %f, "p99_ms": %f}\n',
    threads[1]:get("good"), threads[1]:get("bad") + failed, summary.duration / 1e6,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
