#!/usr/bin/env bats
# fdo-aggregate's sums, and what it says when it cannot give one.
# shellcheck disable=SC2154 # $stderr is set by run
load ../helpers/common
load ../helpers/aggregate

program_and_library() {
	{
		image 7 /bin/app '"build_id":"AB12"'
		image 3 /a/libz.so
		range 7 120 12c 2
		range 7 20 2c 1 '"pid":5,"tid":6'
		range 3 40 44 1
		branch 7 12c 3 40 indirect_call 1
		branch 7 12c 7 20 indirect_call 1
		range 7 20 2c 4
	} | stream
}

@test "streams add up by build id, sorted by path and by address, in simpleperf's layout" {
	program_and_library >one
	{ image 0 /moved/app '"build_id":"ab120000"' && range 0 20 2c 10; } | stream >two
	run -0 --separate-stderr fdo-aggregate one - <two
	same "$output" '1
40-44:1
0
0
// build_id: 0x0000000000000000000000000000000000000000
// /a/libz.so

2
20-2c:15
120-12c:2
0
2
12c->0:1
12c->20:1
// build_id: 0xab12000000000000000000000000000000000000
// /bin/app'
	same "$(cat two one | fdo-aggregate --quiet)" "$output"
}

@test "counts are exact above 2^53, and saturate with a warning in every format" {
	ran /a 9007199254740993 >exact
	run -0 fdo-aggregate exact exact
	contains "$output" $'\n10-1c:18014398509481986\n'

	{
		image 0 /a
		frame 0 - 10 f 1 18446744073709551610
		range 0 10 1c 18446744073709551610 '"stack":0,"vaddr":"0x10","symbol":"f"'
		branch 0 1c 0 10 jump 18446744073709551610 '"vaddr":"0x1c"'
	} | stream >big
	for format in autofdo profgen ndjson folded top callgrind; do
		run -0 --separate-stderr fdo-aggregate --format $format big big
		contains "$output" 18446744073709551615
		same "$stderr" "fdo-aggregate: warning: some counts saturated at 18446744073709551615 and are too low"
	done
}

@test "counts that meet only in the output saturate too" {
	{
		image 0 /a && image 1 /b && range 0 10 1c 1
		branch 0 1c 1 10 indirect_jump 18446744073709551610
		branch 0 1c 1 20 indirect_jump 10
	} | stream >in
	run -0 fdo-aggregate in
	contains "$output" '1c->0:18446744073709551615'
	contains "$output" saturated
}

@test "several binaries get a warning in autofdo, and a refusal where only one fits" {
	for i in {1..12}; do ran "/lib/lib$i.so" "$i"; done >in
	run -0 --separate-stderr fdo-aggregate in
	contains "$stderr" "holds 12 binaries, but create_llvm_prof reads only the first"
	contains "$stderr" $'\n   15.4%  --binary \'^/lib/lib12\\.so$\'\n   14.1% '
	contains "$stderr" "and 9 more"
	run -0 --separate-stderr fdo-aggregate --quiet in
	same "$stderr" ""
	for format in autofdo-0.19 profgen bolt symbol-order call-graph llvm gcc; do
		refuses "--format $format holds one binary, but 12 ran" --format $format in
		contains "$stderr" "and 2 more"
	done
}

@test "each --binary that is offered picks its binary, whatever the path holds" {
	{
		ran "/lib/libstdc++.so (it's [old])" 4
		ran /bin/app 3 '"build_id":"aa"'
		ran /bin/app 2 '"build_id":"aabb"'
		ran /bin/app2 1
	} >in
	refuses "choose one" --format bolt in
	count=4
	while read -r _ option; do
		eval "set -- ${option%%  (/*}"
		same "$(fdo-aggregate "$@" in | grep -- '^10-')" "10-1c:$((count--))"
	done < <(grep % <<<"$stderr")
	((count == 0))
}

@test "--binary that matches nothing lists what ran" {
	program_and_library >in
	refuses "--binary 'ab1' matched nothing that ran" --binary ab1 in
	contains "$stderr" "--binary '^/bin/app\$'"
	run -0 fdo-aggregate --binary ab1 --allow-empty in
	same "$output" ""
}

# is_empty_because PART FORMAT [MORE of the end record]: of the records on standard input.
is_empty_because() {
	stream "${3-}" >in
	refuses "$1" --format "$2" in
	contains "$stderr" "the profile is empty: "
	contains "$stderr" "--allow-empty"
}

