-- Everything that the Redis store does in more than one step. ARGV[1] names the operation.
--
--   labproof:values:<table>   hash: key -> "<revision>:<value>"
--   labproof:keys:<table>     sorted set of the same keys, for scans in order
--   labproof:pins             hash: "<table>/<key>" -> the digests that the record keeps
--   labproof:blob:<digest>    content; labproof:blobs scores each digest by its last use
--   labproof:files            hash: the location and identity of the file store, if there is one
--   labproof:filed            hash: digest -> "<path> <size> <frame ends>", for its blobs
--   labproof:strays           sorted set: its paths that no blob has (yet), by when they were written
--   labproof:damaged          set: its blobs whose file was found lost or damaged
--   labproof:claim:<name>     "<epoch>:<token>", which expires
--   labproof:outbox:<name>    stream of events to publish
--   labproof:commit:<token>   marks a commit as applied, so that a retry does nothing

local call, at = redis.call, 1

local function take()
  at = at + 1
  return ARGV[at]
end

local function now()
  local time = call('TIME')
  return time[1] .. string.format('%06d', time[2])
end

local function number_before_colon(text)
  return text and string.match(text, '^%d+') or '0'
end

local function holds(name, epoch)
  return number_before_colon(call('GET', 'labproof:claim:' .. name)) == epoch
end

-- A full Redis stops only a script that has not written yet, and DEL counts as writing.
-- Accepted work must finish; it is new work that a full store refuses.
local function write_even_if_full()
  call('DEL', 'labproof:nothing')
end

local function has_blob(digest)
  local files = call('HEXISTS', 'labproof:filed', digest) - call('SISMEMBER', 'labproof:damaged', digest)
  return files > 0 or call('EXISTS', 'labproof:blob:' .. digest) == 1
end

local function unused_since(digest, cutoff)
  return tonumber(call('ZSCORE', 'labproof:blobs', digest) or math.huge) <= cutoff
end

local function path_of(entry)
  return string.match(entry, '^%S+')
end

local function drop_file(digest)
  local entry = call('HGET', 'labproof:filed', digest)
  if entry then call('ZADD', 'labproof:strays', 0, path_of(entry)) end
  call('SREM', 'labproof:damaged', digest)
  return call('HDEL', 'labproof:filed', digest)
end

local conditions, changes, operations = {}, {}, {}

function conditions.claim()
  return holds(take(), take())
end

function conditions.expect()
  return number_before_colon(call('HGET', 'labproof:values:' .. take(), take())) == take()
end

function changes.put(revision)
  local name, key, value, digests = take(), take(), take(), take()
  call('HSET', 'labproof:values:' .. name, key, revision .. ':' .. value)
  call('ZADD', 'labproof:keys:' .. name, 0, key)
  if digests == '' then
    call('HDEL', 'labproof:pins', name .. '/' .. key)
    return
  end
  call('HSET', 'labproof:pins', name .. '/' .. key, digests)
  -- A collection that has already read the pins goes by the last use.
  local time = now()
  for digest in string.gmatch(digests, '%S+') do
    call('ZADD', 'labproof:blobs', 'XX', time, digest)
  end
end

function changes.delete()
  local name, key = take(), take()
  call('HDEL', 'labproof:values:' .. name, key)
  call('ZREM', 'labproof:keys:' .. name, key)
  call('HDEL', 'labproof:pins', name .. '/' .. key)
end

function changes.blob()
  local digest, data = take(), take()
  if not has_blob(digest) then
    drop_file(digest)
    call('SET', 'labproof:blob:' .. digest, data)
  end
  call('ZADD', 'labproof:blobs', now(), digest)
end

function changes.file()
  local digest, entry = take(), take()
  if not has_blob(digest) then
    drop_file(digest)
    call('HSET', 'labproof:filed', digest, entry)
    call('ZREM', 'labproof:strays', path_of(entry))
  end
  call('ZADD', 'labproof:blobs', now(), digest)
end

function changes.announce()
  call('XADD', 'labproof:outbox:' .. take(), '*', 'event', take())
end

-- Gives 0, or the number of the first condition that does not hold.
function operations.commit()
  local marker = 'labproof:commit:' .. take()
  if call('EXISTS', marker) == 1 then return 0 end
  for number = 1, tonumber(take()) do
    if not conditions[take()]() then return number end
  end
  write_even_if_full()
  call('SET', marker, '', 'EX', 300)
  local revision = string.format('%d', call('INCR', 'labproof:counter'))
  while at < #ARGV do changes[take()](revision) end
  return 0
end

function operations.claim()
  local key, token, milliseconds = 'labproof:claim:' .. take(), take(), take()
  local held = call('GET', key)
  if held then
    return string.sub(held, -#token) == token and number_before_colon(held)
  end
  write_even_if_full()
  local epoch = string.format('%d', call('INCR', 'labproof:counter'))
  call('SET', key, epoch .. ':' .. token, 'PX', milliseconds)
  return epoch
end

function operations.renew()
  local name = take()
  return holds(name, take()) and call('PEXPIRE', 'labproof:claim:' .. name, take())
end

function operations.scan()
  local name, range, from, to, limit = take(), take(), take(), take(), take()
  local found = {}
  for _, key in ipairs(call(range, 'labproof:keys:' .. name, from, to, 'LIMIT', 0, limit)) do
    found[#found + 1] = {key, call('HGET', 'labproof:values:' .. name, key)}
  end
  return found
end

function operations.missing()
  write_even_if_full()
  local missing, time = {}, now()
  while at < #ARGV do
    local digest = take()
    if has_blob(digest) then
      call('ZADD', 'labproof:blobs', time, digest)
    else
      missing[#missing + 1] = digest
    end
  end
  return missing
end

function operations.takes_writes()
  return not redis.pcall('SET', 'labproof:nothing', '', 'PX', 1).err
end

function operations.files_identity()
  write_even_if_full()
  call('HSETNX', 'labproof:files', 'identity', take())
  return call('HGET', 'labproof:files', 'identity')
end

function operations.use_files()
  write_even_if_full()
  call('HSET', 'labproof:files', 'location', take())
  call('SET', 'labproof:format', take())
end

function operations.expect_file()
  write_even_if_full()
  call('ZADD', 'labproof:strays', now(), take())
end

-- Its entry stays until the content is written again, since a backup may bring the file back.
function operations.distrust_file()
  write_even_if_full()
  local digest, path = take(), take()
  if path_of(call('HGET', 'labproof:filed', digest) or '') == path then
    call('SADD', 'labproof:damaged', digest)
  end
end

-- Gives a part and the size of the whole, or the blob's entry in labproof:filed.
function operations.read()
  local digest = take()
  local key = 'labproof:blob:' .. digest
  if call('EXISTS', key) == 0 then return call('HGET', 'labproof:filed', digest) end
  return {call('GETRANGE', key, take(), take()), call('STRLEN', key)}
end

function operations.expire()
  write_even_if_full()
  local cutoff = tonumber(take())
  while at < #ARGV do
    local digest = take()
    if unused_since(digest, cutoff) then call('ZADD', 'labproof:blobs', 0, digest) end
  end
end

function operations.sweep()
  local cutoff, dropped = tonumber(take()), 0
  while at < #ARGV do
    local digest = take()
    if unused_since(digest, cutoff) then
      dropped = dropped + call('UNLINK', 'labproof:blob:' .. digest) + drop_file(digest)
      call('ZREM', 'labproof:blobs', digest)
    end
  end
  return dropped
end

return operations[ARGV[1]]()
