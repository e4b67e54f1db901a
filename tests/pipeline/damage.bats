#!/usr/bin/env bats
# Cut and corrupted recordings, through all five stages.
load common
load demo

@test "1,000 damaged recordings: no signal, no time-out and no silent failure" {
	local count=1000
	[[ -z ${SANITIZE:-} ]] || count=150
	enter_demo
	python3 "$ROOT/tests/tools/perfforms.py" perf.data . pipe compressed snapshot mixed-framing
	etm-profile --symfs root --format branch-list -o branch-list perf.data

	run -0 "$ROOT/tests/tools/damage.py" "${DAMAGE_SEED:-1}" "${DAMAGE_COUNT:-$count}" \
		perf.data pipe compressed snapshot mixed-framing branch-list
	[[ $output =~ ^[1-9][0-9]*\ read,\ [1-9][0-9]*\ refused,\ 0\ wrong$ ]]
}