@test "an empty profile names its cause and the next step" {
	: | is_empty_because "no trace in the recording, and no samples. perf-split --info" autofdo
	echo '{"type":"aux"}' | is_empty_because "etm-frames is missing" autofdo
	echo '{"type":"trace"}' | is_empty_because "etm-decode is missing" autofdo
	echo '{"type":"atoms"}' | is_empty_because "is a branch list" autofdo
	echo '{"type":"packet"}' | is_empty_because "a listing of packets" autofdo
	echo '{"type":"select"}' | is_empty_because "loosen the filters" autofdo
	echo '{"type":"call"}' | is_empty_because "calls in order (for timeline" folded
	echo '{"type":"stack"}' | is_empty_because "without --emit or --stacks" bolt
	echo '{"type":"range"}' | is_empty_because "give etm-decode --stacks" flamegraph
	echo '{"type":"range"}' | is_empty_because "give etm-decode --emit calls" timeline
	echo '{"type":"range"}' | is_empty_because "give etm-decode --emit atoms" branch-list
	echo '{"type":"stack","id":0,"count":0}' | is_empty_because "--stack-ranges" llvm-cs
	echo '{"type":"sample"}' | is_empty_because "did not go through va-resolve" folded
	sample "" f | is_empty_because "For samples use top" autofdo
	: | is_empty_because "check the filters after it" autofdo '"instructions":5'
	: | is_empty_because "address filters" autofdo '"trace_bytes":5'
	: | is_empty_because "fit a branch list" branch-list '"unlisted_instructions":5'
}

@test "it lists the losses, or only the commonest once etm-decode has" {
	cat >gaps <<-'END'
		{"type":"gap","reason":"overflow"}
		{"type":"gap","reason":"no_image","path":"/bin/app","count":3}
	END
	is_empty_because "no trace could be decoded" autofdo <gaps
	contains "$stderr" overflow
	is_empty_because "/bin/app (3 times" autofdo '"trace_bytes":5' <gaps
	contains "$stderr" --symfs
	[[ $stderr != *overflow* ]]
}

@test "--allow-empty writes every format, and an empty partial profile merges" {
	stream </dev/null >in
	formats=$(fdo-aggregate --help | sed -n '/^Formats:/,$s/^  \([^ ]*\).*/\1/p')
	contains "$formats" timeline
	for format in $formats; do
		run -1 fdo-aggregate --format "$format" -o "$format" in
		[ ! -e "$format" ]
		fdo-aggregate --format "$format" --allow-empty -o "$format" in
		[ -e "$format" ]
	done
	same "$(ran /a 1 | fdo-aggregate ndjson -)" "$(ran /a 1 | fdo-aggregate)"
}

@test "trace that was never decoded fails the profile, even beside trace that was" {
	{ ran /a 1 && echo '{"type":"trace"}' | stream; } >in
	refuses "part of the input would be left out" in
}

@test "of streams with and without --stacks, those that a format cannot show are mentioned" {
	ran /a 1 >counts
	{ image 0 /a && frame 0 - 10 f 1 4; } | stream >stacks
	for format in autofdo top; do
		contains "$(fdo-aggregate --format $format stacks counts stacks 2>&1)" \
			"left out 8 instructions: they came as call stacks"
	done
	contains "$(fdo-aggregate --format folded stacks counts 2>&1)" \
		"left out 4 instructions: they came as counts without call stacks"
	same "$(fdo-aggregate --format ndjson -o both stacks counts 2>&1)" ""
	same "$(fdo-aggregate --format folded stacks stacks 2>&1)" "f 8"
}

@test "samples without frames fail a view of samples, and are mentioned beside trace" {
	echo '{"type":"sample","stack":["0x10"],"count":1}' | stream >raw
	sample "" f | stream >resolved
	refuses "1 of the samples did not go through va-resolve" --format folded resolved raw
	ran /a 1 >counts
	run -0 fdo-aggregate --format ndjson -o part counts raw
	contains "$output" "left out 1 of the samples"
}

@test "a format of link-time addresses or symbols asks for va-resolve" {
	ran /a 1 >in
	for format in autofdo-0.19 profgen bolt symbol-order call-graph; do
		refuses "put va-resolve just before fdo-aggregate" --format $format in
	done
	ran /a 1 '"kind":"memory"' >dump
	refuses "/a is a dump of memory" --format bolt dump
}

@test "a view without names shows addresses, and asks for va-resolve unless it is of a dump" {
	image 0 /a >records
	echo '{"type":"stack","id":0,"image":0,"offset":"0x10","count":4}' >>records
	range 0 10 1c 1 '"stack":0' >>records
	stream <records >in
	sed 's|"/a"|&,"kind":"memory"|' in >dump
	for format in top folded; do
		run -0 --separate-stderr fdo-aggregate --format $format in
		contains "$output" 'a[+10]'
		contains "$stderr" "the functions of /a have no names: put va-resolve"
		same "$(fdo-aggregate --format $format dump 2>&1)" "$output"
	done
}

@test "the linker's files refuse a stripped binary, and a call graph without calls" {
	{ image 0 /a && range 0 10 1c 1 '"vaddr":"0x10"'; } | stream >stripped
	refuses "a copy that is not stripped" --format symbol-order stripped
	{ image 0 /a && range 0 10 1c 1 '"symbol":"f"'; } | stream >alone
	refuses "use --format symbol-order" --format call-graph alone
}

