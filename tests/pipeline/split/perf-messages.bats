#!/usr/bin/env bats
# What a user reads when a perf.data cannot be decoded, or only in part.
# shellcheck disable=SC2154 # $stderr is set by run

load ../helpers/common

DEMO=$ROOT/tests/demo

setup() {
	need python3
	cd "$BATS_TEST_TMPDIR" || return
}

# change STATEMENTS: perf.data, from Python that changes the demo's recording `r`.
change() {
	PYTHONPATH=$ROOT/tests/tools:$ROOT/tests/assembler python3 -c "from perfdata import *
from perfforms import *
r = read('$DEMO/perf.data')
$1
r.write('perf.data')"
}

pipeline() {
	perf-split "$1" | etm-frames | etm-decode --symfs "${SYMFS:-$DEMO/root}" | va-resolve |
		fdo-aggregate "${@:2}"
}

# tells STATUS RECORDING [OPTION...]: in a few lines. Only a failure may repeat one, as its cause.
tells() {
	run "-$1" --separate-stderr pipeline "${@:2}"
	((${#stderr_lines[@]} <= 8)) || fail "too long: $stderr"
	(($1)) || [[ -z $(sort <<<"$stderr" | uniq -d) ]] || fail "repeated: $stderr"
}

# instructions <AUTOFDO_TEXT
instructions() {
	local start last count total=0
	while IFS=-: read -r start last count; do
		total=$((total + ((0x$last - 0x$start) / 4 + 1) * count))
	done < <(grep -E '^[0-9a-f]+-[0-9a-f]+:')
	echo "$total"
}

@test "a whole recording takes one line" {
	tells 0 "$DEMO/perf.data"
	[[ ${#stderr_lines[@]} == 1 ]]
	contains "$stderr" "$(instructions <"$DEMO/perf.truth") instructions"
}

@test "no trace in the recording" {
	change 'r.records = [x for x in r.records if x.kind not in (AUX, AUXTRACE)]'
	tells 1 perf.data
	contains "${stderr_lines[-2]}" "no trace in the recording"
}

@test "all AUX bytes missing" {
	change 'take_chunks(r)'
	tells 1 perf.data
	contains "$stderr" "AUX bytes missing"
	contains "$stderr" "larger AUX buffer"
}

@test "a missing buffer costs only its own counts" {
	local rest
	change 'r.records.remove(of_kind(r, AUXTRACE)[3])'
	tells 0 perf.data
	contains "$stderr" "AUX bytes missing from the recording (once"
	rest=$(instructions <<<"$output")
	change 'r.records = [x for x in r.records if x.kind != AUXTRACE or x is of_kind(r, AUXTRACE)[3]]'
	(($(pipeline perf.data | instructions) + rest == $(instructions <"$DEMO/perf.truth")))
}

@test "a truncated buffer is used, and reported once" {
	change 'x = of_kind(r, AUX)[2]; place_chunk(x, *struct.unpack("<QQ8x", x.body), TRUNCATED)'
	tells 0 perf.data
	[[ $(grep -c truncated <<<"$stderr") == 1 ]]
	"$ROOT/tests/truth/check" "$DEMO/perf.truth" - <<<"$output"
	run -1 pipeline perf.data --strict
}

@test "a recorder killed in the middle of a buffer leaves the chunks before it" {
	change 'r.write("whole", finished=False)'
	head -c 50000 whole >perf.data
	tells 0 perf.data
	contains "$stderr" "unfinished"
	contains "$stderr" "AUX bytes missing"
	(($(instructions <<<"$output") > $(instructions <"$DEMO/perf.truth") / 4))
}

@test "no synchronisation point" {
	change 'take_chunks(r); r.records = [x for x in r.records if x.kind != AUX]
r.trace(1000, frames(0x10, b"\xf7" * 500))'
	tells 1 perf.data
	contains "$stderr" "no synchronisation point"
}

@test "no context ids" {
	change 'from packets import Encoder
take_chunks(r); r.records = [x for x in r.records if x.kind != AUX]
replace_units(r, [etm4(0, configr=0)])
r.mmap(2000, 0x400000, 0x1000, 0, "/bin/other"); r.itrace_start(2000)
e = Encoder(); e.sync(); e.info(); e.resume(0x400180); e.atoms("EEE")
r.trace(1000, frames(0x10, bytes(e.data)))'
	tells 1 perf.data
	contains "$stderr" "no context ids"
	contains "$stderr" "--per-thread"
}

@test "binary not found, with its build id and where it was sought" {
	mkdir empty
	SYMFS=$PWD/empty tells 1 "$DEMO/perf.data"
	contains "$stderr" "binary not found"
	contains "$stderr" "$(readelf -n "$DEMO/root/bin/demo" | sed -n 's/.*Build ID: /build id /p')"
	contains "$stderr" "looked in $PWD/empty"
}

@test "build id differs" {
	change 'r.features[BUILD_IDS] = b""; r.build_id("/bin/demo", b"\xab" * 20)'
	tells 1 perf.data
	contains "$stderr" "build id differs"
	contains "$stderr" "--allow-mismatched-build-id"
}

@test "--binary matched nothing" {
	tells 1 "$DEMO/perf.data" --binary nothing-like-it
	contains "$stderr" "matched nothing"
	contains "$stderr" /bin/demo
}

@test "the manual explains every reason for a gap in the summary's words" {
	local reason words
	while read -r reason; do
		run -1 etm-frames --strict --unframed <<<"{\"type\":\"gap\",\"reason\":\"$reason\"}"
		words=${lines[-1]#*"$reason: "}
		grep -qxF ".It Cm $reason No \\(em ${words%% (once*}" "$ROOT/man/etm-recording.7" ||
			fail "$reason: $words"
	done < <(sed -n '/^\.Ss gap/,/^\.It Op/s/^\.Ql \([a-z_]*\).*/\1/p' "$ROOT/man/etm-records.5")
	[[ -n $words ]]
}
