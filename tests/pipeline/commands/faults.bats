#!/usr/bin/env bats
# When the machine fails a stage: a message or a silent SIGPIPE, and nothing left behind.
load ../helpers/common
load ../helpers/demo

setup() {
	enter_demo
	save_stage_inputs
	mkdir out
	echo old >out/profile
}

nothing_was_written() {
	[ "$(ls -A out)" = profile ]
	[ "$(cat out/profile)" = old ]
	[ -z "$(ls -A "$TMPDIR")" ]
}

@test "a full disk under standard output fails every stage" {
	local name
	to_full_disk() { "$@" >/dev/full; }
	for name in "${STAGES[@]}"; do
		run -1 to_full_disk stage "$name" <"$name.in"
		contains "$output" "No space left"
		run -1 to_full_disk "$name" --help
	done
	run -1 to_full_disk etm-profile --symfs root perf.data
	contains "$output" "No space left"
}

# Files may grow to 64 bytes, which stands in for a disk that fills up.
with_little_room() {
	prlimit --fsize=64 "$@" 2>&1 | cat
	return "${PIPESTATUS[0]}"
}

@test "a disk that fills leaves the old output, in every format" {
	local format
	for format in autofdo ndjson llvm gcc lcov bolt folded pprof flamegraph timeline branch-list; do
		run -1 with_little_room etm-profile --symfs root --format $format -o out/profile perf.data
		contains "$output" "File too large"
		nothing_was_written
	done
	run -1 with_little_room fdo-aggregate --output-dir out fdo-aggregate.in
	nothing_was_written
}

@test "a disk that fills while a pipe is spooled is reported" {
	run -1 --separate-stderr with_little_room perf-split < <(cat perf.data)
	contains "$output" "File too large"
	nothing_was_written
}

@test "a closed pipe ends every stage silently" {
	local name
	mkfifo pipe
	exec {reader}<>pipe
	exec {writer}>pipe {reader}<&-
	to_closed_pipe() { env --default-signal=PIPE "$@" >&"$writer"; }
	for name in "${STAGES[@]}"; do
		run -141 to_closed_pipe "$name" --quiet <"$name.in"
		[ -z "$output" ]
	done
	run -141 to_closed_pipe etm-profile --quiet --symfs root perf.data
	[ -z "$output" ]
}

# start_half_way STAGE [OPTION...]: leaves it, as $pid, waiting for the end of its input.
start_half_way() {
	rm -f feed
	mkfifo feed
	# A background command would otherwise ignore SIGINT.
	env --default-signal "$@" <feed >"$1.out" 2>"$1.err" 3>&- &
	pid=$!
	exec {feeder}>feed
	head -c -"${HELD_BACK:-8}" "$1.in" >&"$feeder"
	wait_until grep -qs "^$pid ($1) S" "/proc/$pid/stat"
}

@test "after a stage is killed half-way, the last one writes nothing, even without pipefail" {
	local index name rest
	for index in 0 1 2 3; do
		start_half_way "${STAGES[index]}"
		kill -KILL "$pid"
		wait "$pid" || true
		exec {feeder}>&-

		rest="cat ${STAGES[index]}.out"
		for name in "${STAGES[@]:index+1}"; do
			rest+=" | stage $name"
		done
		run -1 eval "$rest -o out/profile"
		contains "$output" fdo-aggregate:
		nothing_was_written
	done
}

@test "a stage that is killed in its second stream does not leave the first looking whole" {
	local name
	for name in etm-frames etm-decode va-resolve; do
		# An end so long that it fills the stage's buffer.
		{
			sed "\$s/}\$/,\"padding\":\"$(printf %070000d 0)\"}/" $name.in
			head -n 2 $name.in
			sleep 1
		} | timeout -s KILL 0.5 $name >cut.out 2>/dev/null || true
		run -1 fdo-aggregate --allow-empty --format ndjson cut.out
		[[ $output == *"no end record"* || $output == *"no records"* ]]
	done
}

