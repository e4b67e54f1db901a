-- Measured input: a serialiser and its parser, shortest paths, matrices and the queens puzzle.
local function encode(value)
  if type(value) ~= "table" then return string.format("%q", value) end
  local parts = {}
  for i, item in ipairs(value) do parts[i] = encode(item) end
  return "[" .. table.concat(parts, ",") .. "]"
end

local function decode(text, at)
  if text:sub(at, at) ~= "[" then
    local token = text:match('^[^,%]]+', at)
    return tonumber(token) or token:sub(2, -2), at + #token
  end
  local list = {}
  repeat list[#list + 1], at = decode(text, at + 1) until text:byte(at) == 93
  return list, at + 1
end

local function document(depth, n)
  if depth == 0 then return n % 3 == 0 and "item" .. n or n end
  return {document(depth - 1, n * 3), document(depth - 1, n * 3 + 1), document(depth - 1, n + 7)}
end

local Queue = {}
Queue.__index = Queue
function Queue:push(item) self.last = self.last + 1; self.items[self.last] = item end
function Queue:pop() self.first = self.first + 1; return self.items[self.first] end

local function farthest(nodes)
  local queue = setmetatable({items = {}, first = 0, last = 0}, Queue)
  local distance, most = {[1] = 0}, 0
  queue:push({node = 1})
  while queue.first < queue.last do
    local node = queue:pop().node
    for step = 2, 4 do
      local next = (node * step + 1) % nodes + 1
      if not distance[next] then
        distance[next] = distance[node] + 1
        most = math.max(most, distance[next])
        queue:push({node = next})
      end
    end
  end
  return most
end

local function square(n)
  local a, trace = {}, 0.0
  for i = 1, n do a[i] = {}; for j = 1, n do a[i][j] = (i - j) / n end end
  for i = 1, n do for j = 1, n do
    local sum = 0.0
    for k = 1, n do sum = sum + a[i][k] * a[k][j] end
    if i == j then trace = trace + sum end
  end end
  return math.floor(trace)
end

local function queens(n, row, columns)
  if row > n then return 1 end
  local found = 0
  for column = 1, n do
    local free = true
    for above = 1, row - 1 do
      local other = columns[above]
      if other == column or math.abs(other - column) == row - above then free = false; break end
    end
    if free then columns[row] = column; found = found + queens(n, row + 1, columns) end
  end
  return found
end

for _ = 1, 2 do print(#decode(encode(document(6, 1)), 1), farthest(3000), square(24), queens(7, 1, {})) end
