# va-resolve --lines: every instruction's inline stack, against llvm-symbolizer's.

load ../helpers/common
load ../helpers/truth
load ../helpers/source

setup() {
	need_compilers
	cd "$BATS_TEST_TMPDIR" || return
}

describe() {
	one_range "$1" | va-resolve --all-lines "${@:2}"
}

# agrees BINARY: with llvm-symbolizer, on more than a few instructions.
agrees() {
	local known
	known=$(describe "$1" | "$ROOT/tests/tools/check_lines.py" "$1")
	((known > 40)) || fail "only $known instructions have source"
}

functions() {
	describe "$@" | jq -c 'select(.type == "function")'
}

# same_lines ONE OTHER [OPTION...]: two forms of one binary have the same function records.
same_lines() {
	functions "$1" >one
	functions "${@:2}" >other
	grep -q '"name":"main"' one
	diff one other
}

@test "GCC's DWARF 4 and 5, with a cold part and a clone" {
	for version in 4 5; do
		"${GCC[@]}" -O3 -g -gdwarf-$version -freorder-blocks-and-partition -fwhole-program \
			-o app "$SOURCES/work.c"
		agrees app
	done
	functions app | jq -es 'any(.name == "sum" or .name == "hot")'
}

@test "clang's DWARF 4, 5 and 64-bit, which has no .debug_aranges" {
	for form in -gdwarf-4 -gdwarf-5 -gdwarf64; do
		"${CLANG[@]}" "${PROFILING[@]}" $form -fuse-ld=lld -no-pie -o app "$SOURCES/work.c"
		agrees app
	done
}

@test "C++ has linkage names, and an inline function that two units define is described once" {
	aarch64-linux-gnu-g++ -O2 -g -o gcc "$SOURCES"/{shapes,measure}.cc
	"${CLANG[@]}" --driver-mode=g++ "${PROFILING[@]}" -o clang "$SOURCES"/{shapes,measure}.cc
	for binary in gcc clang; do
		agrees $binary
		functions $binary >records
		[[ $(jq -s 'map(select(.name == "_Z5twicei")) | length' records) == 1 ]]
		jq -es 'any(.inlined[]?.name | test("^_ZN8geometry6SquareC[24]Ei$"))' records
	done
}

@test "link-time optimisation, where functions are declared in other units" {
	"${GCC[@]}" -O2 -g -flto -o app "$SOURCES/work.c"
	functions app | jq -es --arg file "$SOURCES/work.c" --argjson line "$(line_of work.c 'int work')" \
		'any(.name == "work" and .line == $line and .files[.file - 1] == $file)'
}

@test "a discarded function at address 0 lends no lines to real code" {
	{
		echo 'volatile int v; void discarded(void) {'
		printf 'v = %d;\n' {1..1000}
		echo '}'
		echo 'int main(void) { v = 1; return v; }'
	} >dead.c
	for linker in bfd lld; do
		"${CLANG[@]}" -g -ffunction-sections -fuse-ld=$linker -Wl,--gc-sections -o app dead.c
		[[ $(functions app | jq -cs '[map(.name), (map(.rows[][4]) | unique)]') == '[["main"],[1003]]' ]]
	done
}

@test "a very long function is cut into records that stand alone" {
	{
		echo 'volatile int v; static inline void set(int x) { v = x; } int main(void) {'
		printf 'v = %d;\n' {1..4500}
		echo 'set(1); }'
	} >long.c
	"${CLANG[@]}" -O1 -g -fuse-ld=lld -o app long.c
	agrees app
	functions app | jq -es 'length > 1 and all(.name == "main" and (.rows | length) <= 4096)'
}

@test "compressed sections, a debuglink, a debug file by build id, and dwz" {
	need dwz
	"${GCC[@]}" -O2 -g -Wl,--build-id=0xabcdef0123 -o app "$SOURCES/work.c"
	for method in zlib zlib-gnu zstd; do
		aarch64-linux-gnu-objcopy --compress-debug-sections=$method app compressed
		same_lines app compressed
	done

	aarch64-linux-gnu-objcopy --only-keep-debug app app.debug
	aarch64-linux-gnu-objcopy --strip-debug --add-gnu-debuglink=app.debug app linked
	same_lines app linked

	debug=sysroot/usr/lib/debug
	mkdir -p $debug/{.build-id/ab,.dwz}
	cp app.debug twin.debug
	dwz -m $debug/.dwz/shared.debug -M /usr/lib/debug/.dwz/shared.debug app.debug twin.debug
	mv app.debug $debug/.build-id/ab/cdef0123.debug
	aarch64-linux-gnu-objcopy --strip-debug app stripped
	same_lines app stripped --symfs sysroot

	rm $debug/.dwz/shared.debug
	mkfifo $debug/.dwz/shared.debug
	contains "$(describe stripped --symfs sysroot)" .gnu_debugaltlink
}

