#!/usr/bin/env bats
# Real tools take the formats that are made of addresses or symbols, and find in them the counts
# that hot.c spells out. They accept wrong addresses in silence, and only a PIE from GNU ld has the
# same address in every convention, so each is tried on every kind of binary.
load ../helpers/common
load ../helpers/truth

BINARIES=(bin/bfd-pie bin/bfd-fixed bin/lld-pie bin/lld-fixed lib/libhot.so)
PERF2BOLT=/usr/lib/llvm-19/bin/perf2bolt # perf2bolt-19 acts as llvm-bolt

cross_clang() {
	clang-19 --target=aarch64-linux-gnu "$@"
}

setup_file() {
	need_recorder
	need clang-19 ld.lld-19
	cd "$BATS_FILE_TMPDIR" || return
	install_libraries
	mkdir root/bin
	local compile=(cross_clang -c -O2 -fPIC -ffunction-sections -gdwarf-4 "$PROGRAMS/hot.c")
	local linker
	"${compile[@]}" -fdebug-info-for-profiling -o hot.o
	"${compile[@]}" -fdebug-info-for-profiling -DLIBRARY -o library.o
	"${compile[@]}" -fpseudo-probe-for-profiling -o probes.o
	for linker in bfd lld; do
		cross_clang -fuse-ld=$linker -Wl,-q -pie hot.o -o root/bin/$linker-pie
		cross_clang -fuse-ld=$linker -Wl,-q -no-pie hot.o -o root/bin/$linker-fixed
	done
	cross_clang -fuse-ld=lld probes.o -o root/bin/probes
	cross_clang -fuse-ld=lld -Wl,-q -shared library.o -o root/lib/libhot.so
	echo 'unsigned drive(unsigned); int main(void) { return !drive(1000); }' |
		cross_clang -fuse-ld=lld -xc - -Lroot/lib -lhot -o root/bin/host
	record_program all /bin/{bfd,lld}-{pie,fixed} /bin/probes /bin/host
	perf-split all.data | etm-frames | etm-decode --quiet --symfs root | va-resolve >all.counts
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# profile BINARY FORMAT: leaves it in ./profile.
profile() {
	fdo-aggregate --binary "^/$1\$" --format "$2" -o profile all.counts
}

# has_true_counts FILE: for LLVM's text profile, whose line numbers count from the function's.
has_true_counts() {
	local text
	text=$(sed -E 's/^([a-z]+):[0-9]+:/\1 entered /' "$1")$'\n'
	contains "$text" $'often entered 950\n 2: 950\n'
	contains "$text" $'rare entered 50\n 2: 50\n'
	contains "$text" $'\n 3: 1000\n 4: 50 rare:50\n'
	contains "$text" $' often:950\n'
}

@test "create_llvm_prof finds the counts in autofdo-0.19" {
	need create_llvm_prof
	for binary in "${BINARIES[@]}"; do
		profile "$binary" autofdo-0.19
		create_llvm_prof --profiler=text --profile=profile --binary="root/$binary" \
			--format=text --out=text
		has_true_counts text
	done
}

@test "it finds them in autofdo where offsets are its addresses, and not elsewhere" {
	need create_llvm_prof
	for binary in bin/bfd-pie bin/lld-pie; do
		profile $binary autofdo
		create_llvm_prof --profiler=text --profile=profile --binary=root/$binary \
			--format=text --out="${binary#bin/}.text"
	done
	has_true_counts bfd-pie.text
	run -1 grep often lld-pie.text
}

@test "llvm-profgen finds the counts in profgen, and the call from another binary" {
	need llvm-profgen-19
	for binary in "${BINARIES[@]}"; do
		profile "$binary" profgen
		llvm-profgen-19 --unsymbolized-profile=profile --use-offset=0 \
			--binary="root/$binary" --format=text --output=text
		has_true_counts text
		grep -Ex 'drive:[0-9]+:1' text
	done
}

@test "llvm-profgen makes a profile of pseudo-probes, and clang applies it" {
	need llvm-profgen-19
	profile bin/probes profgen
	llvm-profgen-19 --unsymbolized-profile=profile --use-offset=0 --binary=root/bin/probes \
		--format=text --output=text
	grep CFGChecksum text
	run -0 cross_clang -O2 -g -fpseudo-probe-for-profiling -fprofile-sample-use=text \
		-Rpass-analysis=sample-profile -c "$PROGRAMS/hot.c" -o /dev/null
	for count in 1000 950 50; do
		contains "$output" "Applied $count samples from profile (ProbeId="
	done
}

@test "perf2bolt finds the calls in bolt, and both ways out of each branch" {
	need $PERF2BOLT
	for binary in "${BINARIES[@]}"; do
		profile "$binary" bolt
		$PERF2BOLT "root/$binary" --pa -p profile -o fdata
		grep -Ex '1 drive \w+ 1 often/1 0 0 950' fdata
		grep -Ex '1 drive \w+ 1 rare/1 0 0 50' fdata
		run -0 awk '$2 == "drive" && $5 == "drive" { ways[$3] = ways[$3] " " $8 }
			END { for (from in ways) print ways[from] }' fdata
		grep -Ex ' (50 950|950 50)' <<<"$output"
		grep -Ex ' (1 999|999 1)' <<<"$output"
	done
}

@test "llvm-bolt sees each block left as often as it was entered, also after a call" {
	need llvm-bolt-19 $PERF2BOLT
	profile bin/lld-pie bolt
	$PERF2BOLT root/bin/lld-pie --pa -p profile -o fdata
	llvm-bolt-19 root/bin/lld-pie -o /dev/null -data fdata -print-cfg -print-only=drive >graph
	grep -A1 -P '\tbl\t' graph | grep Successors
	run -0 awk '/Exec Count :/ { entered = $NF }
		/Successors:/ { left = 0; for (i = 1; i < NF; i++) if ($i == "count:") left += $(i + 1)
			print (left == entered ? "equal" : entered " in, " left " out") }' graph
	[ "$(sort -u <<<"$output")" = equal ]
}

@test "llvm-bolt lays a program out by it, which then takes fewer branches" {
	need llvm-bolt-19 $PERF2BOLT
	profile bin/lld-fixed bolt
	$PERF2BOLT root/bin/lld-fixed --pa -p profile -o fdata
	llvm-bolt-19 root/bin/lld-fixed -o root/bin/bolted -data fdata -reorder-blocks=ext-tsp
	record_program both /bin/lld-fixed /bin/bolted
	run -0 awk -F: '/->/ { taken += $2 } /^\/\// { print $0, taken; taken = 0 }' both.truth
	before=$(sed -n 's|^// /bin/lld-fixed ||p' <<<"$output")
	after=$(sed -n 's|^// /bin/bolted ||p' <<<"$output")
	((after > 2000 && after < before - 800)) || fail "from $before to $after"
}

# linked_order OPTION...: our functions in the order in which lld puts them.
linked_order() {
	cross_clang -fuse-ld=lld -Wl,--fatal-warnings hot.o -o ordered "$@"
	aarch64-linux-gnu-nm -n ordered | grep -Ewo 'drive|often|rare|main' | xargs
}

@test "lld orders functions by symbol-order, with no warning" {
	[ "$(linked_order)" = "drive rare often main" ]
	for binary in bin/{lld,bfd}-pie; do
		profile "$binary" symbol-order
		[ "$(head -3 profile | xargs)" = "drive often rare" ]
		[ "$(linked_order -Wl,--symbol-ordering-file=profile)" = "drive often rare main" ]
	done
}

@test "lld orders functions by call-graph, which has the true calls" {
	for binary in "${BINARIES[@]}"; do
		profile "$binary" call-graph
		[ "$(head -2 profile)" = $'drive often 950\ndrive rare 50' ]
	done
	profile bin/lld-pie call-graph
	grep -x 'main drive 1' profile
	run -0 linked_order -Wl,--call-graph-ordering-file=profile
	contains "$output" "drive often"
}

@test "a partial profile gives each of these formats the same bytes, resolved before or after" {
	perf-split all.data | etm-frames | etm-decode --quiet --symfs root |
		fdo-aggregate --format ndjson | va-resolve >late
	fdo-aggregate --format ndjson --binary libhot all.counts >early
	for format in autofdo autofdo-0.19 profgen bolt symbol-order call-graph top; do
		profile lib/libhot.so $format
		fdo-aggregate --format $format --binary libhot late | cmp - profile
		fdo-aggregate --format $format early | cmp - profile
	done
}