@test "a signal to a stage that holds a file open leaves nothing" {
	local signal status
	etm-decode --quiet --symfs root --emit calls <etm-decode.in | va-resolve >fdo-aggregate.in
	for signal in INT TERM HUP KILL; do
		for command in perf-split "fdo-aggregate --format timeline -o out/profile"; do
			# shellcheck disable=SC2086
			start_half_way $command
			kill -"$signal" "$pid"
			wait "$pid" && status=0 || status=$?
			exec {feeder}>&-
			[ "$(kill -l "$status")" = "$signal" ]
			nothing_was_written
		done
	done
}

@test "Ctrl-C stops all of etm-profile, silently" {
	mkfifo feed
	setsid env --default-signal etm-profile --symfs root -o out/profile - <feed 2>err 3>&- &
	local pid=$! status=0
	exec {feeder}>feed
	wait_until pgrep --session "$pid" va-resolve
	kill -INT -- -"$pid"
	wait "$pid" || status=$?
	[ "$status" -eq 130 ]
	wait_until eval "! pgrep --session $pid --runstates R,S,D"
	[ ! -s err ]
	nothing_was_written
}

# survives_failed_allocations STAGE [OPTION...]: tries some sixty, spread over the run.
survives_failed_allocations() {
	local total number status preload=LD_PRELOAD=$BATS_TEST_TMPDIR/fail.so
	[ -e ../fail.so ] || cc -shared -fPIC -o ../fail.so "$ROOT/tests/tools/fail_allocation.c"
	total=$(env "$preload" "$@" --quiet <"$1.in" 2>&1 >expected | sed -n 's/^allocations: //p')
	((total > 0))
	for number in $(seq 1 $((total / ${ALLOCATIONS_TRIED:-60} + 1)) "$total"); do
		env "$preload" FAIL_ALLOCATION="$number" "$@" --quiet <"$1.in" >got 2>err &&
			status=0 || status=$?
		case $status in
		0) cmp -s expected got ;;
		1) [ -s err ] && { cmp -s expected got || ! tail -1 got | grep -aq '"type":"end"'; } ;;
		*) false ;;
		esac || fail "$*: allocation $number of $total: status $status: $(<err)"
	done
}

@test "a failed allocation gives a message or the right answer" {
	need_plain_build
	survives_failed_allocations perf-split
	survives_failed_allocations etm-frames
	survives_failed_allocations etm-decode --symfs root
	survives_failed_allocations etm-decode --symfs root --stacks
	survives_failed_allocations fdo-aggregate
}

@test "a failed allocation inside libelf, libdw or jansson gives a message or the right answer" {
	need_plain_build
	survives_failed_allocations va-resolve --lines
	jq -cS . fdo-aggregate.in >sorted && mv sorted fdo-aggregate.in
	survives_failed_allocations fdo-aggregate
}

@test "a failed allocation inside OpenCSD gives a message or the right answer" {
	need_plain_build
	survives_failed_allocations etm-decode --symfs root --engine opencsd
}

# truncated_half_way STAGE [OPTION...]: once it has the binary mapped, and more of it to read.
truncated_half_way() {
	local half=$(($(wc -c <"$1.in") / 2)) status=0
	cp "$ROOT/tests/demo/root/bin/demo" root/bin
	HELD_BACK=$half start_half_way "$@"
	wait_until grep -q root/bin/demo "/proc/$pid/maps"
	: >root/bin/demo
	tail -c "$half" "$1.in" >&"$feeder" || true
	exec {feeder}>&-
	wait "$pid" || status=$?
	[ "$status" -eq 1 ]
	contains "$(<"$1.err")" "root/bin/demo was truncated"
}

@test "a binary truncated while in use is named" {
	truncated_half_way etm-decode --symfs root --emit elements
	truncated_half_way etm-decode --symfs root --emit elements --engine opencsd
	truncated_half_way va-resolve --lines
}

@test "a FIFO or a device in a binary's place blocks nothing" {
	local place
	for place in "mkfifo root/bin/demo" "ln -s /dev/zero root/bin/demo"; do
		rm root/bin/demo
		$place
		run -1 timeout 60 etm-profile --symfs root perf.data
		contains "$output" /bin/demo
		run timeout 60 va-resolve --lines <va-resolve.in
		((status <= 1))
	done
}