@test "split DWARF 4 and 5 from both compilers, also after the files moved" {
	for version in 4 5; do
		for compiler in "${GCC[*]}" "${CLANG[*]}"; do
			mkdir built
			# shellcheck disable=SC2086 # a command and its options
			(cd built &&
				$compiler -O2 -gdwarf-$version -o whole "$SOURCES/work.c" &&
				$compiler -O2 -gdwarf-$version -gsplit-dwarf -c "$SOURCES/work.c" &&
				$compiler -o split work.o)
			mv built moved
			same_lines moved/whole moved/split
			rm -r moved
		done
	done
}

# packaged COMPILER VERSION DWP: builds two units as `whole`, and as `split` with split.dwp alone.
packaged() {
	local sources=("$SOURCES"/{work,unused}.c)
	# shellcheck disable=SC2086 # a command and its options
	$1 -O2 -gdwarf-$2 -o whole "${sources[@]}" &&
		$1 -O2 -gdwarf-$2 -gsplit-dwarf -c "${sources[@]}" &&
		$1 -o split work.o unused.o &&
		"$3" -o split.dwp work.dwo unused.dwo &&
		rm work.dwo unused.dwo
}

# llvm-dwp 19 does not finish on GCC's DWARF 5.
@test "a .dwp package gives the same lines as DWARF that was never split" {
	packaged "${GCC[*]}" 4 aarch64-linux-gnu-dwp
	same_lines whole split
	for version in 4 5; do
		packaged "${CLANG[*]}" $version llvm-dwp-19
		same_lines whole split
	done
	for compression in zlib zstd; do
		llvm-objcopy-19 --decompress-debug-sections split.dwp
		llvm-objcopy-19 --compress-debug-sections=$compression split.dwp
		same_lines whole split
	done
}

@test "a .dwp package that is another build's or is damaged is named, and never crashes" {
	packaged "${CLANG[*]} -O1 -fno-inline" 5 llvm-dwp-19
	mv split.dwp other.dwp
	packaged "${CLANG[*]}" 5 llvm-dwp-19
	mv split.dwp good.dwp
	cp other.dwp split.dwp
	run -0 --separate-stderr functions split
	contains "$stderr" "incomplete or another build's"
	echo text >split.dwp
	run -0 --separate-stderr functions split
	contains "$stderr" "split.dwp has no valid index"

	python3 - <<-'END'
		import os, random
		random.seed(1)
		for number in range(60):
		    data = bytearray(open("good.dwp", "rb").read())
		    index = data.rindex(b"\5\0\0\0", 0, int.from_bytes(data[40:48], "little"))
		    for _ in range(random.randint(1, 8)):
		        at = random.choice([random.randrange(len(data)), index + random.randrange(160)])
		        data[at] = random.choice([0, 255, random.randrange(256)])
		    open(f"split{number}.dwp", "wb").write(data)
		    os.link("split", f"split{number}")
	END
	stream=$(one_range split)
	for number in {0..59}; do
		echo "${stream/\/split\"//split$number\"}"
	done >streams
	timeout 60 va-resolve -q --all-lines <streams >described
	[[ $(grep -c '"type":"debug"' described) == 60 ]]
}

@test "a .dwo file that is missing or a FIFO is named, and leaves lines without functions" {
	"${GCC[@]}" -O2 -g -gsplit-dwarf -c "$SOURCES/work.c"
	"${GCC[@]}" -o app work.o
	rm work.dwo
	for _ in missing fifo; do
		run -0 --separate-stderr functions app
		contains "$stderr" "cannot read the split DWARF in work.dwo"
		jq -es 'all(.name == null) and any(.symbol == "main" and (.rows | length) > 0)' <<<"$output"
		[[ -e work.dwo ]] || mkfifo work.dwo
	done
}

