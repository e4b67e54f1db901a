#!/usr/bin/env bats
# Past a limit of etm-limits(7), the refusal is clear and takes little memory.
# The limits of snapshots, branch lists and Perfetto traces are tested with those inputs.
load ../helpers/common
load ../helpers/demo

setup() {
	enter_demo
}

# refused TEXT COMMAND...: in 200 MB of address space, which sanitizers alone would exceed.
refused() {
	local limit=(prlimit --as=200000000 --cpu=30)
	[[ -z ${SANITIZE:-} ]] || limit=()
	run -1 --separate-stderr "${limit[@]}" "${@:2}"
	contains "$stderr" "$1"
}

# stream_of EXPRESSION: a stream around one line, given in Python.
stream_of() {
	python3 -c "print('{\"type\":\"begin\",\"version\":1}', $1, '{\"type\":\"end\"}', sep='\n')"
}

every_filter_refuses() {
	local name
	for name in "${STAGES[@]:1}"; do
		refused "$1" "$name" <"$2"
	done
}

@test "a line without an end" {
	every_filter_refuses "limit of 16 MiB for a line" /dev/zero
}

@test "nesting" {
	stream_of "'{\"type\":\"x\",\"a\":' + '[' * 63 + ']' * 63 + '}'" >deep
	etm-frames <deep >passed
	cmp deep passed
	stream_of "'{\"type\":\"x\",\"a\":' + '[' * 64 + ']' * 64 + '}'" >deep
	every_filter_refuses "line 2: nested deeper than the limit of 64" deep
	stream_of "'{\"type\":\"x\",\"a\":' + '[' * 10**6" >deep
	every_filter_refuses "line 2: nested deeper than the limit of 64" deep
}

@test "fields and values in a record" {
	stream_of "'{\"type\":\"x\"' + ''.join(f',\"f{n}\":0' for n in range(4096)) + '}'" >wide
	every_filter_refuses "more fields than the limit of 4096" wide
	stream_of "'{\"type\": \"x\", \"a\": [' + '[],' * 10**6 + '0]}'" >long
	every_filter_refuses "more values than the limit of 524288" long
}

@test "trace units" {
	stream_of "'{\"type\":\"unit\",\"id\":65536,\"protocol\":\"etmv4\"}'" >units
	refused "limit of 65536 units" etm-frames <units
	refused "limit of 65536 units" etm-decode <units
}

@test "the length of a range" {
	etm-profile --symfs root --format ndjson perf.data |
		jq -c 'if .type == "range" then .last = "0xfffffffffffffff0" else . end' >ranges
	refused "256 MiB" fdo-aggregate ranges
}

@test "a large id sizes no allocation" {
	etm-profile --symfs root --format ndjson perf.data |
		sed -E 's/"(id|image|to_image)":[0-9]+/"\1":2000000000/g' >sparse
	need_plain_build
	prlimit --as=200000000 va-resolve <sparse | prlimit --as=200000000 fdo-aggregate | is_demo_truth
}

@test "the size of a record in perf.data" {
	python3 - <<'PY'
import struct
data = bytearray(open('perf.data', 'rb').read())
first, = struct.unpack_from('<Q', data, 40)
# simpleperf's records keep the upper half of their size where others have flags.
struct.pack_into('<IHH', data, first, 32769, 0x7fff, 0xfff8)
open('huge.data', 'wb').write(data)
PY
	refused "limit of 128 MiB" perf-split huge.data
}
