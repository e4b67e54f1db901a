#!/usr/bin/env bats
# The way from a slow request, and from a crash, to a line of tests/server/server.c.
load ../helpers/common
load ../helpers/aggregate

setup() {
	cp -r "$ROOT"/tests/server/. "$BATS_TEST_TMPDIR" && cd "$BATS_TEST_TMPDIR" || return
}

profile() {
	etm-profile --quiet --symfs root "$@" perf.data
}

line_of() {
	grep -nF -- "$1" server.c | cut -d: -f1
}

@test "latency finds the slow request, its timeline the function, and annotate the line" {
	read -r calls _ _ p99 longest window _ < <(profile --format latency | grep handle_request)
	same "$calls" 1000
	((longest > 100 * p99))
	profile --format timeline --time "$window" -o request.json
	same "$(jq -r '[.traceEvents[] | select(.ph == "B").name] | join(" ")' request.json)" \
		"start handle_request parse find_key next_prime send_reply"
	profile --format timeline --function handle_request --slowest 1 | grep next_prime
	run -0 profile --format annotate --weight cycles --time "$window"
	contains "${lines[0]}" "next_prime  (server)"
	contains "${lines[2]}" "server.c:$(line_of '% divisor')  if (number % divisor++)"
}

@test "no request lasts no time, and the slow one lasts as long as its true cycles" {
	read -r start size < <(readelf -sW root/bin/server | awk '$8 == "next_prime" { print $2, $3 }')
	cycles=0
	while IFS='+ ' read -r _ offset count; do
		((0x400000 + 0x$offset - 0x$start >= size || 0x400000 + 0x$offset < 0x$start)) || ((cycles += count))
	done < <(grep + perf.cycles)
	read -r _ _ _ _ longest _ < <(profile --format latency | grep next_prime)
	# The recorder's cycle is 2.5 ns.
	((longest * 2 * 100 > cycles * 5 * 98 && longest * 2 * 100 < cycles * 5 * 102))
	profile --format timeline --function handle_request --max-depth 1 |
		jq -e '[.traceEvents[] | select(.ph == "B" or .ph == "E").ts] as $at |
			[range(1000) | $at[2 * . + 1] > $at[2 * .]] | all'
}

@test "history shows the way into the abort, and the timeline does not show it returning" {
	run -0 profile --format history --last 6
	contains "$output" "  send_reply  (server.c:$(line_of 'if (!size)'))"
	grep -E "call  send_reply  \(server.c:[0-9]+-$(line_of 'abort();')\)" <<<"$output"
	contains "$(xargs <<<"$output")" "send_reply (server.c:$(line_of 'abort();')) 3 handle_request (server.c:$(
		line_of 'send_reply(find_key')) 4 start"
	same "$(profile --format timeline | jq -r '.traceEvents[] | select(.name == "abort").ph')" B
}

@test "every view has the recorder's total of cycles, also from a partial profile" {
	total=$(awk '$1 != "unknown" { sum += $2 } END { print sum }' perf.cycles)
	profile --format ndjson --weight cycles -o counts
	profile --format ndjson --weight cycles --stacks -o stacks
	for input in counts stacks; do
		same "$(fdo-aggregate -q --format top --weight cycles --rows 0 $input $input |
			awk '/binary$/, /^$/ { sum += $2 } END { print sum }')" $((2 * total))
	done
	same "$(profile --format folded --weight cycles | awk '{ sum += $NF } END { print sum }')" "$total"
	profile --format callgrind --weight cycles | grep "^totals: $total "
	profile --format flamegraph --weight cycles | grep "data-place=\"0 0 $total\""
	profile --format top --weight time | grep ' nanoseconds  instructions  ns/insn  function'
}

@test "go tool pprof reads cycles, with instructions beside them" {
	need go
	need_plain_build
	profile --format pprof --weight cycles -o profile
	go tool pprof -symbolize=none -top profile | grep "of $(awk '$1 != "unknown" { sum += $2 } END { print sum }' perf.cycles) total"
	go tool pprof -symbolize=none -top -sample_index=instructions profile | grep "of $(profile --format folded | awk '{ sum += $NF } END { print sum }') total"
}

@test "--comm keeps the trace and the samples of the threads with that name" {
	same "$(profile --comm 'other, server' --format folded)" "$(profile --format folded)"
	run -1 profile --comm serve --format top
	contains "$output" "nothing ran in the chosen"
	run -2 profile --comm '' --format top
	{
		echo '{"type":"select","comms":["a-name-of-more-than-15-bytes"]}'
		echo '{"type":"task","event":"comm","pid":1,"tid":1,"comm":"sh","time":"1"}'
		echo '{"type":"task","event":"comm","pid":1,"tid":1,"comm":"a-name-of-more-","time":"20"}'
		printf '{"type":"sample","pid":1,"tid":1,"count":1,"stack":["0x10"],"time":"%s"}\n' 10 30
	} | stream >in
	for stage in etm-decode va-resolve; do
		same "$($stage -q <in | jq -r 'select(.type == "sample").time')" 30
	done
}

@test "with no format a terminal gets top, a pipe AutoFDO text, and a picture's name a warning" {
	on_terminal() { python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' etm-profile -q --symfs root "$@" perf.data </dev/null; }
	contains "$(on_terminal)" "instructions  function"
	on_terminal -o plain
	same "$(<plain)" "$(profile)"
	contains "$(<plain)" "// /bin/server"
	run -0 etm-profile --symfs root -o x.svg perf.data
	contains "$output" "give --format flamegraph"
	cmp x.svg plain
	run -0 etm-profile --symfs root --format autofdo -o x.svg perf.data
	[[ $output != *warning* ]]
	run -0 etm-profile --help
	contains "$output" "  history "
	contains "$output" "  --comm LIST"
}
