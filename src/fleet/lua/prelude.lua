-- Starts every script. All of a partition's keys begin with KEYS[1], which is one hash tag, so on
-- a cluster they share a slot. A script learns which queues it needs only as it runs, so KEYS[1]
-- stands for them. No key has that name, and so a cluster puts every script off while the slot migrates.
local base = KEYS[1]
local stamps = KEYS[2]   -- worker -> its last call
local journals = KEYS[3] -- worker -> how much of its journal has come
local seen = KEYS[4]     -- fingerprint -> state, then how its first spelling went
local hosts = KEYS[5]    -- host -> when it may next be leased
local leases = KEYS[6]   -- host -> expiry and worker
local backoffs = KEYS[7] -- host with no URLs -> when it may next be asked
local down = KEYS[8]     -- hosts that nobody waits for
local queued = KEYS[9]   -- host -> its URLs
local open = KEYS[10]    -- level -> URLs on hosts that are not down
local counts = KEYS[11]
local workers, roots, root_set = KEYS[12], KEYS[13], KEYS[14]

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
if tonumber(call('HGET', stamps, worker) or 0) < last_stamp then
  return redis.error_reply('LOST it has lost recent writes')
end
call('HSET', stamps, worker, stamp)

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
