# For the tests of perf-split, which run among the recordings of tests/tools/perfcases.

make_cases() {
	need python3 zstd jq
	PYTHONPATH=$ROOT/tests/tools python3 -m perfcases "$BATS_FILE_TMPDIR"
}

# gives ARGUMENTS FILTER LINE...: perf-split succeeds, and jq makes these lines of its records.
# Its remarks are left in $remarks.
gives() {
	local arguments=$1 filter=$2 got want
	shift 2
	# shellcheck disable=SC2086 # several words
	remarks=$(perf-split $arguments 2>&1 >"$BATS_TEST_TMPDIR/records") || fail "$remarks"
	got=$(jq -c "def of(t): select(.type == t); def text: .data | @base64d; $filter" \
		"$BATS_TEST_TMPDIR/records")
	want=$(printf '%s\n' "$@")
	[[ $got == "$want" ]] || fail "perf-split $arguments gives:" $'\n'"$got"$'\n'"not:"$'\n'"$want"
}

# says PART: the last `gives` made this remark.
says() {
	contains "$remarks" "$1"
}

# details DETAIL...: those of the gaps that the last `gives` made.
details() {
	local got
	got=$(jq -r 'select(.type == "gap").detail // empty' "$BATS_TEST_TMPDIR/records")
	[[ $got == "$(printf '%s\n' "$@")" ]] || fail "the details are: $got"
}

# refuses FILE PART: exit status 1, this message, and a stream that has no end.
refuses() {
	local status=0 message
	message=$(perf-split "$1" 2>&1 >"$BATS_TEST_TMPDIR/records") || status=$?
	((status == 1)) || fail "$1: exit status $status"
	contains "$message" "$2"
	[[ $(<"$BATS_TEST_TMPDIR/records") == '{"type":"begin"'* ]]
	[[ $(<"$BATS_TEST_TMPDIR/records") != *'{"type":"end"'* ]]
}
