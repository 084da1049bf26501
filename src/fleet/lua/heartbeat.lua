-- What concerns the whole crawl: who is at work, the open level, and the roots of the scope.
local stays_ms, level, roots_known = number(), number(), number()

call('ZADD', workers, now + stays_ms, worker)
call('ZREMRANGEBYSCORE', workers, '-inf', now)

level = math.max(level, tonumber(call('HGET', counts, 'level') or 0))
call('HSET', counts, 'level', level)

while read < #ARGV do
  local root = text()
  if call('SADD', root_set, root) == 1 then
    call('RPUSH', roots, root)
  end
end
return { call('ZCARD', workers), level, call('LRANGE', roots, roots_known, -1) }
