#!/usr/bin/env bats
# What may happen to the records between the stages, tried on the demo's recording.

load ../helpers/common
load ../helpers/truth

STAGES=(etm-frames "etm-decode --symfs root" va-resolve "fdo-aggregate -o profile.txt")

setup() {
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$ROOT"/tests/demo/{root,perf.data,perf.truth} .
}

# from_stage INDEX: runs the stages from that one on, as a shell without pipefail would.
from_stage() {
	local IFS='|'
	sh -c "${STAGES[*]:$1}"
}

# Line ends of the first and last records, with the bytes on either side, and places between.
cut_points() {
	awk '{ end[NR] = size += length($0) + 1 }
		END {
			print 0, 1
			for (i = 1; i < NR; i++)
				if (i < 3 || i > NR - 3)
					print end[i] - 1, end[i], end[i] + 1
			for (i = 1; i < 8; i++)
				print int(size * i / 8), end[int(NR * i / 8) + 1] - 2
			print size - 2
		}' "$1"
}

@test "jq -cS between every pair of stages changes nothing" {
	need jq
	perf-split perf.data | from_stage 0
	matches_truth perf <profile.txt
	perf-split perf.data | jq -cS . | etm-frames | jq -cS . | etm-decode --symfs root | jq -cS . |
		va-resolve | jq -cS . | fdo-aggregate | cmp - profile.txt
}

@test "nor does it change stacks" {
	need jq
	perf-split perf.data | etm-frames | etm-decode --symfs root --stacks >stacks.ndjson
	va-resolve <stacks.ndjson | fdo-aggregate --format folded >plain.txt
	grep -q '^start;main;count_words;find_word;hash_word ' plain.txt
	jq -cS . stacks.ndjson | va-resolve | jq -cS . | fdo-aggregate --format folded | cmp - plain.txt
}

@test "damage inside one chunk is reported there, and costs no other" {
	need python3
	"$TRUTH/check-damage" root perf.data 9
	"$TRUTH/check-damage" root perf.data 3 --engine opencsd
}

@test "a stream cut anywhere gives status 1 and no profile" {
	local stage size status
	perf-split perf.data >0.ndjson
	for stage in 0 1 2; do
		${STAGES[stage]} <$stage.ndjson >$((stage + 1)).ndjson
	done
	for stage in 0 1 2 3; do
		for size in $(cut_points $stage.ndjson); do
			head -c "$size" $stage.ndjson >cut.ndjson
			status=0
			from_stage $stage <cut.ndjson 2>errors || status=$?
			[[ $status == 1 && -s errors && ! -e profile.txt ]] ||
				fail "$size bytes into ${STAGES[stage]}: status $status, $(ls), $(<errors)"
		done
	done
}
