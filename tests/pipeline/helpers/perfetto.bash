# For the tests of Perfetto traces, which are written in the words of lib/split/perfetto/trace.proto.

load ../helpers/perf-split
load ../helpers/protobuf

# Call stack 1 is main, then work, in /bin/app.
TABLES='interned {
	function_names { id: 1 text: "main" } function_names { id: 2 text: "work" }
	path_parts { id: 1 text: "bin" } path_parts { id: 2 text: "app" }
	mappings { id: 1 path_parts: [1, 2] start: 0x7000 end: 0x9000 }
	frames { id: 1 name: 1 mapping: 1 rel_pc: 0x10 } frames { id: 2 name: 2 mapping: 1 rel_pc: 0x20 }
	callstacks { id: 1 frames: [1, 2] } }'
# shellcheck disable=SC2034 # for the tests
START="sequence: 1 flags: 1 $TABLES" SAMPLE='sequence: 1 flags: 2 perf_sample { callstack: 1 }'

setup() {
	need protoc jq
	cd "$BATS_TEST_TMPDIR" || return
}

# packets PACKET...: a trace, on standard output.
packets() {
	printf 'packet { %s }\n' "$@" | encode split/perfetto/trace.proto perfetto.Trace
}

trace() {
	packets "$@" >trace
}

# yields FILTER LINE...: jq makes these lines of the samples, in which `names` are root first.
yields() {
	gives trace "def names: [.frames[].symbol] | reverse | join(\";\"); of(\"sample\") | $1" "${@:2}"
}

# counts NAME=COUNT...: these are all the totals of the last `yields` that are not 0, gaps apart.
counts() {
	local got
	got=$(tail -1 records | sed 's/,"gaps".*//' | tr -d '"' | tr : = | grep -oE '\w+=[1-9][0-9]*' | xargs)
	[[ $got == "$*" ]] || fail "the totals are: $got"
}
