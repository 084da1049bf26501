-- Takes links, and queues the new ones. Safe to repeat.
-- Answers '' for a new link, and otherwise what is known of its key.
local answers, pushed, fresh = {}, {}, 0

while read < #ARGV do
  local kind, key, index, spelling, host, level, task = text(), text(), text(), text(), text(), text(), text()
  local known = call('HGET', seen, key)
  local state = known and known:sub(1, 1)
  -- A skipped spelling leaves its key to any other, and to itself once the settings have changed.
  if state == 'v' and (kind == 'again' or kind == 'listed' or known:sub(2) ~= spelling) then
    known = false
  end

  local pushes = false
  if kind == 'stopped' then
    known = known or (call('HSETNX', seen, index, '') == 0 and 'n' .. spelling)
  elseif kind:sub(1, 5) == 'renew' then
    -- Several workers may have records of a URL. Each pass of it is followed by another only once.
    local pass = tonumber(kind:sub(7))
    pushes = pass > tonumber(call('HGET', seen, index) or 0)
    if pushes then
      call('HSET', seen, index, pass, key, 'q' .. spelling)
    end
  elseif not known then
    call('HSET', seen, key, 'q' .. spelling)
    pushes = true
  elseif kind == 'hop' then
    -- Whoever leases the host decides whether a chain may request it again.
    pushes = state ~= 'd' and state ~= 'v' and call('HSETNX', seen, index, '') == 1
  elseif state == 'q' and (known:sub(2) ~= spelling or kind == 'listed') then
    -- robots.txt may yet disallow the first spelling, and the link that queued it may be held.
    pushes = call('HSETNX', seen, index, '') == 1
  end

  if pushes then
    call('XADD', stream(host, level), '*', 'key', key, 'task', task)
    pushed[host] = pushed[host] or {}
    pushed[host][level] = (pushed[host][level] or 0) + 1
  end
  fresh = fresh + (known and 0 or 1)
  answers[#answers + 1] = known or ''
end

for host, levels in pairs(pushed) do
  local is_down = call('SISMEMBER', down, host) == 1
  call('ZADD', hosts, 'NX', call('HGET', backoffs, host) or 0, host)
  for level, count in pairs(levels) do
    add(queued, host, count)
    add(counts, 'queued', count)
    add(open, level, is_down and 0 or count)
    if tonumber(level) > tonumber(call('HGET', counts, 'deepest') or 0) then
      call('HSET', counts, 'deepest', level)
    end
  end
  add(counts, 'version', 1)
end
add(counts, 'new', fresh)
return answers
