-- Starts every script. All of a partition's keys begin with KEYS[1], which is one hash tag, so on
-- a cluster they share a slot.
local base = KEYS[1]
local call = redis.call

local read = 0
local function text()
  read = read + 1
  return ARGV[read]
end
local function number()
  return tonumber(text())
end

local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- A worker's calls carry rising stamps. If the last one is not here, Redis has lost writes.
local worker, last_stamp, stamp = text(), number(), text()
if tonumber(call('HGET', base .. 'stamps', worker) or 0) < last_stamp then
  return redis.error_reply('LOST it has lost recent writes')
end
call('HSET', base .. 'stamps', worker, stamp)

local seen = base .. 'seen'         -- fingerprint -> state, then how its first spelling went
local hosts = base .. 'hosts'       -- host -> when it may next be leased
local leases = base .. 'leases'     -- host -> expiry and worker
local backoffs = base .. 'rests'       -- host with no URLs -> when it may next be asked
local down = base .. 'down'         -- hosts that nobody waits for
local queued = base .. 'queued'     -- host -> its URLs
local open = base .. 'open'         -- level -> URLs on hosts that are not down
local counts = base .. 'counts'

local function stream(host, level)
  return base .. 'queue:' .. level .. ':' .. host
end

local function add(key, field, amount)
  if amount ~= 0 and call('HINCRBY', key, field, amount) == 0 then
    call('HDEL', key, field)
  end
end

local function set_down(host, is_down)
  if call(is_down and 'SADD' or 'SREM', down, host) == 0 then
    return
  end
  for level = 0, tonumber(call('HGET', counts, 'deepest') or 0) do
    add(open, level, call('XLEN', stream(host, level)) * (is_down and -1 or 1))
  end
  add(counts, 'version', 1)
end
