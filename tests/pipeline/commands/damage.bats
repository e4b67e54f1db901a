#!/usr/bin/env bats
# Cut and corrupted files, through all five stages. DAMAGE_SEED chooses other cases.
load ../helpers/common
load ../helpers/demo

setup() {
	enter_demo
}

# survives COUNT FILE...: an eighth as many under sanitizers, which are that much slower to start.
survives() {
	local count=$1
	[[ -z ${SANITIZE:-} ]] || count=$((count / 8))
	run -0 "$ROOT/tests/tools/damage.py" "${DAMAGE_SEED:-1}" "$count" "${@:2}"
	[[ $output =~ ^[1-9][0-9]*\ read,\ [1-9][0-9]*\ refused,\ 0\ wrong$ ]]
}

@test "1,000 damaged recordings: no signal, no time-out and no silent failure" {
	python3 "$ROOT/tests/tools/perfforms.py" perf.data . pipe compressed snapshot mixed-framing
	cp pipe saved
	etm-profile --symfs root --format branch-list -o branch-list perf.data
	survives 1000 perf.data pipe saved compressed snapshot mixed-framing branch-list
}

@test "160 damaged binaries: the same" {
	survives 160 root/bin/demo
}

@test "damage inside one chunk costs that chunk at most, and is reported" {
	local engine
	perf-split perf.data | etm-frames >whole
	jq -c 'if .chunk == 5 then .data |= .[:400] + "AAAAAAAAAAAAAP////8A" * 9 + .[580:] else . end' \
		whole >damaged
	the_other_chunks() { grep '"type":"element"' "$1" | grep -v '"chunk":5,'; }
	for engine in fast opencsd; do
		etm-decode --symfs root --engine $engine --emit elements <whole >expected
		etm-decode --symfs root --engine $engine --emit elements <damaged >got 2>remarks
		cmp <(the_other_chunks expected) <(the_other_chunks got)
		[ "$(grep '"type":"gap"' got | jq .chunk | sort -u)" = 5 ]
		grep -q lost remarks
	done
}
