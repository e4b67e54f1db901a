# The bundled recording, for tests that need a whole pipeline to look at.

# shellcheck disable=SC2034 # for the tests
STAGES=(perf-split etm-frames etm-decode va-resolve fdo-aggregate)

# Goes to an empty directory and puts perf.data, perf.truth, spe/ and root/ there.
enter_demo() {
	mkdir -p "$BATS_TEST_TMPDIR"/{work,tmp}
	cd "$BATS_TEST_TMPDIR/work" || return
	export TMPDIR=$BATS_TEST_TMPDIR/tmp
	cp -r "$ROOT"/tests/demo/{perf.data,perf.truth,spe,root,demo.c} .
}

# Saves what each stage reads as STAGE.in.
save_stage_inputs() {
	cp perf.data perf-split.in
	perf-split <perf-split.in >etm-frames.in
	etm-frames <etm-frames.in >etm-decode.in
	etm-decode --quiet --symfs root <etm-decode.in >va-resolve.in
	va-resolve --quiet <va-resolve.in >fdo-aggregate.in
}

# stage STAGE [OPTION...]: runs it so that it finds the demo's binary.
stage() {
	[[ $1 != etm-decode ]] || set -- "$@" --symfs root
	"$@"
}

# Reads AutoFDO text and compares it with what the emulator counted.
is_demo_truth() {
	"$ROOT/tests/truth/check" perf.truth -
}

# The instructions in a partial profile or any other stream of counts.
instructions_in() {
	jq -n '[inputs | select(.type == "range") | .insns * .count] | add' "$@"
}

# The same from the emulator's counts, whose ranges are "start-last:count" in hex.
true_instructions() {
	local start last count total=0
	while IFS='-:' read -r start last count; do
		total=$((total + ((0x$last - 0x$start) / 4 + 1) * count))
	done < <(grep -E '^[0-9a-f]+-[0-9a-f]+:' perf.truth)
	echo "$total"
}

# wait_until COMMAND...: for at most a minute.
wait_until() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || fail "never came true: $*" || return
		sleep 0.02
	done
}
