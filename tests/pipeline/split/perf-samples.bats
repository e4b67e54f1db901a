#!/usr/bin/env bats
# Sampled call stacks, against the reports of simpleperf and of Linux perf.

load ../helpers/common

SAMPLES=$CORPUS/simpleperf/samples

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# folded RECORDING OPTION...
folded() {
	perf-split "$1" | etm-frames | etm-decode | va-resolve -q |
		fdo-aggregate --format folded "${@:2}"
}

# Sums and sorts folded lines.
summed() {
	awk '{ weight = $NF; sub(/ [0-9]+$/, ""); sum[$0] += weight }
		END { for (stack in sum) printf "%s %.0f\n", stack, sum[stack] }' | sort
}

# Folds the samples that `perf script` prints: a heading of "COMM<tab>... PERIOD EVENT", then a
# line of "ADDRESS NAME (PATH)" for each frame, leaf first.
fold_script() {
	awk 'BEGIN { RS = ""; FS = "\n" } {
		stack = $1; sub(/\t.*/, "", stack)
		for (i = NF; i > 1; i--) {
			sub(/^[ \t]*[0-9a-f]+ /, "", $i); sub(/ \([^(]*\)$/, "", $i)
			stack = stack ";" $i
		}
		words = split($1, heading, " ")
		print stack, heading[words - 1]
	}' | summed
}

# simpleperf's stackcollapse.py leaves out the sampled frame itself.
without_leaves() {
	sed -E 's/;[^;]* ([0-9]+)$/ \1/' | summed
}

# The demanglers of GCC and LLVM differ in spaces, brackets and the spelling of clones.
unpunctuated() {
	sed -E 's/ ([0-9]+)$/\t\1/; s/\[clone //g; s/[][ ()]//g; s/\t/ /' | summed
}

@test "simpleperf's folded stacks, with JIT frames marked" {
	need_corpus
	folded "$SAMPLES/perf_with_jit_symbol.data" --thread-names --hide-art --mark jit \
		--unnamed unknown | without_leaves >ours
	sort "$SAMPLES/expected/perf_with_jit_symbol.foldedstack" | diff - ours
}

@test "simpleperf's folded stacks, with addresses for nameless frames" {
	need_corpus
	folded "$SAMPLES/perf_with_jit_symbol.data" --thread-names --hide-art | without_leaves >ours
	sort "$SAMPLES/expected/perf_with_jit_symbol.foldedstack_addrs" | diff - ours
}

@test "simpleperf's report of an app, named with no binary at hand" {
	need_corpus
	folded "$SAMPLES/perf_display_bitmaps.data" --thread-names --hide-art | unpunctuated >ours
	gzip -dc "$SAMPLES/expected/perf_display_bitmaps.perf-script.gz" | fold_script |
		unpunctuated | diff - ours
}

@test "each sample of Linux perf's public files has the thread and binary that perf gives it" {
	local file
	need_corpus
	need perf jq
	for file in "$CORPUS"/linux-perf/quipper/*{armv7,remmap,lost_samples,ctx_switch,no_attr_ids}*; do
		# perf gives up on a sample in user mode whose address has slid into the kernel.
		perf script -i "$file" -F tid,ip,dso 2>/dev/null | tr -d '()' |
			sed -E '/ f{8}/s/\[unknown\]/[kernel.kallsyms]/' |
			awk '{ print $1, "0x" $2, $3 }' | sort >theirs
		[[ -s theirs ]]
		perf-split "$file" | va-resolve -q | jq -r 'select(.type == "sample") |
			"\(.tid) \(.stack[0]) \(.frames[0].path // "[unknown]")"' | sort | diff theirs -
	done
}

# record OPTION...: tests/programs/spin.c on this machine.
record() {
	need perf
	export HOME=$BATS_TEST_TMPDIR # perf keeps a cache there
	cc -O0 -fno-omit-frame-pointer -o spin "$ROOT/tests/programs/spin.c"
	perf record -q -B --no-bpf-event -e cpu-clock:u -o probe true || skip "perf cannot record here"
	perf record -q --no-bpf-event -e cpu-clock:u -g "$@" ./spin
}

# The program's own part of each stack: aliases in the C library go by several names.
from_main() {
	sed -n 's/.*;main;/main;/p' | summed
}

agrees_with_perf() {
	folded "$1" | from_main >ours
	perf script -i "$1" -F comm,period,event,ip,sym,dso | fold_script | from_main | diff - ours
	contains "$(<ours)" "main;far;spin "
}

@test "perf record -g" {
	record -o perf.data
	agrees_with_perf perf.data
}

@test "perf record -g -z" {
	record -z -o perf.data
	contains "$(perf-split --info perf.data)" COMPRESSED
	agrees_with_perf perf.data
}

@test "perf record -g in pipe mode" {
	record -o - >perf.data
	contains "$(perf-split --info perf.data)" "layout: pipe"
	agrees_with_perf perf.data
}

@test "perf record -g --threads" {
	record --threads -o perf.data
	agrees_with_perf perf.data
}
