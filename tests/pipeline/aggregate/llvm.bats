# --format llvm and llvm-cs, against llvm-profgen and through clang.

load ../helpers/common
load ../helpers/truth
load ../helpers/source

setup_file() {
	need_compilers
	cd "$BATS_FILE_TMPDIR" || return
	with_clang work "${PROFILING[@]}" "$SOURCES/work.c"
	with_clang calls "${PROFILING[@]}" "$SOURCES/calls.c"
	count work
	count calls
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# equals_profgen RECORDING [BINARY]
equals_profgen() {
	local binary=root/bin/${2:-$1}
	[[ $1 == "${2:-$1}" ]] || cp "$1.counts" "$2.counts"
	profile "${2:-$1}" llvm --line-count max >ours
	profile "${2:-$1}" profgen >unsymbolized
	llvm-profgen-19 --unsymbolized-profile=unsymbolized --use-offset=0 --binary="$binary" \
		--format=text --output=theirs 2>/dev/null
	(($(wc -l <theirs) > 10))
	sed -E "${UNKNOWN_TO_PROFGEN:-}" ours | diff - theirs
}

# remarks PROFILE SOURCE [OPTION...]
remarks() {
	"${CLANG[@]}" "${PROFILING[@]}" -fprofile-sample-use="$1" -Rpass='sample-profile|pgo-icall-prom' \
		-Rpass-analysis=sample-profile -fno-caret-diagnostics -c -o /dev/null "$SOURCES/$2" "${@:3}" 2>&1
}

@test "C equals llvm-profgen with lld and GNU ld, PIE and not" {
	equals_profgen work
	for link in lld,-no-pie bfd,-pie bfd,-no-pie; do
		name=work${link#*,}-${link%,*}
		with_clang "$name" "${PROFILING[@]}" -fuse-ld="${link%,*}" "${link#*,}" "$SOURCES/work.c"
		count "$name"
		equals_profgen "$name"
	done
}

@test "a shared library equals llvm-profgen but for calls through the PLT, and counts the call from the program" {
	with_clang libwork.so "${PROFILING[@]}" -shared -fPIC -Dmain=run -Wl,-soname,libwork.so "$SOURCES/work.c"
	echo 'int run(int, char **); int main(int c, char **v) { return run(c, v); }' >user.c
	with_clang user user.c root/bin/libwork.so "-Wl,-rpath,\$ORIGIN"
	count user
	UNKNOWN_TO_PROFGEN='s/ (pick:1000|hot:250|work:1|sum:1)$//' equals_profgen user libwork.so
	[[ $(grep -cE '[0-9] (pick:1000|hot:250|work:1|sum:1)$' ours) == 4 ]]
	grep -E '^run:[0-9]+:1$' ours
}

@test "C++ equals llvm-profgen" {
	CROSS_CC="${CLANG[*]} --driver-mode=g++ -fuse-ld=lld" cross_compile shapes "${PROFILING[@]}" \
		-funique-internal-linkage-names "$SOURCES"/{shapes,measure}.cc
	count shapes
	equals_profgen shapes
	grep -F '_ZNK8geometry6Square4areaEv:450 _ZNK8geometry4Line4areaEv:50' ours
	grep -F .__uniq. ours
}

@test "local C++ functions from GCC go by their mangled names" {
	cross_compile gnu -O2 -g "$SOURCES"/{shapes,measure}.cc
	count gnu
	profile gnu llvm | grep -E '^_Z6repeatIZ4mainEUliE_EviT_:[0-9]+:1$'
}

@test "flow-sensitive discriminators equal llvm-profgen's, and come with advice" {
	with_clang flow "${PROFILING[@]}" -mllvm -enable-fs-discriminator "$SOURCES/work.c"
	count flow
	equals_profgen flow
	grep -E '^ +[0-9]+\.[0-9]{4,}: ' ours
	run -0 --separate-stderr profile flow llvm
	contains "$stderr" "-mllvm -profile-isfs"
}

@test "a second round, with functions that the first profile split, equals llvm-profgen" {
	profile work llvm -o first.prof
	with_clang split "${PROFILING[@]}" -w -fprofile-sample-use=first.prof -fprofile-sample-accurate \
		-fsplit-machine-functions -Wno-backend-plugin "$SOURCES/work.c"
	llvm-nm-19 root/bin/split | grep -F work.cold
	count split
	equals_profgen split
}

@test "calls reach a function whose patchable entry GCC left out of its DWARF" {
	with_gcc patchable -O2 -g -fpatchable-function-entry=2 "$SOURCES/work.c"
	count patchable
	profile patchable llvm >patchable.prof
	grep -F 'hot:950 rare:50' patchable.prof
	grep -E '^rare:[0-9]+:50$' patchable.prof
	[[ $(profile patchable lcov | grep "^DA:$(($(line_of work.c 'x * 3 + 1') + 1)),") == *,1200 ]]
}

@test "clang applies the counts, replays the inlining and promotes the hot target" {
	profile work llvm -o work.prof
	run -0 remarks work.prof work.c
	contains "$output" "Applied 1000 samples from profile"
	contains "$output" "Applied 0 samples from profile"
	contains "$output" "'middle' inlined into 'work' to match profiling context"
	contains "$output" "Promote indirect call to hot with count 950 out of 1000"
}

@test "heads count calls from other binaries and recursion, but not a loop to the entry" {
	profile calls llvm >calls.prof
	grep -E '^spin:[0-9]+:100$' calls.prof
	grep -E '^compare:[0-9]+:7$' calls.prof
	grep -E '^fibonacci:[0-9]+:1973$' calls.prof
	[[ $(grep -c ' spin:' calls.prof) == 1 ]]
}

@test "partial profiles with lines add up, in any order and any spelling" {
	va-resolve --lines <work.counts | fdo-aggregate --format ndjson >part
	va-resolve --lines <calls.counts | fdo-aggregate --format ndjson >other
	fdo-aggregate --format ndjson part other part >merged
	jq -cS . other part part | fdo-aggregate --format ndjson | cmp - merged
	[[ $(grep -c '"name":"work"' merged) == 1 ]]
	fdo-aggregate --format llvm --binary '/work$' merged | grep -F 'hot:1900 rare:100'
}

@test "the share of instructions that have source is reported" {
	run -0 --separate-stderr profile work llvm
	[[ $stderr =~ /bin/work:\ 99\.[0-9]%\ of\ instructions\ attributed\ to\ source ]]
}

@test "each thing that is missing is an error that names the flag to add" {
	for format in llvm gcc lcov; do
		run -1 fdo-aggregate --format $format --binary '/work$' work.counts
		contains "$output" "va-resolve --lines"
	done
	run -1 profile work llvm-cs
	contains "$output" "--stack-ranges"

	with_clang bare -O2 "$SOURCES/work.c"
	with_clang tables -O2 -gline-tables-only "$SOURCES/work.c"
	for format in llvm gcc lcov; do
		one_range root/bin/bare >bare.counts
		run -1 profile bare $format
		contains "$output" "no debug information"
		contains "$output" " -g"
	done
	one_range root/bin/tables >tables.counts
	run -1 profile tables llvm
	contains "$output" "no declaration lines"
	contains "$output" "-fdebug-info-for-profiling"
}

@test "a unit without declaration lines is remarked on when others have them" {
	"${CLANG[@]}" -gline-tables-only -c -o tables.o "$SOURCES/measure.cc"
	CROSS_CC="${CLANG[*]} --driver-mode=g++ -fuse-ld=lld" cross_compile mixed -g "$SOURCES/shapes.cc" tables.o
	count mixed
	run -0 --separate-stderr profile mixed llvm
	contains "$stderr" "code without declaration lines is left out"
	contains "$stderr" "-fdebug-info-for-profiling"
	run -0 --separate-stderr profile work llvm
	[[ $stderr != *declaration* ]]
}

@test "llvm-cs tells callers apart, folds recursion, and clang reads it" {
	cp calls.data contexts.data
	count contexts --stack-ranges
	va-resolve --lines <contexts.counts | fdo-aggregate --binary '/calls$' --format llvm-cs >calls.cs
	head_of() { sed -nE "s/^\[$1\]:[0-9]+://p" calls.cs | awk '{ sum += $1 } END { print sum }'; }
	at=':[0-9.]+ @ '
	[[ $(head_of "main${at}first${at}choose") == 300 ]]
	[[ $(head_of "main${at}second${at}choose") == 100 ]]
	[[ $(head_of "main${at}second${at}choose${at}spin") == 100 ]]
	[[ $(head_of "main${at}first${at}choose${at}spin") == "" ]]
	[[ $(head_of compare) == 7 ]]
	[[ $(head_of ".*fibonacci") == 1973 ]]
	(($(grep -c '^\[.*fibonacci\]' calls.cs) <= 5))
	contains "$(remarks calls.cs calls.c)" "Applied 300 samples from profile"
}

@test "llvm-cs has the same weight as llvm, and clang inlines by its contexts" {
	cp work.data contexts.data
	count contexts --stack-ranges
	va-resolve --lines <contexts.counts | fdo-aggregate --binary '/work$' --format llvm-cs >work.cs
	weight() { awk -F: '/^[^ ]/ { sum += $(NF - 1) } END { print sum }'; }
	[[ $(weight <work.cs) == $(profile work llvm | weight) ]]
	run -0 remarks work.cs work.c
	contains "$output" "'middle' inlined into 'work' to match profiling context"
	contains "$output" "Promote indirect call to hot with count 950 out of 1000"
}

@test "cold contexts merge into shorter ones, and every count stays" {
	cp calls.data contexts.data
	count contexts --stack-ranges
	va-resolve --lines <contexts.counts >contexts.lines
	contexts() { fdo-aggregate --binary '/calls$' --format llvm-cs --context-ppm "$@"; }
	# By function: its weight, its head, and the calls to each target.
	sums() {
		awk '/^\[/ { n = split($NF, parts, ":"); f = parts[n - 2]; gsub(/^\[|\]$/, "", f); sum[f] += parts[n - 1]; sum[f " head"] += parts[n] }
			/^ / { for (i = 3; i <= NF; i++) { split($i, parts, ":"); sum[f " " parts[1]] += parts[2] } }
			END { for (key in sum) print key, sum[key] }' "$1" | sort
	}
	contexts 0 contexts.lines >all
	contexts 80000 contexts.lines >hot
	contexts 1000000 contexts.lines >none
	sums all | grep -x 'fibonacci head 1973'
	diff <(sums all) <(sums hot)
	diff <(sums all) <(sums none)

	# Of about 2,500 calls, 300 come from first() and 100 from second().
	grep -E '^\[main:[0-9.]+ @ second:[0-9.]+ @ choose\]:[0-9]+:100$' all
	grep -E '@ first:[0-9.]+ @ choose\]:[0-9]+:300$' hot
	grep -E '^\[choose\]:[0-9]+:100$' hot
	grep -E '^\[choose\]:[0-9]+:400$' none
	fdo-aggregate --format ndjson contexts.lines | contexts 80000 | cmp - hot
}
