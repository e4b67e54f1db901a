#!/usr/bin/env bats
# Recordings that come through a pipe: rounds, windows, Ctrl-C, and memory over a long run.

load ../helpers/common
load ../helpers/demo
load ../helpers/tiny

setup_file() {
	need python3 zstd
	PYTHONPATH=$ROOT/tests/tools python3 - "$ROOT/tests/demo/perf.data" "$BATS_FILE_TMPDIR" <<-'END'
		import sys, perfdata, perfforms
		demo = perfdata.read(sys.argv[1])
		perfforms.write_form(demo, "pipe", f"{sys.argv[2]}/pipe")
		for change in perfforms.CHANGES.keys() - {"init-map", "init-map-compressed"}:
		    perfforms.write_form(demo, f"{change}+pipe", f"{sys.argv[2]}/{change}.form")
	END
}

setup() {
	set -o pipefail
	enter_demo
	export HOME=$PWD
	PIPE=$BATS_FILE_TMPDIR/pipe
}

teardown() {
	[[ -z ${group:-} ]] || kill -KILL -- -"$group" 2>/dev/null || true
}

profile() {
	etm-profile --quiet --symfs root "$@"
}

# in_pieces SEED FILE: writes it in pieces of 1 byte to 4 kB.
in_pieces() {
	python3 -c 'import os, random, sys
data, rng = open(sys.argv[2], "rb").read(), random.Random(sys.argv[1])
while data:
    data = data[os.write(1, data[:2**rng.randrange(13)]):]
    os.sched_yield()' "$@"
}

wait_for() {
	local tries
	for ((tries = 0; tries < 600; tries++)); do
		eval "$1" && return
		sleep 0.05
	done
	fail "never true: $1"
}

# start COMMAND: in a process group of its own, as a terminal would run it.
start() {
	setsid env --default-signal bash -o pipefail -c "trap : INT; $1" 2>err 3>&- &
	group=$!
}

# start_half_way COMMAND: it has read the first 50 kB of the pipe, and the rest is to go to $feeder.
start_half_way() {
	rm -f feed && mkfifo feed
	start "$1 <feed"
	exec {feeder}>feed
	head -c 50000 "$PIPE" >&"$feeder"
}

finish_feeding() {
	tail -c +50001 "$PIPE" >&"$feeder"
	exec {feeder}>&-
}

