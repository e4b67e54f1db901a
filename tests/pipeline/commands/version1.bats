#!/usr/bin/env bats
# Streams and partial profiles that the first release wrote are read by every later one.
load ../helpers/common
load ../helpers/demo

setup() {
	cd "$ROOT/tests/version1" || return
}

@test "the output of each stage gives the true counts" {
	etm-frames <split.ndjson | stage etm-decode | va-resolve | fdo-aggregate | is_demo_truth
	stage etm-decode <frames.ndjson | va-resolve | fdo-aggregate | is_demo_truth
	va-resolve <decode.ndjson | fdo-aggregate | is_demo_truth
	fdo-aggregate lines.ndjson | is_demo_truth
}

@test "partial profiles give the true counts, and merge with today's" {
	fdo-aggregate partial.ndjson | is_demo_truth
	fdo-aggregate partial-stacks.ndjson | is_demo_truth
	stage etm-decode <frames.ndjson | fdo-aggregate --format ndjson - partial.ndjson >"$BATS_TEST_TMPDIR/sum"
	[ "$(instructions_in "$BATS_TEST_TMPDIR/sum")" -eq $((2 * $(true_instructions))) ]
	[ "$(grep -c '"type":"image"' "$BATS_TEST_TMPDIR/sum")" -eq 1 ]
}

@test "source lines and stacks need no binary" {
	local calls folded
	# The true count of the range at the entry of random_below.
	calls=$(sed -n 's/^1c0-1ec://p' perf.truth)
	fdo-aggregate --format llvm lines.ndjson | grep -E "^random_below:[0-9]+:$calls$"
	fdo-aggregate --format llvm-cs partial-stacks.ndjson | grep 'add_syllable.* @ random_below'
	folded=$(fdo-aggregate --format folded partial-stacks.ndjson)
	contains "$folded" 'start;main;make_text;add_syllable;random_below '
	[ "$(awk '{ sum += $NF } END { print sum }' <<<"$folded")" -eq "$(true_instructions)" ]
}

@test "atoms hold every instruction but the one that an interrupt cut off" {
	[ "$(stage etm-decode <atoms.ndjson | instructions_in)" -eq $(($(true_instructions) - 1)) ]
}

@test "calls make a timeline" {
	run -0 --separate-stderr fdo-aggregate --format timeline calls.ndjson
	[ "$(jq -r '.traceEvents[] | select(.ph == "B" or .ph == "X").name' <<<"$output" | sort -u | xargs)" = \
		"main make_text start" ]
}

@test "samples get their names" {
	run -0 --separate-stderr eval 'va-resolve --symfs root <samples.ndjson | fdo-aggregate --format folded'
	[ "$output" = $'main;from_the_recording 2\nmain;make_text;random_below 3' ]
}
