#!/usr/bin/env bats
# etm-decode writes the same bytes on any number of threads. `make check-threads` runs this file
# under ThreadSanitizer.

load ../helpers/common
load ../helpers/truth

# Several processes in hundreds of chunks: `framed` through a shared sink, `raw` with perf's clock.
setup_file() {
	need_recorder
	cd "$BATS_FILE_TMPDIR" || return
	cross_compile tasks -O2 -D_GNU_SOURCE "$PROGRAMS/tasks.c"
	cp "$ROOT/tests/demo/root/bin/demo" root/bin
	local commands=(/bin/demo '/bin/tasks threads' '/bin/tasks fork')
	record_program framed --shared-sink --return-stack --slice 4000 --slices-per-aux 2 "${commands[@]}"
	record_program raw --ete --perf-time --slice 2000 --slices-per-aux 3 "${commands[@]}"
	"$ROOT/tests/tools/enlarge.py" repeat framed big-framed 30
	"$ROOT/tests/tools/enlarge.py" repeat raw big-raw 4
	for name in {,big-}{framed,raw}; do
		perf-split "$name.data" | etm-frames >"$name.ndjson"
	done
}

setup() {
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$BATS_FILE_TMPDIR"/* .
}

# same_on_any_threads STREAM OPTION...: leaves the output in 1.out.
same_on_any_threads() {
	local stream=$1 threads
	shift
	for threads in 1 2 8; do
		etm-decode --symfs root --threads $threads "$@" <"$stream" >$threads.out 2>$threads.err
		cmp 1.out $threads.out
		cmp 1.err $threads.err
	done
}

is_exact() {
	fdo-aggregate --quiet 1.out | matches_truth "$1"
}

@test "counts from a shared sink" {
	same_on_any_threads big-framed.ndjson --strict
	is_exact big-framed
}

@test "counts for each thread from raw buffers" {
	same_on_any_threads big-raw.ndjson --strict --per-thread
	is_exact big-raw
}

@test "one long chunk is cut into parts, and counts as it does whole" {
	record_program one --ete --perf-time --dense-timestamps --return-stack --slice 20000 \
		/bin/demo '/bin/tasks threads'
	"$ROOT/tests/tools/enlarge.py" buffer one long $((3000000 / $(stat -c %s one.data) + 1))
	perf-split long.data | etm-frames >long.ndjson
	same_on_any_threads long.ndjson --strict
	is_exact long
	# Without its C library much is lost, and in the same gaps. A window of time keeps it whole.
	rm root
	mkdir root
	cp -r "$BATS_FILE_TMPDIR/root/bin" root
	same_on_any_threads long.ndjson
	grep -q '"reason":"no_image"' 1.out
	etm-decode --symfs root --time 0, <long.ndjson | cmp - 1.out
}

@test "maps and tasks between all chunks" {
	local total
	total=$("$ROOT/tests/tools/enlarge.py" processes many 300 10)
	ln -sfn many root
	perf-split many/perf.data | etm-frames >many.ndjson
	same_on_any_threads many.ndjson --strict
	run -0 jq -s 'map(select(.type == "range") | .insns * .count) | add' 1.out
	[[ $output == "$total" ]]
}

@test "counts from OpenCSD" {
	same_on_any_threads raw.ndjson --strict --engine opencsd
	is_exact raw
}

@test "stacks" {
	same_on_any_threads framed.ndjson --strict --stacks
	grep -q '"type":"stack"' 1.out
	same_on_any_threads big-raw.ndjson --stacks
}

@test "stacks of one thread, whose code other threads ran first" {
	same_on_any_threads framed.ndjson --strict --stacks --tid 31001
	etm-decode --symfs root --tid 31001 <framed.ndjson >ranges
	[[ $(jq -s 'map(select(.type == "stack").count) | add' 1.out) == \
		"$(jq -s 'map(select(.type == "range") | .count * .insns) | add | numbers' ranges)" ]]
}

@test "stacks by time, with their ranges" {
	same_on_any_threads raw.ndjson --strict --stack-ranges --weight time
	grep -q '"nanoseconds"' 1.out
}

@test "calls in a window" {
	same_on_any_threads raw.ndjson --strict --emit calls --time 1003000000,1009000000
	grep -q '"interpolated"' 1.out
}

@test "elements in order" {
	same_on_any_threads framed.ndjson --strict --emit elements --tid 11001
	grep -q '"kind":"range"' 1.out
}

@test "gaps and their summary, when a binary is missing" {
	rm root
	mkdir root
	cp -r "$BATS_FILE_TMPDIR/root/bin" root
	same_on_any_threads big-raw.ndjson
	grep -q '"reason":"no_image".*libc.so.6' 1.out
	grep -q libc.so.6 1.err
}
