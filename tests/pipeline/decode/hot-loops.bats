#!/usr/bin/env bats
# The hot loops change no answer. OpenCSD's engine has none, so it is the reference.

load ../helpers/common
load ../helpers/truth

# Two processes, of which one replaces its code inside a chunk.
setup_file() {
	need_recorder
	cd "$BATS_FILE_TMPDIR" || return
	cross_compile tasks -O2 -D_GNU_SOURCE "$PROGRAMS/tasks.c"
	cp "$ROOT/tests/demo/root/bin/demo" root/bin
	local options=(--perf-time --slice 20000 --interrupt-period 300 /bin/demo '/bin/tasks exec /bin/demo')
	record_program sparse "${options[@]}"
	record_program dense --dense-timestamps "${options[@]}"
	record_program sparse-stacked --return-stack "${options[@]}"
	record_program stacked --dense-timestamps --return-stack "${options[@]}"
	for name in sparse dense stacked sparse-stacked; do
		perf-split $name.data | etm-frames >$name.ndjson
	done
}

setup() {
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$BATS_FILE_TMPDIR"/* .
}

# same_without_loops NAME OPTION...: leaves the output in plain.out.
same_without_loops() {
	local stream=$1.ndjson setting
	shift
	etm-decode --quiet --symfs root --engine opencsd "$@" <"$stream" >plain.out
	grep -q '"type":"range"' plain.out
	for setting in ETM_RUN_TABLE=on ETM_RUN_TABLE=off ETM_SIMD=scalar; do
		env $setting etm-decode --quiet --symfs root "$@" <"$stream" | cmp - plain.out
	done
}

@test "counts are true, with and without the run table" {
	for name in sparse dense stacked sparse-stacked; do
		same_without_loops $name --strict
		fdo-aggregate --quiet plain.out | matches_truth $name
	done
}

@test "more runs than the table holds, deep calls, and equal bytes for other addresses" {
	rm root
	cross_compile unpredictable -O2 "$PROGRAMS/unpredictable.c"
	record_program plain-returns /bin/unpredictable
	record_program kept-returns --return-stack /bin/unpredictable
	for name in plain-returns kept-returns; do
		perf-split $name.data | etm-frames >$name.ndjson
		same_without_loops $name --strict --threads 1
		fdo-aggregate --quiet plain.out | matches_truth $name
	done
}

@test "one process, and simpleperf's conventions" {
	for name in sparse dense stacked sparse-stacked; do
		same_without_loops $name --pid 1001
		same_without_loops $name --compat simpleperf
	done
}

@test "a window of time inside a chunk" {
	local window
	window=$(etm-decode --quiet --symfs root --emit elements <dense.ndjson |
		grep -F '"kind":"timestamp"' | LC_ALL=C sed -n 's/.*"kind":"timestamp".*"time":"\([0-9]*\)\([0-9]\{9\}\)".*/0\1.\2/p' |
		awk '{ time[NR] = $0 } END { print time[int(NR / 3)] "," time[int(NR * 2 / 3)] }')
	same_without_loops dense --time "$window"
}

@test "a missing library" {
	rm root
	mkdir root
	cp -r "$BATS_FILE_TMPDIR/root/bin" root
	same_without_loops dense
	grep -q '"reason":"no_image"' plain.out
}

@test "threads so many that their counts are packed" {
	need aarch64-linux-gnu-gcc
	mkdir crowd
	LOOPS=500 "$ROOT/tests/tools/crowds.py" threads crowd 1300
	perf-split crowd/perf.data | etm-frames >crowd.ndjson
	etm-decode --quiet --symfs crowd --per-thread --threads 1 <crowd.ndjson |
		grep -F '"insns":2,"count":2,"not_taken":1,' | cut -d : -f 10 | LC_ALL=C sort | uniq -c |
		awk '{ all += $1; whole += $1 == 500 } END { print all, whole }' >sums
	[[ $(<sums) == "650000 1300" ]]
}
