#!/usr/bin/env bats
# Alternatives and static keys, inferred from the trace of kernels that patched_kernel.py makes up.

load ../helpers/common
load ../helpers/code

setup() {
	need aarch64-linux-gnu-gcc python3 jq
	enter_test_directory
}

# run_kernel SEED OPTION...: leaves the files, the truth, ./trace, ./decoded and ./remarks.
run_kernel() {
	rm -rf perf.data
	python3 "$ROOT/tests/tools/patched_kernel.py" "$@"
	perf-split perf.data | etm-frames >trace
	decode --symfs . <trace
}

is_exact() {
	"$ROOT/tests/system/compare.py" truth -v <decoded
}

# is_refused REASON
is_refused() {
	shows 'of("inference").reason' "$1"
	run -1 etm-decode --symfs . --strict <trace
	fdo-aggregate --format ndjson <records >partial
	run -1 fdo-aggregate --strict --binary vmlinux <partial
	contains "$output" "not exact"
}

@test "from vmlinux and a module alone the counts are true, and are called inferred" {
	run_kernel 1
	is_exact
	says "inferred the state of"
	is_refused kernel_patches
}

@test "the same with the return stack on, and with a key that flips" {
	run_kernel 2 return-stack
	is_exact
	run_kernel 4 flip
	is_exact
}

@test "with kcore nothing is inferred until a key flips" {
	run_kernel 2 kcore
	is_exact
	etm-decode --symfs . --strict <trace >/dev/null
	run_kernel 2 kcore flip
	is_exact
	is_refused flipped_keys
}

@test "what the trace cannot decide is a gap, and nothing of it is counted" {
	local options
	for options in 5 '3 flip' '3 kcore flip' '5 flip return-stack'; do
		# shellcheck disable=SC2086
		run_kernel $options
		says "undecided: the trace does not tell"
		run -1 is_exact
		[[ $output != *invented:* ]] || fail "$output"
	done
}

@test "a key that flips with kcore alone, which has no tables, invents nothing" {
	run_kernel 2 kcore flip
	etm-decode <trace 2>remarks | va-resolve --symfs . >decoded
	says "the trace does not fit the code"
	run -1 is_exact
	[[ $output != *invented:* ]] || fail "$output"
}

# in_pieces BYTES <TRACE: each trace record, cut up. BYTES is a multiple of 3.
in_pieces() {
	jq -c --argjson size "$(($1 * 4 / 3))" 'if .type != "trace" then . else
		. as $whole | range(0; .data | length; $size) as $at |
		$whole | del(.position) | .data |= .[$at:$at + $size] |
		.more = $at + $size < ($whole.data | length) end'
}

@test "the result depends on neither the threads, the engine nor how the trace was cut" {
	local options
	run_kernel 3 flip
	in_pieces 21 <trace >pieces
	for options in '--threads 1' '--threads 8' '--engine opencsd'; do
		# shellcheck disable=SC2086
		etm-decode --symfs . $options <pieces 2>/dev/null | diff decoded -
	done
	etm-decode --symfs . --stacks <trace >stacks
	etm-decode --symfs . --stacks <pieces | diff stacks -
}

@test "rounds and new tasks, as in a pipe, do not end the learning" {
	run_kernel 1
	in_pieces 42 <trace | jq -c '., if .type != "trace" then empty else
		{type: "task", event: "comm", pid: 9, comm: "other", time: "5"},
		{type: "round", time: "0", next_start_time: "0"} end' >piped
	decode --symfs . <piped
	is_exact
}

@test "trace that cannot be checked says that the kernel was taken as unpatched" {
	run_kernel 1
	jq -c 'if .type == "unit" then .idr8 = "0x4" else . end' trace >speculating
	decode --symfs . <speculating
	shows 'of("inference").reason' unpatched_kernel
	etm-decode --symfs . --emit atoms <trace | grep -v '"inference"' >branch-list
	decode --symfs . <branch-list
	shows 'of("inference").reason' unpatched_kernel
}
