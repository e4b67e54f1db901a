#!/usr/bin/env bats
# etm-decode on public trace, against OpenCSD's packet counts and totals and simpleperf's profile.

load ../helpers/common

setup() {
	need_corpus
	need python3
}

# rows PREFIX [CASE STREAM TRACE_ID COLUMN OURS GAP]...
rows() {
	"$ROOT/tests/tools/trace_counts.py" "$CORPUS" "$@"
}

@test "every trace row of counts.tsv is under a prefix that is tested here" {
	run -1 grep -Ev $'^(case\t|[^\t]*\trecords\t|coresight-decoder/|csal/|opencsd/et[em]/|simpleperf/)' \
		"$CORPUS/counts.tsv"
}

@test "user programs and a kernel with all their code" {
	rows coresight-decoder/
	rows csal/
}

@test "Arm's tests of ETE" {
	local excuses=(
		# An exception follows a return whose target is not traced. OpenCSD walks from the
		# return to the exception's address, over many branches, and counts 9131 instructions.
		opencsd/ete/ete_ip session1.bin raw instructions $((15742 - 9131)) no_address
		# OpenCSD 1.3.3 runs through CB<cc>, and gives its atom to the next branch. The later
		# release, which we match, listed only the first buffer. Here 1.3.3 ends two
		# instructions past the last CB<cc>; in the other two it takes a BL for not taken.
		# The next test shows that etm-decode says so.
		opencsd/ete/feat_cmpbr session3.bin raw instructions $((11 - 2)) -
		opencsd/ete/feat_cmpbr session4.bin raw instructions $((12 + 1)) -
		opencsd/ete/feat_cmpbr session5.bin raw instructions $((34 + 1)) -
	)
	rows opencsd/ete/ "${excuses[@]}"
}

@test "branches that OpenCSD 1.3.3 does not know get one remark, and older code gets none" {
	local options snapshots=$CORPUS/opencsd/ete
	cd "$BATS_TEST_TMPDIR"
	perf-split "$snapshots/feat_cmpbr" | etm-frames >newer.ndjson
	perf-split "$snapshots/ete_ip" | etm-frames >older.ndjson
	for options in --engine=fast --engine=opencsd --stacks; do
		run -0 --separate-stderr etm-decode "$options" <newer.ndjson
		[[ $(grep -c 'OpenCSD 1.3.3 does not know' <<<"$stderr") == 1 ]]
		run -0 --separate-stderr etm-decode "$options" <older.ndjson
		[[ $stderr != *OpenCSD* ]]
	done
}

@test "captures of ETMv4, ETMv3 and PTM" {
	local id excuses=()
	# The dump is not the kernel that ran. OpenCSD does not look, and counts what cannot have run.
	for id in 0x10 0x11 0x13 0x15; do
		excuses+=(opencsd/etm/juno_r1_1 cstrace.bin "$id" instructions - mismatch)
	done
	rows opencsd/etm/ "${excuses[@]}"
}

@test "simpleperf's recordings" {
	# OpenCSD was given rq_stats.ko without its relocations, and spins on a branch to itself. The
	# rest of the trace is in the kernel, which we have no file for.
	rows simpleperf/ simpleperf/etm/perf_kernel.data "aux0 cpu6" 0x1c instructions - no_image
}

@test "a branch list made from a recording replays to simpleperf's profile" {
	local etm=$CORPUS/simpleperf/etm
	cd "$BATS_TEST_TMPDIR"
	perf-split "$etm/perf_etm.data" | etm-frames | etm-decode --symfs "$etm" --emit atoms |
		fdo-aggregate --format branch-list -o list
	perf-split list | etm-decode --symfs "$etm" | fdo-aggregate -o profile
	# A list does not say that the filter hid a call's target, where simpleperf's trace has 0.
	diff <(sed 's/^1088->.*:/1088->0:/' profile) "$etm/expected/perf_inject.data"
}
