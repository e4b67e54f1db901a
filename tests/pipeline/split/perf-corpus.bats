#!/usr/bin/env bats
# perf-split on public recordings, against what other tools make of them.

load ../helpers/common

setup() {
	need_corpus
}

@test "every records row of counts.tsv" {
	local file bytes records info stored announced rows=0
	while IFS=$'\t' read -r file bytes records; do
		info=$(perf-split --quiet --info "$CORPUS/$file")
		contains "$info" $'\n'"records: ${records% aux_announced_bytes=*}"$'\n'
		if [[ $records == *aux_announced_bytes=* ]]; then
			announced=${records##*=}
			contains "$info" "aux bytes: $bytes stored, $announced announced"
		fi
		stored=$(perf-split --quiet "$CORPUS/$file" | grep -c '^{"type":"sample"' || true)
		[[ " $records " == *" SAMPLE=$stored "* || ($stored == 0 && $records != *SAMPLE=*) ]] ||
			fail "$file: $stored samples"
		rows=$((rows + 1))
	done < <(awk -F'\t' -v OFS='\t' '$2 == "records" { print $1, $5, $13 }' "$CORPUS/counts.tsv")
	((rows >= 27))
}

@test "every announced byte of CoreSight trace is written, or is missing" {
	local file announced
	need jq
	while read -r file announced; do
		[[ $(perf-split --quiet "$CORPUS/$file" |
			jq -n '[inputs | .aux_bytes // select(.reason == "missing_aux").bytes] | add') == \
			"$announced" ]] || fail "$file"
	done < <(awk -F'\t' '/^simpleperf.*aux_announced/ { sub(/.*=/, "", $13); print $1, $13 }' \
		"$CORPUS/counts.tsv")
}

@test "Intel PT is named" {
	run -0 --separate-stderr perf-split "$CORPUS/linux-perf/quipper/perf.data.piped.intel_pt-4.14"
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" "Intel PT"
	contains "$output" '"reason":"unsupported","count":1,"bytes":144592'
}

@test "a module's .text is where FILE2 says" {
	run -0 perf-split "$CORPUS/simpleperf/etm/perf_kernel.data"
	contains "$(grep rq_stats.ko <<<"$output")" '"anchor":".text","anchor_addr":"0xffffff99f5897000"'
}