@test "a kernel module's DWARF is relocated, section by section" {
	"${GCC[@]}" -O2 -g -ffunction-sections -fno-pie -c -o app.ko "$SOURCES/work.c"
	"${GCC[@]}" -no-pie -o app app.ko
	for binary in app app.ko; do
		one_range $binary | sed 's/\.ko"/&,"kind":"module"/' | va-resolve --all-lines |
			jq -c 'select(.type == "function") | del(.start, .entry)' | sort >$binary.lines
	done
	grep -q '"name":"work"' app.lines
	diff app.lines app.ko.lines
	start=$(one_range app.ko | jq -r '.start // empty')
	functions app.ko | jq -es --arg start "$start" 'any(.name == "main" and .start == $start)'
}

@test "--lines decodes only the units that ran of a large program, once in each stream" {
	printf '.section .debug_line\n.zero 262144\n' >large.s
	"${GCC[@]}" -g -o app "$SOURCES"/{covered,unused}.c large.s
	one_range app | sed '/range/p' >stream
	once="2 classify never add finish main"
	[[ $(cat stream stream | va-resolve --lines | jq -r '.name // .units // empty' | xargs) == \
		"$once $once" ]]
	functions app | jq -es 'any(.name == "unused" and .unit == 1)'
}

@test "a lambda from GCC is declared where it begins, inlined or not" {
	for level in -O0 -O2; do
		CROSS_CC=aarch64-linux-gnu-g++ cross_compile app $level -g "$SOURCES"/{shapes,measure}.cc
		[[ $(functions root/bin/app | jq '., .inlined[]? | select(.name == "operator()").line') == \
			"$(line_of shapes.cc '[&]')" ]]
	done
}

@test "a sample in inlined code gets its inline frames" {
	"${GCC[@]}" -O2 -g -no-pie -o app "$SOURCES/work.c"
	read -r offset < <(functions app | jq -r --argjson line "$(line_of work.c 'sink = x;')" \
		'select(.name == "work") | "\(.start)+\(.rows[] | select(.[4] == $line and .[1] > 0)[0])"')
	va-resolve --lines >resolved <<-END
		{"type":"begin","version":1}
		{"type":"mmap","pid":1,"addr":"0x0","size":65536,"offset":"0x0","path":"$PWD/app"}
		{"type":"sample","pid":1,"tid":1,"stack":["$(printf %#x $((offset)))"],"count":1}
		{"type":"end"}
	END
	[[ $(jq -r '.frames[]? | (.inlined[], .) | .symbol' resolved | xargs) == "leaf middle work" ]]
	[[ $(jq '.frames[]?.line' resolved) == "$(line_of work.c 'middle(i)')" ]]
}

@test "the debug record says why a binary has no lines" {
	"${GCC[@]}" -g -mbig-endian -nostdlib -Wl,-e,main -o big "$SOURCES/hoisted.c"
	"${GCC[@]}" -g -o app "$SOURCES/hoisted.c"
	stream=$(one_range app)
	problem() { va-resolve -q --lines <<<"${stream/\/app\"//$1\"}" | jq -r '.problem // empty'; }
	contains "$(problem absent)" --symfs
	aarch64-linux-gnu-objcopy --strip-debug app stripped
	contains "$(problem stripped)" "build it with -g"
	[[ -n $(problem big) && -z $(problem app) ]]
}

@test "damaged debug sections never crash or hang, and what is written can be read" {
	"${CLANG[@]}" "${PROFILING[@]}" -fuse-ld=lld -o app "$SOURCES/work.c"
	readelf -SW app | sed -n 's/.* \.debug_[a-z_]* *PROGBITS *[0-9]* \([^ ]* [^ ]*\).*/\1/p' >sections
	python3 - <<-'END'
		import random
		random.seed(1)
		sections = [[int(word, 16) for word in line.split()] for line in open("sections")]
		for number in range(60):
		    data = bytearray(open("app", "rb").read())
		    start, size = sections[number % len(sections)]
		    for _ in range(random.randint(1, 8)):
		        data[start + random.randrange(size)] = random.choice([0, 255, random.randrange(256)])
		    open(f"app{number}", "wb").write(data)
	END
	stream=$(one_range app)
	for number in {0..59}; do
		echo "${stream/\/app\"//app$number\"}"
	done >streams
	timeout 60 va-resolve -q --all-lines <streams >described
	[[ $(grep -c '"type":"debug"' described) == 60 ]]
	fdo-aggregate -q --format lcov described | grep -q '^DA:'
}