@test "every form gives through a pipe what it gives as a file, and its windows add up to that" {
	local form
	for form in "$BATS_FILE_TMPDIR"/*.form; do
		rm -rf parts
		profile "$form" >expected
		profile --format ndjson --every 0.0005 --output-dir parts - < <(cat "$form")
		fdo-aggregate --quiet parts/* | cmp - expected || fail "$form"
	done
}

@test "the records do not depend on how the bytes arrive, and no temporary file is needed" {
	local seed
	export TMPDIR=/nonexistent
	perf-split --every 0.001 < <(cat "$PIPE") >expected
	(($(grep -c '^{"type":"round"' expected) > 5))
	for seed in 1 2; do
		in_pieces $seed "$PIPE" | perf-split --every 0.001 | cmp - expected
	done
	etm-frames <expected | etm-decode -q --symfs root | fdo-aggregate -o sum
	is_demo_truth <sum
}

@test "a file and a pipe give the same windows, each a whole partial profile" {
	profile --format ndjson --every 0.001 --output-dir file perf.data
	profile --format ndjson --every 0.001 --output-dir piped - < <(cat "$PIPE")
	diff -r file piped
	[[ $(cd file && echo *) == "$(printf '00000000001.00%s204000.ndjson\n' 0 1 2 | xargs)" ]]
	fdo-aggregate --format ndjson file/* | cmp - <(profile --format ndjson perf.data)
	profile --format ndjson --every 0.001 perf.data | cmp - <(cat file/*)
}

@test "stacks and source lines carry across windows" {
	profile --format ndjson --stacks --lines --every 0.0003 --output-dir parts - < <(cat "$PIPE")
	fdo-aggregate --format folded parts/* | cmp - <(profile --format folded perf.data)
	profile --format llvm --every 0.001 --output-dir llvm perf.data
	[[ $(grep -l '^[a-z_]*:[0-9]*:[0-9]*$' llvm/* | wc -l) == 3 ]]
	profile --format llvm --every 0.001 -o sum perf.data
	profile --format llvm perf.data | cmp - sum
}

@test "no id stands for two things in a stream of windows" {
	need jq
	perf-split --every 0.0005 perf.data | etm-frames | etm-decode -q --symfs root --stacks >stream
	run -0 jq -sc 'map(select(.type == "image" or .type == "stack") | [.type, .id]) |
		[length > 20, length == (unique | length)]' stream
	[[ $output == "[true,true]" ]]
}

@test "top is drawn again on a terminal" {
	run -0 python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' \
		etm-profile -q --symfs root --format top --every 0.001 perf.data </dev/null
	[[ $(grep -c $'\e\\[2JFrom 1\\.00[012] s' <<<"$output") == 3 ]]
}

@test "windows, listings and timelines come while the pipe is open" {
	start_half_way "etm-profile --symfs root --format ndjson --every 0.0005 --output-dir parts -"
	wait_for 'compgen -G "parts/*"'
	kill -KILL -- -"$group"
	fdo-aggregate --strict -o sum parts/*
	start_half_way "{ perf-split | etm-frames | etm-decode --symfs root --emit packets | grep -m1 round >listed; }"
	wait_for '[[ -s listed ]]'
	kill -KILL -- -"$group"
	start_half_way "etm-profile --symfs root --format timeline - >timeline"
	wait_for 'grep -q "\"ph\":\"[BX]\"" timeline'
}

@test "a recorder that dies leaves its windows, and a gap in the last" {
	profile --format ndjson --every 0.001 --output-dir whole perf.data
	profile --format ndjson --every 0.001 --output-dir parts - < <(head -c 80000 "$PIPE")
	cmp {whole,parts}/00000000001.000204000.ndjson
	run -1 fdo-aggregate --strict parts/*
	contains "$output" damaged
}

@test "the first Ctrl-C lets the recorder finish, for etm-profile and for the five stages" {
	local command
	for command in "etm-profile --symfs root -o profile -" \
		"{ perf-split | etm-frames | etm-decode --symfs root | va-resolve | fdo-aggregate -o profile; }"; do
		rm -f profile
		start_half_way "$command"
		wait_for "[[ \$(ps -o stat=,comm= -s $group | grep -cE '^S.* (perf-|etm-[fd]|va-|fdo-)') == 5 ]]"
		kill -INT -- -"$group"
		wait_for 'grep -q "waiting for the recorder" err'
		finish_feeding
		wait "$group"
		is_demo_truth <profile
	done
}

@test "the second Ctrl-C stops at once, and writes nothing" {
	local status=0
	start_half_way "etm-profile --symfs root -o profile -"
	wait_for "[[ \$(ps -o stat=,comm= -s $group | grep -cE '^S.* (perf-|etm-[fd]|va-|fdo-)') == 5 ]]"
	kill -INT -- -"$group"
	wait_for 'grep -q "waiting for the recorder" err'
	kill -INT -- -"$group"
	wait "$group" || status=$?
	[[ $status == 130 && ! -e profile ]]
}

@test "real perf: a window comes while it runs, and Ctrl-C gives all that it recorded" {
	need perf cc
	perf record -q -e cpu-clock -o probe.data true || skip "perf cannot record here"
	echo 'void spin(void) { for (;;); } int main(void) { spin(); }' | cc -O0 -xc - -o spinner
	start "perf record -q -e cpu-clock -g -m 4 -o - ./spinner | (trap '' INT; exec tee saved) |
		TMPDIR=/nonexistent etm-profile --format folded --every 0.1 --output-dir parts -"
	wait_for 'compgen -G "parts/*"'
	pgrep -s "$group" -x perf
	kill -INT -- -"$group"
	wait "$group" || true # perf ends by the signal
	weigh() { awk '/main;spin/ { sum += $NF } END { printf "%.0f\n", sum }' "$@"; }
	(($(weigh parts/*) > 0))
	[[ $(weigh parts/*) == "$(etm-profile -q --format folded saved | weigh)" ]]
}

@test "compressed samples come in order of time, and in their windows" {
	need jq
	build 'import subprocess
r = Recording([Attr(1, 0, ids=(1,))]); r.mmap(7, TEXT, 0x1000, 0, "/bin/app", time=1)
for times in (30, 10), (20, 60), (50, 70), (80,):
    inner = Recording(r.attrs)
    data = b"".join(inner.sample(7, TEXT, time=time).pack(r.attrs) for time in times)
    r.add(COMPRESSED, subprocess.run(["zstd"], input=data, stdout=subprocess.PIPE).stdout)
    r.add(FINISHED_ROUND)'
	[[ $(TMPDIR=/nonexistent perf-split --every 0.00000003 < <(cat perf.pipe) |
		jq -j 'select(.time and .type != "mmap") | .type[:1], .start_time // .time, " "') == \
		"w10 s10 s20 s30 r30 w40 s50 s60 r60 w70 s70 r70 s80 " ]]
}

@test "a map that comes too late is reported, with what it cost" {
	build 'one, two = binary("one", "one: cbnz one; ret"), binary("two", "two: cbnz two; ret")
r = machine(); spawn(r, 7, one); late = r.time + 1500
for pid in 7, 8, 7, 7:
    r.trace(pid, loop(2, vmid=pid), UNFRAMED)
r.mmap(8, TEXT, 0x1000, 0x1000, two.path, time=late); r.build_id(two.path, bytes.fromhex(two.build_id))'
	[[ $(fold_stacks --strict perf.pipe | xargs) == "one 6 two 2" ]]
	run -0 etm-profile --symfs root -o profile - < <(cat perf.pipe)
	contains "$output" "1 maps, forks or execs came later than perf's rounds allow: 62 bytes of trace"
	contains "$output" "unmapped"
}

@test "a build id that comes after its map is checked all the same" {
	build 'one = binary("one", "one: cbnz one; ret"); r = machine(); r.mmap(7, TEXT, 0x1000, 0x1000, one.path)
for _ in range(3):
    r.trace(7, loop(2, vmid=7), UNFRAMED)
r.build_id(one.path, b"another build")'
	run -1 etm-profile --strict --symfs root - < <(cat perf.pipe)
	contains "$output" "wrong_build_id"
	profile --strict - < <(cat "$PIPE")
}

@test "bytes that come a round after their AUX record are waited for" {
	build 'one = binary("one", "one: cbnz one; ret"); r = machine(); spawn(r, 7, one); data = loop(2, vmid=7)
r.trace(7, data, UNFRAMED); r.aux(7, len(data), len(data), UNFRAMED)
for _ in range(3):
    r.comm(7, "one"); r.add(FINISHED_ROUND)
r.auxtrace(data, len(data))'
	folds --strict perf.data "one 4"
}

@test "what the kernel drops is a gap in its window" {
	build 'one = binary("one", "one: cbnz one; ret"); r = machine(); spawn(r, 7, one)
for flags in 0, TRUNCATED, 0:
    r.time += 10**9; r.trace(7, loop(2, vmid=7), UNFRAMED | flags)'
	profile --format ndjson --every 1 --output-dir parts - < <(cat perf.pipe)
	[[ $(grep -c '"reason":"truncated"' parts/* | cut -d: -f2 | xargs) == "0 1 0" ]]
}

@test "memory follows what is alive: 4,000 and 20,000 processes, each with its own binary" {
	local count stage
	need_plain_build
	for count in 4000 20000; do
		build 'one = binary("one", "one: cbnz one; ret"); r = machine(); r.mmap(1, 16, 16, 0, "/bin/init")
for first in range(2, '$count' + 2, 100):
    pids = range(first, first + 100); r.itrace_start(1)
    for pid in pids:
        one.path = f"/tmp/{pid:0200}/one"; spawn(r, pid, one); r.exit(pid)
    r.trace(1, b"".join(loop(2, vmid=pid) for pid in pids), UNFRAMED)'
		peak() { /usr/bin/time -f %M -o "$1.$count" "$@" --quiet; }
		peak perf-split --every 0.002 < <(cat perf.pipe) | etm-frames | peak etm-decode --symfs root |
			peak va-resolve | peak fdo-aggregate --format ndjson --output-dir $count
		[[ $(cat $count/* | grep -o '"type":"range".*"count":[0-9]*' |
			awk -F: '{ sum += $NF } END { print sum }') == $((2 * count)) ]]
	done
	for stage in perf-split etm-decode va-resolve fdo-aggregate; do
		(($(<$stage.20000) < $(<$stage.4000) + 4000)) || fail "$stage: $(cat $stage.*)"
	done
}

@test "etm.mk sums a directory of windows, and notices one that goes" {
	profile --format ndjson --every 0.001 --output-dir fleet/one perf.data
	make -s -f "$ROOT/scripts/etm.mk" ETM_WINDOWS=fleet/one ETM_SYMFS=root etm/demo.autofdo
	is_demo_truth <etm/demo.autofdo
	rm fleet/one/*.001204000.ndjson
	make -s -f "$ROOT/scripts/etm.mk" ETM_RECORDINGS=fleet/one ETM_SYMFS=root etm/merged.ndjson
	fdo-aggregate --format ndjson fleet/one/* | cmp - etm/merged.ndjson
	run -2 make -f "$ROOT/scripts/etm.mk" ETM_WINDOWS=fleet/two etm/merged.ndjson
	contains "$output" '"fleet/two", which is not a directory'
}

@test "--every takes seconds, and one recording" {
	local wrong
	for wrong in 0 -1 1m ""; do
		run -2 perf-split --every "$wrong" perf.data
		contains "$output" "not a number of seconds"
	done
	run -2 etm-profile --every 1 perf.data perf.data
}

@test "bytes that never come are a gap, and do not hold up the rest" {
	build 'one = binary("one", "one: cbnz one; ret"); r = machine(2); spawn(r, 7, one)
r.aux(7, 0, 4096, UNFRAMED, cpu=1)
for _ in range(30):
    r.trace(7, loop(2, vmid=7), UNFRAMED)'
	run -0 perf-split < <(cat perf.pipe)
	contains "$output" '"reason":"missing_aux","count":1,"bytes":4096'
	(($(grep -c '"type":"round"' <<<"$output") > 15))
}

SAMPLED='one = binary("one", "one: cbnz one; ret; two: ret"); r = Recording([Attr(1, 0, ids=(1,))]); spawn(r, 7, one)
for i in range(40):
    r.time += 10**6; r.sample(7, TEXT + 8 * (i % 2)); r.add(FINISHED_ROUND)'

@test "every window of samples has its estimated counts" {
	build "$SAMPLED"
	profile --format ndjson --every 0.01 --output-dir parts - < <(cat perf.pipe)
	[[ $(grep -c '"reason":"pc_samples","count":10,' parts/* | cut -d: -f2 | xargs) == "1 1 1 1" ]]
}

@test "a timeline of samples comes while the pipe is open, and is the file's" {
	build "$SAMPLED"
	PIPE=perf.pipe start_half_way "etm-profile --symfs root --format timeline - >timeline"
	wait_for 'grep -q "\"two\"" timeline'
	exec {feeder}>&-
	wait "$group"
	profile --format timeline perf.data | cmp - timeline
}

@test "SPE's records are passed on by round, and their windows add up" {
	build 'import spe
one = binary("one", "one: cbnz one; ret; two: ret"); r = spe.recording(); spawn(r, 7, one)
for i in range(12):
    r.time += 10**6; r.itrace_start(7)
    r.trace(7, (spe.address(spe.PC, TEXT + 8 * (i % 3 > 0)) + spe.events(spe.RETIRED) + spe.timestamp(r.time + 1000)) * 5)'
	TMPDIR=/nonexistent profile --format folded --every 0.003 --output-dir parts - < <(cat perf.pipe)
	[[ $(cat parts/* | xargs) == "$(printf 'one 5 two 10 %.0s' 1 2 3 4 | xargs)" ]]
}
