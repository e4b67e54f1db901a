-- Training input: a word index, a tree builder, a sieve and a small simulation.
local seed = 42
local function random(n) seed = (seed * 1103515245 + 12345) % 2147483648; return seed // 65536 % n + 1 end

local function index_words(count)
  local words, seen = {}, {}
  for i = 1, count do words[i] = string.format("%x-%d", random(500), random(9)):gsub("%d", "%0.") end
  for word in table.concat(words, " "):gmatch("%S+") do seen[word] = (seen[word] or 0) + 1 end
  local keys = {}
  for word in pairs(seen) do keys[#keys + 1] = word:upper():sub(1, 8) end
  table.sort(keys, function(a, b) return a < b end)
  return #keys
end

local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end

local function sieve(limit)
  local composite, found = {}, 0
  for i = 2, limit do
    if not composite[i] then
      found = found + 1
      for j = i * i, limit, i do composite[j] = true end
    end
  end
  return found
end

local Ball = {}
Ball.__index = Ball
function Ball.new(x, y) return setmetatable({x = x, y = y, dx = 0.5, dy = 0.0}, Ball) end
function Ball:step(dt)
  self.dy = self.dy - 9.8 * dt
  self.x, self.y = self.x + self.dx * dt, self.y + self.dy * dt
  if self.y < 0.0 then self.y, self.dy = -self.y, math.abs(self.dy) / 2 end
end

local function bounce(count, steps)
  local balls = {}
  for i = 1, count do table.insert(balls, Ball.new(i + 0.0, random(20) + 0.0)) end
  for _ = 1, steps do for _, ball in ipairs(balls) do ball:step(0.05) end end
  return math.floor(balls[1].x)
end

for _ = 1, 2 do print(index_words(500), size(tree(10)), sieve(8000), bounce(40, 100)) end
