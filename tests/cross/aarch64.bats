#!/usr/bin/env bats
# The commands built for AArch64 give the bytes of this machine's. `make check-cross` runs this.
load ../pipeline/helpers/common
load ../pipeline/helpers/demo

setup() {
	local stage
	enter_demo
	mkdir emulated
	cp "$CROSS_BUILD/bin/etm-profile" emulated
	for stage in "${STAGES[@]}"; do
		printf '#!/bin/sh\nexec qemu-aarch64 "%s" "$@"\n' "$CROSS_BUILD/bin/$stage" >"emulated/$stage"
	done
	chmod +x emulated/*
}

# agree ARGUMENT...: in the profile, the messages and the status.
agree() {
	local status=0 emulated_status=0
	etm-profile "$@" >native.out 2>native.err || status=$?
	emulated/etm-profile "$@" >emulated.out 2>emulated.err || emulated_status=$?
	{ ((status == emulated_status)) && cmp native.out emulated.out &&
		diff <(sort native.err) <(sort emulated.err); } || fail "they differ on: $*"
}

@test "the commands need no library" {
	run -0 readelf -d "${STAGES[@]/#/$CROSS_BUILD/bin/}"
	[[ $output != *NEEDED* ]]
}

@test "the demo's counts are true with each engine" {
	emulated/etm-profile --symfs root perf.data | is_demo_truth
	emulated/etm-profile --symfs root --engine opencsd perf.data | is_demo_truth
}

@test "every format agrees on the demo" {
	local format
	for format in $(fdo-aggregate --list-options | awk '$1 == "--format" { gsub(/\|/, " ", $3); print $3 }'); do
		agree --symfs root --format "$format" perf.data
	done
}

@test "public recordings agree" {
	local recording count=0
	need_corpus
	while read -r recording; do
		agree --symfs "${recording%/*}" --format ndjson --allow-empty "$recording"
		count=$((count + 1))
	done < <(find "$CORPUS/" \( -name '*.data' -o -name snapshot.ini \) -size -2M | sed 's|/snapshot.ini$||' | sort)
	((count > 10))
}
