-- Uses most of what the interpreter imports, and raises errors through several frames.
local words = {}
for word in ("the quick brown fox jumps over the lazy dog"):gmatch("%a+") do words[#words + 1] = word:upper() end
table.sort(words, function(one, other) return one > other end)
print(table.concat(words, " "), ("%5.2f %x %q"):format(math.pi, 255, "a\n"), utf8.char(228, 8364))
print(math.sin(1), math.cos(1), math.tan(1), math.exp(2), math.log(10), math.sqrt(2), 2 ^ 0.5, 7.5 % 2, math.atan(1, 2))
print(pcall(error, "raised"))
print(pcall(table.sort, { 3, 1, 2 }, function() error("in a callback", 0) end))
print(pcall(string.rep))
print(load("return +"))
local counter = coroutine.wrap(function() for step = 1, 3 do coroutine.yield(step) end end)
print(counter(), counter(), counter(), tonumber("0x1p4"), os.date("!%Y-%m-%d", 86400), os.getenv("ABSENT"))
local file = io.tmpfile()
file:write("first\n", 12.5, "\n")
file:seek("set")
print(file:read("l", "n"))
file:close()
print(io.open("/absent"))
print(#string.dump(function() return 1 end) > 0, string.unpack("<i2", string.pack("<i2", -2)), collectgarbage("collect"))
