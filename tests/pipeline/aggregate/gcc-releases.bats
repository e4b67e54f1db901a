# --format gcc through GCC 12, 15 and 16. The expected counts follow from the source of copies.c.

load ../helpers/common
load ../helpers/truth
load ../helpers/source

setup() {
	need_recorder
	need jq
	cd "$BATS_TEST_TMPDIR" || return
}

conda_gcc() {
	CC=$(conda-compiler --check "$1")gcc || skip "$1 is not installed; 'make check-all' installs it"
}

# trace_with COMPILER: builds and runs copies.c.
trace_with() {
	"$1" -O2 -g -c "$SOURCES/copies.c"
	with_gcc copies copies.o
	count copies
}

# read_back COMPILER [OPTION OF fdo-aggregate...]: leaves the blocks, as GCC annotated them, in dump.
read_back() {
	profile copies gcc -q -o copies.afdo "${@:2}"
	"$1" -O2 -g -fauto-profile=copies.afdo -fdump-ipa-afdo-blocks-details=dump -S "$SOURCES/copies.c"
}

# counts_of STATEMENT: the counts of the blocks that hold it, as a sorted set.
counts_of() {
	awk -v wanted="$1" '/;;   basic block/ { sub(/.*count /, ""); count = $1; sub(/[^0-9].*/, "", count) }
		/^}/ { count = "" } count != "" && index($0, wanted) { print count }' dump | sort -nu | xargs
}

has_true_counts() {
	aarch64-linux-gnu-nm root/bin/copies >symbols
	grep -q split.part symbols
	run -1 grep called_once symbols
	[[ $(counts_of 'if (mark.') == 3000 ]]
	[[ $(counts_of 'mark ={v} 250;') == 250 ]]
	[[ $(counts_of 'mark ={v} 200;') == "200 1000" ]]
}

file_version() {
	od -An -j4 -N4 -tu4 "$1" | xargs
}

@test "GCC 12 gets the true counts of copied tests, inlined functions and split functions" {
	trace_with "${GCC[0]}"
	[[ $(va-resolve --lines <copies.counts | jq -s '[.[].gcc_version // empty] | unique[]') == 12 ]]
	read_back "${GCC[0]}"
	has_true_counts
	# One count must do for the parts of a line, and that must not make a hot loop cold.
	(($(counts_of 'if (limit.1') >= 1000))
}

@test "GCC 15 gets the same, and the arms of one line apart, without an option" {
	conda_gcc gcc15
	trace_with "$CC"
	read_back "$CC"
	has_true_counts
	[[ $(counts_of ' seldom ();') == 10 ]]
	contains " $(counts_of ' often ();') " " 990 "
	read_back "$CC" --gcc-version 12
	[[ $(counts_of ' seldom ();') != 10 ]]
}

# It is for x86-64, so it reads the profile of a build by GCC 15. It scales the counts up.
@test "GCC 16 reads file version 3" {
	conda_gcc gcc15
	trace_with "$CC"
	conda_gcc gcc16
	read_back "$CC" --gcc-version "$("$CC" -dumpfullversion)"
	scale=$(sed -n 's/.*with count 1, scaled to //p' dump | head -1)
	[[ $(counts_of 'mark ={v} 250;') == $((250 * scale)) ]]
	[[ $(counts_of 'mark ={v} 200;') == "$((200 * scale)) $((1000 * scale))" ]]
	grep -q '\.text\.hot' copies.s
	run -1 read_back "$CC"
	contains "$output" "version 2 does not match 3"
}

# GCC 16 gives the copies of a loop's test 66561, which is block 1 four times over, and 98305.
@test "from GCC 16 on, a discriminator holds a factor and a copy number" {
	cat >lines <<-'END'
		{"type":"begin","version":1}
		{"type":"image","id":0,"path":"/bin/app"}
		{"type":"debug","image":0,"units":1,"instruction_size":4}
		{"type":"function","image":0,"name":"f","line":1,"entry":"0x0","start":"0x0","size":8,"gcc":true,"gcc_version":16,"rows":[[0,4,0,0,2,66561,1],[4,4,0,0,3,98305,1]]}
		{"type":"range","image":0,"start":"0x0","last":"0x4","insns":2,"count":25}
		{"type":"end"}
	END
	[[ $(fdo-aggregate -q --format llvm lines | xargs) == "f:200:25 1.1: 100 2.1: 25" ]]
}

@test "the release comes from the code that ran most, and --gcc-version overrides it" {
	trace_with "${GCC[0]}"
	va-resolve --lines <copies.counts >lines
	for row in 'main 2' 'often|main|split 3'; do
		jq -c --arg newer "^(${row% *})\$" \
			'if .type == "function" and (.name // "" | test($newer)) then .gcc_version = 16 else . end' lines |
			fdo-aggregate -q --binary copies --format gcc -o mixed.afdo
		[[ $(file_version mixed.afdo) == "${row#* }" ]]
	done
	profile copies gcc -q --gcc-version 16.1.0 -o new.afdo
	[[ $(file_version new.afdo) == 3 ]]

	jq -c 'del(.gcc_version)' lines >unknown
	run -0 fdo-aggregate --binary copies --format gcc -o old.afdo unknown
	contains "$output" "the profile is for GCC 12"
	for wrong in 11 gcc-15 '' 15x; do
		run -2 fdo-aggregate --format gcc --gcc-version "$wrong" -o wrong.afdo lines
		contains "$output" "a release of GCC from 12 on"
	done
}
