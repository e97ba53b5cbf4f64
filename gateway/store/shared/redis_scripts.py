"""The Lua scripts that Redis runs, each as one atomic step."""

# `MemoryState.take`, on Redis's clock and in microseconds.
TAKE = """
local clock = redis.call('TIME')
local now = clock[1] * 1e6 + clock[2]
local interval, burst = tonumber(ARGV[1]), tonumber(ARGV[2])
local booked = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now)
local wait = math.floor(booked - now - (burst - 1) * interval)
if wait > 0 then return wait end
booked = booked + interval
redis.call('SET', KEYS[1], string.format('%.0f', booked), 'PX', math.ceil((booked - now) / 1000) + 1)
return 0
"""

# Amounts stay strings, as Lua's numbers would round them.
ADD_SPENDING = """
if tonumber(redis.call('GET', KEYS[1]) or -1) < tonumber(ARGV[1]) then
  redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[3])
end
redis.call('INCRBY', KEYS[1], ARGV[2])
return redis.call('GET', KEYS[1])
"""

# Stores a cache entry, and deletes the workspace's oldest ones while it is over its quota of bytes.
# The list has "<bytes of all entries ever stored, before this one> <after it> <key>" for each entry, oldest first.
# It deletes a few at most, so that a quota that has just shrunk does not stall Redis.
STORE = """
local key, list, entry, ttl, quota = KEYS[1], KEYS[2], ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local size = #entry + 400
if size > quota then return redis.call('DEL', key) end
local before = tonumber(string.match(redis.call('LINDEX', list, -1) or '0 0 ', '^%d+ (%d+)'))
for _ = 1, 100 + size / 400 do
  local oldest = redis.call('LINDEX', list, 0)
  if not oldest then break end
  local start, oldest_key = string.match(oldest, '^(%d+) %d+ (.*)')
  if before + size - start <= quota and redis.call('EXISTS', oldest_key) == 1 then break end
  redis.call('DEL', oldest_key)
  redis.call('LPOP', list)
end
redis.call('SET', key, entry, 'PX', ttl)
redis.call('RPUSH', list, string.format('%.0f %.0f %s', before, before + size, key))
return redis.call('PEXPIRE', list, math.max(ttl, redis.call('PTTL', list)))
"""