@test "call-graph follows the PLT, and tells sampled calls from sampled returns" {
	{
		image 0 /a
		range 0 10 1c 1 '"symbol":"f"' && range 0 40 4c 1 '"symbol":"g"'
		branch 0 14 0 8 call 5 '"symbol":"f","to_symbol":"g@plt"'
		branch 0 18 0 40 unknown 2 '"symbol":"f","to_symbol":"g"'
		branch 0 4c 0 1c unknown 2 '"symbol":"g","to_symbol":"f"'
	} | stream >in
	same "$(fdo-aggregate --format call-graph in)" "f g 7"
}

@test "branches need no address or symbol of their own, nor ranges their not_taken" {
	{
		image 0 /a
		range 0 10 1c 100 '"insns":4,"vaddr":"0x1010","symbol":"f"'
		range 0 20 24 30 '"insns":2,"vaddr":"0x1020","symbol":"f"'
		range 0 28 2c 100 '"insns":2,"vaddr":"0x1028","symbol":"f"'
		range 0 40 40 30 '"insns":1,"vaddr":"0x1040","symbol":"g"'
		branch 0 1c 0 28 conditional 70 && branch 0 24 0 40 call 30
		branch 0 2c 0 8 jump 100
	} | stream >in
	same "$(fdo-aggregate --format call-graph in)" "f g 30"
	same "$(fdo-aggregate --format bolt in | grep ^B | xargs)" \
		"B 101c 1020 30 0 B 101c 1028 70 0 B 1024 1040 30 0 B 102c 1008 100 0"
}

@test "without its framing a stream is refused, with the jq that keeps it, unless --unframed" {
	ran /a 5 >whole
	sed 1d whole >no-begin
	sed '$d' whole >no-end
	sed '1d;$d' whole >neither
	for input in no-begin no-end neither; do
		refuses "jq -c 'select(.type == \"begin\" or .type == \"end\"" $input
		same "$(fdo-aggregate --unframed $input)" "$(fdo-aggregate whole)"
	done
	refuses "no-end: line 3: the stream has no end record" whole no-end whole
}

@test "--unframed takes resolved ranges without their images" {
	{ range 4 10 1c 2 '"path":"/a"' && range 4 10 1c 3; } >in
	same "$(fdo-aggregate --unframed in)" "$(ran /a 5 | fdo-aggregate)"
}

@test "--strict fails on a gap, also through a partial profile or a filter" {
	{
		ran /a 1
		echo '{"type":"gap","reason":"overflow","count":2}' | stream '"gaps":2'
	} >in
	fdo-aggregate --format ndjson -o part in
	grep -v '"type":"gap"' in >filtered
	for input in in part filtered; do
		fdo-aggregate -o /dev/null $input
		refuses "--strict: the input has 2 gaps" --strict $input
	done
	ran /a 1 | fdo-aggregate --strict
}

@test "a bad record is reported with its line and field, however many good ones precede it" {
	{ image 0 /a && range 0 10 1c 1; } >good
	yes "$(range 0 20 2c 1)" | head -9997 >>good
	bad() {
		cat good - | stream >in
		refuses "in: line 10001: field \"$1\"" --format ndjson in
	}
	range 1 10 1c 1 | bad image
	range 0 1c 10 1 | bad last
	range 0 10 10000010 1 | bad last
	range 0 1g 1c 1 | bad start
	range 0 10000000000000000 1c 1 | bad start
	range 0 10 1c -1 | bad count
	range 0 10 1c 1 '"not_taken":2' | bad not_taken
	range 0 10 1c 1 '"stack":2' | bad stack
	range 0 10 1c 1 '"vaddr":"0xz"' | bad vaddr
	branch 0 10 1 1c call 1 | bad to_image
	branch 0 10 0 1c leap 1 | bad kind
	branch 0 10 0 1c call 1 '"stack":2' | bad stack
	frame 1 0 10 f 1 1 | bad parent
	image 0 /b | bad id
}

@test "records of an unknown type are left out, and not in silence" {
	{ ran /a 1 && ran /a 2 | sed s/range/Range/; } >in
	run -0 --separate-stderr fdo-aggregate in in
	contains "$output" 10-1c:2
	same "$stderr" 'fdo-aggregate: ignored 2 records of unknown type, first at in: line 7: "Range"'
}

@test "wrong usage is status 2 and says what is wrong" {
	wrong() {
		run -2 fdo-aggregate "${@:2}" /dev/null
		contains "$output" "$1"
	}
	wrong "there is no format 'afdo'; there are autofdo," --format afdo
	wrong "is not a regular expression" --binary '('
	wrong "join the patterns as 'a|b'" --binary a --binary b
	wrong "not both" -o a --output-dir b
	wrong "is empty" -o ''
	wrong "timeline is one file" --format timeline --output-dir d
	wrong "takes kernel, jit and inline" --mark kernel,java
}
