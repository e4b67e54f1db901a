#!/usr/bin/env bats
# Every weight that enters fdo-aggregate is written or reported. WEIGHTS_SEED chooses other cases.
load ../helpers/common
load ../helpers/demo

@test "for random merges of every kind of stream, no format loses weight without a word" {
	enter_demo
	"$ROOT/tests/tools/conserve_weights.py" "${WEIGHTS_SEED:-1}" 6
}
