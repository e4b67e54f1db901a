#!/usr/bin/env bats
# perf-split's filters through the whole pipeline. Each recording is of two copies of the demo, so
# a filter that keeps one of them must give the demo's true counts under that copy's name.

load ../helpers/common
load ../helpers/truth

DEMO=$ROOT/tests/demo

setup_file() {
	need_recorder
	need jq
	cd "$BATS_FILE_TMPDIR" || return
	mkdir -p root/bin
	local name
	for name in first second; do
		# Each copy gets a build id of its own.
		LC_ALL=C sed "s/GNU\x00...../GNU\x00${name:0:5}/" "$DEMO/root/bin/demo" >"root/bin/$name"
		chmod +x "root/bin/$name"
		sed "s,/bin/demo,/bin/$name," "$DEMO/perf.truth" >"$name.truth"
	done
	# In `together` processes 1000 and 1001 take turns, each on a CPU of its own, in one sink.
	record_program together --cpus 2 --shared-sink --slice 8192 --slices-per-aux 1 /bin/{first,second}
	record_program in-turn --reuse-pid --perf-time --slice 8192 /bin/{first,second}
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

profile() {
	perf-split "$@" | etm-frames | etm-decode --symfs root | va-resolve | fdo-aggregate
}

@test "no filter keeps both" {
	profile together.data | matches_truth together
}

@test "--pid" {
	profile --pid 1000 together.data | matches_truth first
	profile --pid 1001-1005 together.data | matches_truth second
}

@test "--tid" {
	profile --tid 1001 together.data | matches_truth second
}

@test "--cpu, within the frames of a shared sink" {
	profile --cpu 0 together.data | matches_truth first
	profile --cpu 1 together.data | matches_truth second
}

@test "--time, within a chunk whose timestamps are on perf's clock" {
	local fork
	fork=$(perf-split in-turn.data | jq -r 'select(.event == "fork").time')
	profile --time ",$fork" in-turn.data | matches_truth first
	profile --time "$fork," in-turn.data | matches_truth second
}

@test "a second select record narrows the first" {
	perf-split --pid 1000,1001 --time 1, together.data |
		sed '2a {"type":"select","pids":[7,1001],"until":"9000000000"}' | etm-frames |
		etm-decode --symfs root | fdo-aggregate | matches_truth second
}

# rewrite OUT STATEMENT: `together`, changed by Python.
rewrite() {
	PYTHONPATH=$ROOT/tests/tools python3 -c \
		"import perfdata; r = perfdata.read('together.data'); $2; r.write('$1')"
}

@test "--exclude-perf leaves out the process that simpleperf names" {
	rewrite simpleperf.data 'r.simpleperf(recording_process=1000)'
	profile --exclude-perf simpleperf.data | matches_truth second
}

@test "--exclude-perf leaves out the perf that was running from the start" {
	rewrite perf.data 'r.records = [x for x in r.records if (x.kind, x.pid) != (perfdata.COMM, 1001)]
r.comm(1001, "perf", time=0)'
	profile --exclude-perf perf.data | matches_truth first
}

@test "a filter that keeps nothing is named as the cause of the empty profile" {
	run -1 --separate-stderr profile --pid 1000 --cpu 1 together.data
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" "filter"
}
