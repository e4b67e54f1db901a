#!/usr/bin/env bats
# Big recordings in little memory. `make bench-scale` measures time.

load ../helpers/common
load ../helpers/truth

setup() {
	need python3 jq
	cd "$BATS_TEST_TMPDIR" || return
}

# build STATEMENTS: perf.data, from Python that fills the recording `r`.
build() {
	PYTHONPATH=$ROOT/tests/tools python3 -c "from perfdata import *
$1
r.write('perf.data')"
}

# within MEGABYTES COMMAND...
within() {
	(
		[[ -n ${SANITIZE:-} ]] || ulimit -v $(($1 * 1024))
		"${@:2}"
	)
}

@test "trace beyond 4 GB in the file and in its ring" {
	build "r = read('$ROOT/tests/demo/perf.data')
for x in r.records:
    if x.kind in (AUX, AUXTRACE):
        at = 4 if x.kind == AUX else 12
        x.body = x.body[:at] + b'\1' + x.body[at + 1:]
r.auxtrace(Repeat(bytes(2**20), 4100), 0, cpu=9)
r.records.insert(0, r.records.pop())
r.aux(1, 0, 0, cpu=9)"
	(($(wc -c <perf.data) > 2 ** 32))
	within 50 perf-split perf.data | etm-frames | etm-decode --symfs "$ROOT/tests/demo/root" |
		fdo-aggregate | matches_truth "$ROOT/tests/demo/perf"
}

@test "one buffer larger than memory comes in bounded records" {
	build "r = Recording(); r.trace_units([ete(0)]); r.trace(7, Repeat(bytes(2**20), 100), UNFRAMED)"
	within 50 perf-split perf.data | tail -n 2 >last
	(($(wc -c <last) < 2 ** 18))
	[[ $(jq 'select(.data) | .position + (.data | @base64d | length)' last) == $((100 << 20)) ]]
}

@test "samples take no memory" {
	build "r = Recording([Attr(0, 0, IP | TID | CALLCHAIN, 0, (1,))])
r.records = [r.sample(7, 16, range(16, 400))] * 20000"
	[[ $(within 50 perf-split perf.data | tail -n 1) == '{"type":"end","samples":20000}' ]]
}

# on_terminal COMMAND: what the command shows when its stderr is a terminal.
on_terminal() {
	python3 -c 'import pty, sys; pty.spawn(["bash", "-c", sys.argv[1]])' "$1" </dev/null
}

@test "a long run shows progress on a terminal, unless it is quiet" {
	local slowly='{ head -c 1 >/dev/null; sleep 1.1; cat >/dev/null; }'
	build "r = Recording(); r.trace_units([ete(0)]); r.trace(7, Repeat(bytes(10**6), 8), UNFRAMED)"
	on_terminal "perf-split --quiet perf.data | $slowly" >quiet &
	run -0 on_terminal "perf-split perf.data | $slowly"
	wait $!
	[[ $output =~ perf-split:\ [0-9.]+\ .B\ at\ [0-9.]+\ .?B/s,\ [0-9]+\ s\ left\ of\ 8(\.0)?\ MB ]]
	[[ $output == *$'\r\e[K' && ! -s quiet ]]
}
