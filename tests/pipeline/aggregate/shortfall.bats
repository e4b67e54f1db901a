#!/usr/bin/env bats
# What fdo-aggregate says when a profile is less than what ran.
load ../helpers/common
load ../helpers/aggregate

# decoded BYTES: a stream of the records on standard input, made of that much trace.
decoded() {
	stream | sed "s/\"type\":\"end\"/&,\"trace_bytes\":$1,\"decoded_bytes\":$1/"
}

@test "the share that was lost is told after any merges, and top and the flame graph show it" {
	local format
	{ image 0 /a && frame 0 - 10 f 1 4; } >records
	decoded 1000 <records >whole
	echo '{"type":"gap","reason":"overflow","count":3,"bytes":6000}' | cat records - | decoded 1000 >lossy
	fdo-aggregate --format ndjson -o part lossy
	fdo-aggregate --format ndjson -o merged part whole
	for format in top flamegraph; do
		run -0 --separate-stderr fdo-aggregate --format $format merged
		contains "$stderr" "75.0% of the trace was lost (6.0 kB in 3 gaps)"
		contains "$stderr" "overflow: the trace unit overflowed"
		contains "$output" "75.0% of the trace was lost"
	done
}

@test "no share is given when a part does not say how much trace it had" {
	{ image 0 /a && range 0 10 1c 1 && echo '{"type":"gap","reason":"overflow","bytes":500}'; } |
		decoded 1000 >lossy
	ran /a 1 >old
	run -0 --separate-stderr fdo-aggregate old lossy
	contains "$stderr" "500 bytes of trace was lost, in 1 gap"
}

@test "inferences add up through partial profiles, and --strict refuses inferred code" {
	local reason
	for reason in kernel_patches assumed_code of_a_later_release; do
		{ image 0 /a && range 0 10 1c 1; } >records
		echo "{\"type\":\"inference\",\"reason\":\"$reason\",\"count\":7}" | cat records - | stream >in
		fdo-aggregate --format ndjson -o $reason in in
		run -0 --separate-stderr fdo-aggregate $reason in
		contains "$stderr" " 21 "
		grep -q "\"reason\":\"$reason\",\"count\":14" $reason
	done
	run -1 fdo-aggregate --strict kernel_patches
	run -1 fdo-aggregate --strict of_a_later_release
	run -0 fdo-aggregate --strict assumed_code
}

@test "two builds of one path without build ids get a warning, also after a merge" {
	local size
	for size in 100 104; do
		{
			image 0 /a | jq -c ".segments = [{offset: \"0x0\", vaddr: \"0x0\", size: $size, exec: true}]"
			range 0 10 1c 1
		} | stream >$size
	done
	same "$(fdo-aggregate --strict -o out 100 100 2>&1)" ""
	run -0 fdo-aggregate --format ndjson -o merged 100 104
	contains "$output" "the counts of /a are wrong, as they are summed from different builds"
	run -0 fdo-aggregate -o out merged
	contains "$output" "different builds"
	run -1 fdo-aggregate --strict merged
}

@test "lcov warns of two versions of a source file, and not of one version in two programs" {
	need aarch64-linux-gnu-gcc
	local name
	for name in same other moved longer; do
		case $name in
		moved) printf '\nvoid f(int *p) {\n*p = 1;\n}\n' ;;
		longer) printf 'void f(int *p) {\n*p = 1;\n*p += p[1];\n}\n' ;;
		*) printf 'void f(int *p) {\n*p = 1;\n}\n' ;;
		esac >f.c
		aarch64-linux-gnu-gcc -g -shared -nostdlib -Wl,--build-id,-Ttext=0x1000,-soname=$name -o $name.so f.c
		{
			image 0 "/$([[ $name == longer ]] && echo same || echo $name)" | jq -c ".file = \"$name.so\""
			range 0 1000 1000 1
		} | jq -c "if .type == \"image\" then .build_id = \"$(readelf -n $name.so | awk '/Build ID/ { print $3 }')\" else . end" |
			stream | va-resolve --all-lines >records
		mv records $name
	done
	fdo-aggregate --strict --format lcov same other
	for name in moved longer; do
		run -0 fdo-aggregate --format lcov same $name
		contains "$output" "f.c seems to be another version"
		run -1 fdo-aggregate --strict --format lcov same $name
	done
}

@test "the linker's order reports functions that it cannot name" {
	{
		image 0 /a
		range 0 10 1c 1 '"vaddr":"0x10","symbol":"f"'
		range 0 20 2c 5 '"vaddr":"0x20","symbol":"with space"'
		range 0 30 30 2 '"vaddr":"0x30"'
	} | stream >in
	run -0 --separate-stderr fdo-aggregate --format symbol-order in
	same "$output" f
	contains "$stderr" "left out 22 instructions"
	run -1 fdo-aggregate --strict --format symbol-order in
}
