#!/usr/bin/env bats
# The one-command form.
load ../helpers/common
load ../helpers/demo

setup() {
	enter_demo
}

@test "the default format has the true counts" {
	etm-profile --symfs root perf.data | is_demo_truth
}

@test "a recording may come on standard input, and options in any spelling and place" {
	etm-profile - --symfs=root --binary=demo -oout <perf.data
	is_demo_truth <out
	mv perf.data ./'-odd name'
	etm-profile --symfs root -- '-odd name' | is_demo_truth
}

@test "several recordings add up" {
	etm-profile --symfs root --format ndjson perf.data perf.data perf.data >sum
	[ "$(instructions_in sum)" -eq $((3 * $(true_instructions))) ]
}

@test "every format gets the options that it needs" {
	local format
	for format in autofdo ndjson llvm llvm-cs gcc profgen bolt symbol-order call-graph lcov top \
		folded pprof callgrind flamegraph timeline branch-list; do
		etm-profile --symfs root --format "$format" -o "$format" perf.data
		[ -s "$format" ]
	done
	for format in llvm llvm-cs gcc symbol-order call-graph lcov top folded callgrind \
		flamegraph timeline; do
		grep -aq sort_words "$format" || fail "$format does not name sort_words"
	done
	grep -q ' @ partition' llvm-cs
	etm-profile --symfs root --format llvm-cs --context-ppm 0 perf.data | grep -q 'main.* @ sort_words'
	[ "$(awk '{ sum += $NF } END { print sum }' folded)" -eq "$(true_instructions)" ]
	etm-profile --symfs root branch-list >/dev/null
}

@test "every option of every stage is passed on, or has no meaning here" {
	local stage option value
	local unused=' --help --version --unframed --info --emit --needs --list-options '
	for stage in "${STAGES[@]}"; do
		while read -r option value; do
			[[ $unused != *" $option "* ]] || continue
			run etm-profile "$option" ${value:+"$value"}
			contains "$output" "name a recording" || fail "$option of $stage"
		done < <("$stage" --help | sed -En 's/^ {2,6}(-., )?(--[a-z0-9-]+( [^ ]+)?).*/\2/p')
	done
}

@test "wrong usage is status 2 with one message" {
	run -2 etm-profile
	run -2 etm-profile --bogus perf.data
	contains "$output" "unknown option --bogus"
	run -2 etm-profile perf.data --symfs
	contains "$output" "--symfs needs a value"
	run -2 etm-profile --symfs root --quiet --format bogus perf.data
	contains "${lines[0]}" bogus
	run -2 etm-profile --symfs root --engine bogus perf.data
	contains "${lines[0]}" bogus
	[[ $output != *fdo-aggregate* ]]
}

@test "a recording that fails after a good one leaves the output as it was, with one message" {
	echo old >out
	run -1 etm-profile --quiet --symfs root -o out perf.data missing.data
	[ "${#lines[@]}" -eq 1 ]
	contains "$output" missing.data
	[ "$(cat out)" = old ]
}

@test "what two stages both say is shown once, and is never shell code" {
	run -1 etm-profile --symfs root --kallsyms '$(touch ran)]' perf.data
	[ "${#lines[@]}" -eq 1 ]
	[ ! -e ran ]
}

@test "when the reader of its messages leaves, it still waits for the profile" {
	local closed
	exec {closed}> >(:)
	wait $!
	env --default-signal etm-profile --symfs root -o out perf.data 2>&$closed
	is_demo_truth <out
}

@test "without the binary, the failure says which and how to give it" {
	run -1 etm-profile -o out perf.data
	contains "$output" /bin/demo
	contains "$output" --symfs
	[ ! -e out ]
}

@test "a stage killed between two recordings is named, and nothing is written" {
	cp -r "$BUILD/bin" bin
	printf '#!/bin/sh\nsed "/\\"type\\":\\"end\\"/q"; kill -KILL $$\n' >bin/va-resolve
	run bin/etm-profile --quiet --symfs root -o out perf.data perf.data
	[ "$status" -eq 137 ]
	[ "$output" = "etm-profile: va-resolve was killed by SIGKILL" ]
	[ ! -e out ]
}

@test "SIGTERM and SIGHUP stop all five stages, and the output stays as it was" {
	local signal status
	mkfifo in
	for signal in TERM HUP; do
		echo old >out
		env --default-signal setsid etm-profile --symfs root -o out - <in 3>&- &
		exec 8>in
		wait_until pgrep --session $! va-resolve
		kill -s $signal $!
		status=0
		wait $! || status=$?
		[ "$(kill -l $status)" = $signal ]
		[ -z "$(pgrep --session $! --full '/(perf-split|etm-frames|etm-decode|va-resolve|fdo-aggregate)')" ]
		exec 8>&-
		[ "$(cat out)" = old ]
		[ "$(find . -name '*out*')" = ./out ]
	done
}

@test "the stages are found beside the script, through a link and without PATH" {
	ln -s "$BUILD/bin/etm-profile" link
	PATH=/usr/bin:/bin ./link --symfs root perf.data | is_demo_truth
}

@test "the demo prints the hottest functions and leaves a flame graph" {
	mkdir build
	ln -s "$BUILD/bin" build/bin
	run -0 env -C "$ROOT" scripts/build/demo "$PWD/build"
	contains "$output" count_words
	grep -q '<svg' build/demo.svg
}
