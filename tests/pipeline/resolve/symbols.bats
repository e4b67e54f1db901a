#!/usr/bin/env bats
# Each source of names, in order of quality. Addresses come from nm and objdump.

load ../helpers/common
load ../helpers/code

BASE=0x7f00000000

setup_file() {
	local flags=(-O2 -g -fPIC -fno-toplevel-reorder -fno-ipa-sra -falign-functions=4)
	need aarch64-linux-gnu-gcc clang-19 ld.lld-19 llvm-objdump-19 jq xz
	cd "$BATS_FILE_TMPDIR" || return
	aarch64-linux-gnu-gcc "${flags[@]}" -c -o names.o "$CODE/names.c"
	aarch64-linux-gnu-gcc -shared -nostdlib -Wl,--build-id -o dwarf.so names.o
	aarch64-linux-gnu-strip -g -o symtab.so dwarf.so
	aarch64-linux-gnu-strip -o dynsym.so dwarf.so
	aarch64-linux-gnu-objdump -d dwarf.so >listing
}

setup() {
	enter_test_directory
}

at() {
	address_of "$FILES/dwarf.so" "$@"
}

# after_call FUNCTION: the return address of the first call in it.
after_call() {
	local digits
	digits=$(awk -v start="<$1>:" '$2 == start { inside = 1 }
		inside && $3 == "bl" { print $1; exit }' "$FILES/listing")
	printf '0x%x\n' $((0x${digits%:} + 4))
}

line_of() {
	grep -n "in $1 " "$CODE/names.c" | cut -d: -f1
}

# sample_of OFFSET...
sample_of() {
	local stack=() offset
	for offset; do stack+=("$(printf '"0x%x"' $((BASE + offset)))"); done
	local IFS=,
	echo "{\"type\":\"sample\",\"pid\":7,\"stack\":[${stack[*]}],\"count\":1}"
}

map_of() {
	echo "{\"type\":\"mmap\",\"pid\":7,\"addr\":\"$BASE\",\"size\":65536,\"offset\":\"0x0\",\"path\":\"$1\"}"
}

# sampled FILE OFFSET...: resolves one sample in a library whose code is linked at its offset.
sampled() {
	framed "$(map_of "$1")" "$(sample_of "${@:2}")" | va-resolve >records 2>remarks
}

names() {
	shows 'of("sample").frames[].symbol' "$@"
}

@test "DWARF gives a frame its line and the functions inlined there, innermost first" {
	sampled "$FILES/dwarf.so" "$(at exported)" "$(after_call hidden)"
	shows 'of("sample").frames[1] | (.inlined[], .) | "\(.symbol) \(.file):\(.line)"' \
		"inner $CODE/names.c:$(line_of inner)" "outer $CODE/names.c:$(line_of outer)" \
		"hidden $CODE/names.c:$(line_of hidden)"
}

@test "DWARF names what has no symbol" {
	aarch64-linux-gnu-objcopy --strip-symbol hidden "$FILES/dwarf.so" x.so
	sampled "$PWD/x.so" "$(at hidden)"
	names hidden
}

@test ".symtab names local functions, .dynsym only exported ones, and no name is guessed" {
	sampled "$FILES/symtab.so" "$(at hidden 4)" "$(at exported)"
	names hidden exported
	shows 'of("sample").frames[0] | keys[]' build_id offset path symbol vaddr
	sampled "$FILES/dynsym.so" "$(at hidden 4)" "$(at exported)" 0xfff0
	names null exported null
	shows 'of("end").nameless_frames' 2
	[[ ! -s remarks ]]
}

@test ".gnu_debugdata adds to .dynsym, and costs only its own names if damaged" {
	aarch64-linux-gnu-objcopy -S --only-keep-debug "$FILES/dwarf.so" debug
	aarch64-linux-gnu-objcopy -S --keep-symbol hidden debug mini
	xz mini
	aarch64-linux-gnu-objcopy --add-section .gnu_debugdata=mini.xz "$FILES/dynsym.so" x.so
	sampled "$PWD/x.so" "$(at hidden)" "$(at exported)"
	names hidden exported
	truncate -s -30 mini.xz
	aarch64-linux-gnu-objcopy --add-section .gnu_debugdata=mini.xz "$FILES/dynsym.so" x.so
	sampled "$PWD/x.so" "$(at hidden)" "$(at exported)"
	names null exported
	says "x.so: .gnu_debugdata: the compressed data is damaged"
}

@test "a debug link is followed, and its checksum is checked when there is no build id" {
	aarch64-linux-gnu-objcopy -R .note.gnu.build-id "$FILES/dwarf.so" whole.so 2>/dev/null
	aarch64-linux-gnu-objcopy --only-keep-debug whole.so x.debug 2>/dev/null
	aarch64-linux-gnu-objcopy -S --add-gnu-debuglink=x.debug whole.so x.so 2>/dev/null
	put x.debug .debug/x.debug
	echo >>x.debug
	sampled "$PWD/x.so" "$(at hidden)"
	names hidden
	rm -r .debug
	sampled "$PWD/x.so" "$(at hidden)"
	names null
}

# plt_agrees FILE: the entries that objdump labels have those names.
plt_agrees() {
	local calls=() labels=() address label skew
	skew=$(readelf -lW "$1" | awk '$1 == "LOAD" && /E 0x/ { print $3 " - " $2 }')
	while read -r address label; do
		calls+=("$(printf '{"type":"call","image":0,"offset":"0x%x"}' $((0x$address - (skew) + 4)))")
		labels+=("${label//[<>:]/}")
	done < <("${2:-aarch64-linux-gnu-objdump}" -d "$1" | grep -E '^[0-9a-f]+ <\w+@plt>:')
	((${#calls[@]} >= 2))
	framed "{\"type\":\"image\",\"id\":0,\"path\":\"$1\"}" "${calls[@]}" | va-resolve >records
	shows 'of("call").symbol' "${labels[@]}"
}

@test "PLT entries have objdump's names: GNU ld, lld, BTI, 32-bit Arm and x86-64" {
	plt_agrees "$FILES/dynsym.so"
	ld.lld-19 -shared -o lld.so "$FILES/names.o"
	plt_agrees lld.so llvm-objdump-19
	ld.lld-19 -z force-bti -z pac-plt -shared -o bti "$FILES/names.o" 2>/dev/null
	plt_agrees bti llvm-objdump-19
	clang-19 --target=armv7a-linux-gnueabi -fPIC -c -o arm.o "$CODE/names.c"
	aarch64-linux-gnu-ld -m armelf_linux_eabi -shared -o arm.so arm.o
	plt_agrees arm.so
	clang-19 --target=x86_64-linux-gnu -fPIC -c -o x86.o "$CODE/names.c"
	ld.lld-19 -shared -o x86.so x86.o
	plt_agrees x86.so llvm-objdump-19
}

@test "a return address after a function's last instruction belongs to that function" {
	[[ $(after_call last_call) == "$(at after_last_call)" ]]
	sampled "$FILES/symtab.so" "$(at after_last_call)" "$(at after_last_call)" "$(at exported)"
	names after_last_call last_call exported
	shows 'of("sample").frames[1].offset' "$(at after_last_call)"
}

@test "the recording's symbols name what no file does" {
	local symbol='{"type":"symbol","path":"/x.so","name":"recorded","offset":"0x0","size":65536,"vaddr":"0x5000"}'
	framed "$symbol" "$(map_of /x.so)" "$(sample_of "$(at hidden)" "$(at exported)")" \
		'{"type":"image","id":0,"path":"/x.so"}' '{"type":"call","image":0,"offset":"0x10"}' >stream
	va-resolve <stream >records
	names recorded recorded
	shows 'of("call") | .symbol, .vaddr' recorded 0x5010
	put "$FILES/dynsym.so" root/x.so
	va-resolve --symfs root <stream >records
	names recorded exported
}

kernel_sample() {
	framed '{"type":"mmap","pid":-1,"addr":"0xffff800010000000","size":65536,"offset":"0x0","path":"[kernel.kallsyms]","kind":"kernel","build_id":"abcdef0123456789"}' \
		'{"type":"mmap","pid":-1,"addr":"0xffff800020000000","size":4096,"offset":"0x0","path":"/a.ko","kind":"module"}' \
		'{"type":"mmap","pid":-1,"addr":"0xffff800020001000","size":4096,"offset":"0x0","path":"/b.ko","kind":"module"}' \
		'{"type":"sample","pid":7,"stack":["0xffff800010000104","0xffff800020000010","0xffff800020001010"],"kernel_frames":3,"count":1}'
}

@test "kallsyms, given or in perf's cache, names the kernel and modules but never the wrong one" {
	printf '%s\r\n' 'ffff800010000000 T _text' 'FFFF800010000100 t schedule' \
		'ffff800010000104 d data' $'ffff800020000000 t a_probe\t[a]' >kallsyms
	kernel_sample | va-resolve -q --kallsyms kallsyms >records
	names schedule a_probe null
	shows 'of("sample").frames[].kernel' true true true
	tr -d '\n' <kallsyms >cr-only
	put cr-only "$HOME/.debug/[kernel.kallsyms]/abcdef0123456789/kallsyms"
	kernel_sample | va-resolve -q >records
	names schedule a_probe null
}

@test "a --kallsyms that hides its addresses, or is not there, is refused" {
	echo '0000000000000000 T _text' >kallsyms
	run -1 va-resolve --kallsyms kallsyms < <(kernel_sample)
	contains "$output" "copy /proc/kallsyms as root"
	run -1 va-resolve --kallsyms typo < <(kernel_sample)
	contains "$output" "--kallsyms: typo: No such file"
}

@test "perf-PID.map names generated code, by its latest line for an address" {
	mkdir -p root/tmp
	printf '%s\n' '7f00000100 20 old' '0x7f00000100 0x20 LazyCompile:*fib app.js:3' \
		'7f00020000 8 beyond any map' >root/tmp/perf-7.map
	framed "$(map_of //anon)" "$(sample_of 0x11c 0x120 0x20000)" >stream
	va-resolve --symfs root <stream >records 2>remarks
	names 'LazyCompile:*fib app.js:3' null 'beyond any map'
	[[ ! -s remarks ]]
}

@test "this machine's perf-PID.map gets a remark when --symfs was given" {
	local pid=$((4200000 + $$))
	mkdir root
	(set -C && echo '7f00000100 20 mine' >/tmp/perf-$pid.map)
	framed "$(map_of //anon)" "$(sample_of 0x11c)" | sed -E "s/\"([pt]id)\":7/\"\1\":$pid/g" >stream
	va-resolve <stream >records 2>unprompted
	va-resolve --symfs root <stream >records 2>remarks
	rm /tmp/perf-$pid.map
	names mine
	says "using this machine's /tmp/perf-$pid.map"
	[[ ! -s unprompted ]]
}

@test "frames that came with names keep them, and the others are named" {
	local frame
	frame="\"path\":\"$FILES/dwarf.so\",\"offset\":\"0x0\",\"vaddr\":\"$(at hidden)\""
	framed "{\"type\":\"sample\",\"stack\":[\"0x1\",\"0x2\",\"0x3\"],\"count\":1,\"frames\":[{$frame,\"symbol\":\"theirs\"},{$frame,\"more\":1},{\"symbol\":\"jit\"}]}" |
		sed '1s/}/,"format":"perfetto"}/' | va-resolve >records
	shows 'of("sample").frames[] | [.symbol, .line > 0, .more]' \
		'["theirs",false,null]' '["hidden",true,1]' '["jit",false,null]'
}
