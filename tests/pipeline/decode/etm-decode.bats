#!/usr/bin/env bats
# etm-decode as a command: its options, and streams that a filter has been at.

load ../helpers/common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	perf-split "$ROOT/tests/demo/perf.data" >aux.ndjson
	etm-frames <aux.ndjson >trace.ndjson
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

decode() {
	etm-decode --symfs "$ROOT/tests/demo/root" "$@"
}

# decode_edited JQ [OPTION...]: the program sees trace records, and the rest pass.
decode_edited() {
	jq -c "if .type == \"trace\" then $1 else . end" trace.ndjson | decode "${@:2}"
}

is_demo_truth() {
	fdo-aggregate | "$ROOT/tests/truth/check" "$ROOT/tests/demo/perf.truth" -
}

# Cuts a record after its first three bytes.
IN_TWO='(. + {data: .data[:4], more: true}), (.data |= .[4:] | .position += 3)'

@test "options that contradict each other are wrong usage" {
	local options
	for options in '--threads 0' '--threads 257' '--stacks --emit calls' '--per-thread --stacks' \
		'--compat simpleperf --emit elements' '--engine quick'; do
		# shellcheck disable=SC2086
		run -2 etm-decode $options <trace.ndjson
		contains "$output" "${options%% *}"
	done
}

@test "records need no positions" {
	decode_edited "$IN_TWO | del(.position)" | is_demo_truth
}

@test "a record out of its place is refused by line and field" {
	run -1 --separate-stderr decode_edited "[$IN_TWO][0, 0, 1]"
	[[ $stderr =~ line\ [0-9]+:\ field\ \"position\"\ is\ 0,\ but\ unit\ .*\ has\ had\ 3\ bytes ]]
	[[ $output != *'"type":"end"'* ]]
}

@test "a chunk without its last record is counted, and is a gap" {
	decode_edited '.more = true' >open.ndjson
	is_demo_truth <open.ndjson
	[[ $(jq -r 'select(.type == "gap") | .reason' open.ndjson) == truncated ]]
	run -1 decode_edited '.more = true' --strict
}

@test "trace of a unit that is not defined is refused" {
	run -1 --separate-stderr decode_edited '.unit = 9'
	contains "$stderr" 'field "unit" is 9, which no unit record has defined'
}

@test "data that is not base64 is refused, on any number of threads" {
	local threads
	for threads in 1 3; do
		run -1 --separate-stderr decode_edited '.data += "*"' --threads $threads
		contains "$stderr" 'field "data": expected a base64 string'
	done
}

@test "another protocol is refused by name, with all its bytes" {
	local bytes
	bytes=$(jq -r 'select(.type == "trace") | .data' trace.ndjson | base64 -d | wc -c)
	run -0 --separate-stderr decode < <(jq -c 'if .type == "unit" then .protocol = "stm" else . end' trace.ndjson)
	contains "$stderr" '(100.0% lost)'
	[[ $(jq -r 'select(.type == "gap") | "\(.reason) \(.bytes) \(.detail)"' <<<"$output") == \
		"unsupported $bytes trace of protocol stm" ]]
}

@test "aux records pass untouched, with a remark that --quiet silences" {
	run -0 --separate-stderr etm-decode <aux.ndjson
	[[ $output == "$(<aux.ndjson)" ]]
	contains "$stderr" 'put etm-frames before etm-decode'
	run -0 --separate-stderr etm-decode --quiet <aux.ndjson
	[[ -z $stderr ]]
}

@test "the totals in end are those of the input and the counts" {
	local bytes
	bytes=$(jq -r 'select(.type == "trace") | .data' trace.ndjson | base64 -d | wc -c)
	decode <trace.ndjson | jq -se --argjson bytes "$bytes" '.[-1].trace_bytes == $bytes and
		.[-1].instructions == (map(select(.type == "range") | .insns * .count) | add)'
}

@test "an image record that is already in the stream keeps its id" {
	sed '1a {"type":"image","id":0,"path":"/other"}' trace.ndjson | decode >both.ndjson
	[[ $(jq -sc 'map(select(.type == "image") | .id)' both.ndjson) == '[0,1]' ]]
	is_demo_truth <both.ndjson
}
