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

# Adds a cache entry to its workspace's list, and returns the oldest keys, which must go to keep the quota of bytes.
# The list has "<bytes of all entries ever stored, before this one> <after it> <expiry> <key>", oldest first.
# It takes off a few at most, so that a quota that has just shrunk does not stall Redis.
MAKE_ROOM = """
local list, key, size, ttl, quota = KEYS[1], ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local now = redis.call('TIME')[1] * 1000
local before = tonumber(string.match(redis.call('LINDEX', list, -1) or '0 0 ', '^%d+ (%d+)'))
local evicted = {}
for _ = 1, 100 + size / 400 do
  local oldest = redis.call('LINDEX', list, 0)
  if not oldest then break end
  local start, expiry, oldest_key = string.match(oldest, '^(%d+) %d+ (%d+) (.*)')
  if tonumber(expiry) >= now then
    if before + size - start <= quota then break end
    table.insert(evicted, oldest_key)
  end
  redis.call('LPOP', list)
end
redis.call('RPUSH', list, string.format('%.0f %.0f %.0f %s', before, before + size, now + ttl, key))
redis.call('PEXPIRE', list, math.max(ttl, redis.call('PTTL', list)))
return evicted
"""
