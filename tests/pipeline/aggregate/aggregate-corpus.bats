#!/usr/bin/env bats
# Real recordings against what simpleperf itself made of them.
load ../helpers/common

setup() {
	need_corpus
	cd "$CORPUS/simpleperf" || return
}

# like_simpleperf RECORDING [OPTION OF fdo-aggregate...]
like_simpleperf() {
	perf-split "$1" | etm-frames | etm-decode --compat simpleperf --symfs etm | va-resolve |
		fdo-aggregate "${@:2}"
}

@test "with --compat simpleperf, the loop gives simpleperf's profile byte for byte" {
	for recording in etm/perf_{etm,with_unformatted_trace}.data etm-v0/perf_{,un}filtered.data; do
		like_simpleperf "$recording" --binary etm_test_loop | cmp - etm/expected/perf_inject.data
	done
	for recording in etm/perf_{etm,with_unformatted_trace}.data; do
		like_simpleperf "$recording" | cmp - etm/expected/perf_inject.data
	done
}

@test "bolt has simpleperf's lines, less the comments and plus the branch not taken" {
	like_simpleperf etm/perf_etm.data --format bolt >"$BATS_TEST_TMPDIR/ours"
	grep -v ^// etm/expected/perf_inject_bolt.data |
		sed '/^B 106c 1074/i B 106c 1070 1 0' | diff - "$BATS_TEST_TMPDIR/ours"
}

@test "a branch list of the loop gives simpleperf's profile again" {
	etm-profile --symfs etm --format branch-list etm/perf_etm.data |
		like_simpleperf - | cmp - etm/expected/perf_inject.data
}

@test "a recording without its AUX bytes or its binaries says so in place of a profile" {
	run -1 etm-profile --quiet etm/perf_with_missing_aux_data.data
	contains "$output" missing_aux
	run -1 etm-profile --quiet etm-v0/perf_with_recording_process.data
	contains "$output" "/data/local/tmp/simpleperf"
	contains "$output" --symfs
	run -1 etm-profile --quiet ../linux-perf/quipper/perf.data.intel_pt-4.14
	contains "$output" "no trace that can be decoded"
	contains "$output" "Intel PT"
}
