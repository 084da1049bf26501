-- For each host that a worker leases: takes its acknowledgements, then renews the lease and hands
-- out more URLs, or ends the lease. Then leases out more hosts, and gives the partition's status.
local sent, lease_ms, open_level, wanted_hosts = text(), number(), number(), number()
call('HSET', journals, worker, sent)

local function lease(host, pause)
  call('HSET', leases, host, string.format('%d %s', now + lease_ms, worker))
  call('ZADD', hosts, now + lease_ms + pause, host)
end

local function holds(host)
  local expiry, holder = string.match(call('HGET', leases, host) or '', '(%d+) (.+)')
  return holder == worker and tonumber(expiry) > now
end

local function acknowledge(host, is_held)
  local done = {}
  for _ = 1, number() do
    local level, id, key, state = text(), text(), text(), text()
    if is_held then
      done[level] = (done[level] or 0) + call('XDEL', stream(host, level), id)
      local known = state ~= '' and call('HGET', seen, key)
      local before = known and known:sub(1, 1)
      if known and before ~= 'd' and (state ~= 'v' or before == 'q') then
        call('HSET', seen, key, state .. known:sub(2))
      end
    end
  end
  for level, count in pairs(done) do
    add(queued, host, -count)
    add(open, level, -count)
    add(counts, 'queued', -count)
    add(counts, 'done', count)
    add(counts, 'version', 1)
  end
end

local function release(host, pause, is_down)
  call('HDEL', leases, host)
  if call('HEXISTS', queued, host) == 1 then
    call('ZADD', hosts, now + pause, host)
    set_down(host, is_down)
    return
  end
  call('ZREM', hosts, host)
  call('HSET', backoffs, host, now + pause)
  for level = 0, open_level do
    call('DEL', stream(host, level))
  end
end

-- From the lowest level that has any. The worker's cursor counts only in the level that it is for.
local function pull(host, cursor_level, cursor, wanted)
  local entries = {}
  for level = 0, wanted > 0 and open_level or -1 do
    if call('XLEN', stream(host, level)) > 0 then
      local after = level == cursor_level and '(' .. cursor or '-'
      for index, entry in ipairs(call('XRANGE', stream(host, level), after, '+', 'COUNT', wanted)) do
        local key, task = entry[2][2], entry[2][4]
        entries[index] = { level, entry[1], (call('HGET', seen, key) or 'q'):sub(1, 1), task }
      end
      break
    end
  end
  return entries
end

local news = {}
while read < #ARGV do
  local host, order, pause, cursor_level, cursor, wanted = text(), text(), number(), number(), text(), number()
  local is_held = holds(host)
  acknowledge(host, is_held)
  if is_held and order == 'keep' then
    lease(host, pause)
    news[#news + 1] = { host, pull(host, cursor_level, cursor, wanted) }
  elseif is_held then
    release(host, pause, order == 'down')
  end
end

if wanted_hosts > 0 then
  for _, host in ipairs(call('ZRANGEBYSCORE', hosts, '-inf', now, 'LIMIT', 0, wanted_hosts)) do
    set_down(host, false)
    call('HDEL', backoffs, host)
    lease(host, 0)
    news[#news + 1] = { host, {} }
  end
end

local lowest = -1
for _, level in ipairs(call('HKEYS', open)) do
  lowest = (lowest < 0 or tonumber(level) < lowest) and tonumber(level) or lowest
end
local function count(name)
  return tonumber(call('HGET', counts, name) or 0)
end
local all_hosts, down_hosts, free_hosts = call('ZCARD', hosts), call('SCARD', down), call('ZCOUNT', hosts, '-inf', now)
return { news, { count('version'), count('queued'), lowest, all_hosts - down_hosts, down_hosts, free_hosts } }
