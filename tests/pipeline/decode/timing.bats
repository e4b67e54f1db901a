#!/usr/bin/env bats
# Cycles, time and windows, against the recorder's made-up costs; and trace of a wide machine.

load ../helpers/common
load ../helpers/truth

setup_file() {
	need_recorder
	cd "$BATS_FILE_TMPDIR" || return
	cross_compile tasks -O2 -static -D_GNU_SOURCE "$PROGRAMS/tasks.c" 2>/dev/null
	cross_compile calls -O2 -static "$PROGRAMS/calls.c"
	cp "$ROOT/tests/demo/root/bin/demo" root/bin
}

setup() {
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$BATS_FILE_TMPDIR/root" root
}

decode() {
	perf-split out.data | etm-frames | etm-decode --symfs root "$@"
}

# weighs PERCENT OPTION...: an empty PERCENT checks only the totals.
weighs() {
	decode --strict "${@:2}" | "$TRUTH/check-cycles" root out.cycles ${1:+"$1"}
}

need_true_stacks() {
	[[ $HOSTTYPE == x86_64 ]] || skip "the shadow stack needs an x86-64 host"
}

@test "at the least threshold each function's cycles and time are within 2%" {
	record_program out --ete --perf-time --cycles 4 --slice 20000 /bin/demo '/bin/calls tail recursion'
	weighs 2 --weight cycles
	weighs 2 --weight cycles --stacks
	weighs 2 --weight time --stack-ranges
}

@test "at any threshold the total of cycles is exact" {
	local threshold
	for threshold in 23 2000; do
		record_program out --shared-sink --return-stack --cycles $threshold --slice 3000 \
			--interrupt-period 300 '/bin/tasks threads' '/bin/calls longjmp nested'
		weighs "" --weight cycles --per-thread
		weighs "" --weight cycles --stacks
	done
}

@test "the ETE captures with counts have the sums that OpenCSD lists" {
	need_corpus
	local case
	for case in src_addr:12813 texit-poe2:52104 maxspec78_commopt0:7067; do
		perf-split -q "$CORPUS/opencsd/ete/${case%:*}" | etm-frames | etm-decode --weight cycles >out
		run -0 jq -sr '(.[] | select(.type == "weight")) as $sum |
			"\($sum.total) \($sum.outside + (map(.cycles // 0) | add)) \($sum.unknown_intervals)"' out
		[[ $output == "${case#*:} ${case#*:} 1" ]]
	done
}

@test "windows agree and add up, with sparse timestamps" {
	record_program out --ete --perf-time --slice 1000 --slices-per-aux 3 --interrupt-period 500 \
		--limit 6000 '/bin/tasks threads' '/bin/calls tail recursion'
	"$TRUTH/check-windows" root out.data 1
}

@test "windows agree and add up, with dense timestamps" {
	record_program out --dense-timestamps --perf-time --shared-sink --return-stack --slice 9000 \
		--slices-per-aux 2 '/bin/tasks fork'
	"$TRUTH/check-windows" root out.data 2
}

@test "windows agree and add up, with cycle counts" {
	record_program out --ete --perf-time --cycles 20 --slice 3000 --slices-per-aux 3 \
		--interrupt-period 500 --limit 12000 '/bin/tasks threads'
	"$TRUTH/check-windows" root out.data 3
}

@test "256 CPUs with more trace than fits in memory have the true stacks" {
	need_true_stacks
	record_program out --stacks --ete --cpus 256 --chunk-per-cpu --slice 8000 --repeat 250 \
		/bin/demo '/bin/tasks threads'
	perf-split out.data | etm-frames >trace
	etm-decode --symfs root --strict --stacks <trace | "$TRUTH/check-stacks" root out.stacks
	TMPDIR=$PWD/none run -1 etm-decode --symfs root --stacks <trace
	contains "$output" "$PWD/none"

	# A false promise that nothing earlier will come.
	sed '/"type":"trace"/s/"position"/"next_start_time":"9000000000000","position"/' trace >hasty
	run -1 etm-decode --symfs root --stacks --strict <hasty
	contains "$output" "bytes of trace out of their order in time"
}

@test "without timestamps, what the order between CPUs cost is told" {
	record_program out --ete --cpus 8 --chunk-per-cpu --slice 2000 /bin/demo
	perf-split out.data | etm-frames |
		jq -c 'if .type == "unit" then .configr = "0x40" else . end' >trace
	etm-decode --symfs root --stacks <trace >stacks 2>errors
	grep -q "instructions may lack callers: record with timestamps" errors
	run -0 jq -s 'map(select(.type == "inference").count)[0] / .[-1].instructions > 0.5' stacks
	[[ $output == true ]]
	run -1 etm-decode --symfs root --stacks --strict <trace
}
