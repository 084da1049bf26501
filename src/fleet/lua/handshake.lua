-- When a worker arrives or comes back: how much of its journal has got here, and the server's
-- eviction policy. A new run also waits again for hosts that were down, unless they must back off for long.
local is_new_run, longest_backoff = number() == 1, number()
for _, host in ipairs(is_new_run and call('SMEMBERS', down) or {}) do
  if tonumber(call('ZSCORE', hosts, host) or 0) <= now + longest_backoff then
    set_down(host, false)
  end
end
local policy = string.match(call('INFO', 'memory'), 'maxmemory_policy:(%S+)') or ''
return { call('HGET', journals, worker) or '0', policy }
