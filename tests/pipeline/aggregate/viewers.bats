#!/usr/bin/env bats
# The formats that people look at: top, folded, pprof, callgrind and timeline.
# shellcheck disable=SC2154 # $stderr is set by run
load ../helpers/common
load ../helpers/truth
load ../helpers/aggregate

# In `calls recursion tail`, fibonacci(10) makes 177 calls, and descend(500) makes 501.
setup_file() {
	need_recorder
	need jq
	cd "$BATS_FILE_TMPDIR" || return
	cross_compile calls -O1 -g -static "$PROGRAMS/calls.c"
	record_program calls --interrupt-period 300 '/bin/calls recursion tail'
	perf-split calls.data | etm-frames >trace
	etm-decode --quiet --symfs root <trace | va-resolve --quiet --lines >counts
	etm-decode --quiet --symfs root --stacks <trace | va-resolve --quiet --lines >stacks
	etm-decode --quiet --symfs root --emit calls <trace | va-resolve --quiet >ordered
	export MADE=$PWD
}

# ran_in [FUNCTION...]: the instructions that the emulator counted there, or everywhere.
ran_in() {
	local spans=() address size name
	while read -r address size _ name; do
		[[ " $* " != *" $name "* ]] || spans+=("$((0x$address - 0x400000)) $((0x$size))")
	done < <(aarch64-linux-gnu-nm -S "$MADE/root/bin/calls" | grep -wF -e "${1-}" -e "${2-${1-}}")
	(($#)) || spans=("0 1e9")
	printf '%s\n' "${spans[@]}" | gawk -F '[- :]' 'NR == FNR { size[$1] = $2; next }
		/^\w+-\w+:/ { start = strtonum("0x" $1)
			for (at in size) if (start >= at + 0 && start < at + size[at])
				total += ((strtonum("0x" $2) - start) / 4 + 1) * $3 }
		END { print total }' - "$MADE/calls.truth"
}

@test "top has the emulator's counts by binary, function and line, from counts and from stacks" {
	for input in counts stacks; do
		fdo-aggregate --format top --rows 0 "$MADE/$input" >$input
		grep -E "^100.00% +$(ran_in)  /bin/calls$" $input
		grep -E "% +$(ran_in fibonacci)  fibonacci  \(calls\)$" $input
	done
	same "$(awk '/calls.c:.*\(descend\)/ { sum += $2 } END { print sum }' counts)" "$(ran_in descend)"
	share=$(awk "BEGIN { printf \"%.2f\", 100 * $(ran_in work collatz_step) / $(ran_in) }")
	grep -E "% +$share% +$(ran_in work)  work " stacks
}

@test "top demangles unless told not to, and says how many rows it left out" {
	{
		image 0 /bin/app
		range 0 10 1c 3 '"insns":4,"symbol":"_ZN2ns4workEi"'
		range 0 20 20 2 '"symbol":"_RNvCs1234_5crate4spin"'
		range 0 30 30 1 '"symbol":"_Zbroken"'
		range 0 40 40 1 '"vaddr":"0x40"'
	} | stream >in
	same "$(fdo-aggregate --format top --rows 3 in)" '   self  instructions  binary
100.00%            16  /bin/app

   self  instructions  function
 75.00%            12  ns::work(int)  (app)
 12.50%             2  crate::spin  (app)
  6.25%             1  [no symbol]  (app)
                       and 1 more

   self  instructions  block without a symbol
  6.25%             1  app[+40]'
	fdo-aggregate --format top --mangled in | grep ' _ZN2ns4workEi '
}

@test "a name whose meaning would fill all memory stays mangled" {
	name=_Z1f1A1BIS_S_E
	for id in {1..9} {A..Y}; do name+="S0_IS${id}_S${id}_E"; done
	{ image 0 /a && frame 0 - 10 "$name" 1 1; } | stream >in
	same "$(timeout 20 fdo-aggregate --format folded in)" "$name 1"
}

@test "folded weights sum to the instructions that ran, one line to a stack" {
	fdo-aggregate --format folded "$MADE/stacks" >lines
	same "$(awk '{ sum += $NF } END { print sum }' lines)" "$(ran_in)"
	same "$(awk '/;fibonacci [0-9]/ { sum += $NF } END { print sum }' lines)" "$(ran_in fibonacci)"
	same "$(cut -d' ' -f1 lines | sort | uniq -d)" ""
	grep -qE ';main;recursion(;descend){501} [0-9]+$' lines
	fdo-aggregate --format ndjson "$MADE/stacks" | fdo-aggregate --format folded | cmp - lines
}

@test "--binary keeps the stacks that end in it, with all their callers" {
	{
		image 0 /bin/app && image 1 /lib/libc.so
		echo '{"type":"stack","id":0,"unknown":true,"count":0}'
		frame 1 0 10 main 1 1
		frame 2 1 20 qsort 1 2 | sed 's/"image":0/"image":1/'
		frame 3 2 30 compare 9 4
	} | stream >in
	expected=$'[unknown];main 1\n[unknown];main;qsort;compare 4'
	same "$(fdo-aggregate --format folded --binary app in)" "$expected"
	same "$(fdo-aggregate --format ndjson --binary app in | fdo-aggregate --format folded)" "$expected"
}

@test "go tool pprof reads own and inclusive weights, and files and lines" {
	need go
	fdo-aggregate --format pprof -o profile "$MADE/stacks"
	go tool pprof -symbolize=none -top -nodefraction=0 -filefunctions profile >top
	grep "of $(ran_in) total" top
	grep -E "^ *$(ran_in work) .* $(ran_in work collatz_step) .* work .*/work.h$" top
	grep -E "^ *($(ran_in fibonacci)) .* \1 .* fibonacci .*/calls.c$" top
}

inlined_sample() {
	echo '{"type":"sample","stack":[],"count":2,"event":"cpu-clock","period":5000000,"comm":"ui",
		"frames":[{"path":"[kernel.kallsyms]","offset":"0xf00","kernel":true},
		{"path":"/bin/app","offset":"0x10","symbol":"outer","file":"a.c","line":7,
			"inlined":[{"symbol":"inner","file":"a.h","line":3}]},
		{"path":"/tmp/perf-1.map","offset":"0x20","symbol":"script"}]}' | jq -c . | stream
}

@test "go tool pprof reads samples with their unit and inlined frames" {
	need go
	inlined_sample | fdo-aggregate --format pprof -o profile
	run -0 go tool pprof -symbolize=none -traces -lines profile
	contains "$output" "Type: cpu-clock"
	contains "$(xargs <<<"$output")" "5ms [kernel.kallsyms][+f00] inner a.h:3 (inline) outer a.c:7 script"
}

@test "options name, mark and weigh sampled frames, also after a partial profile" {
	inlined_sample >whole
	fdo-aggregate --format ndjson -o part whole
	for input in whole part; do
		folded() { fdo-aggregate --format folded "$@" $input; }
		same "$(folded)" 'script;outer;inner;[kernel.kallsyms][+f00] 5000000'
		same "$(folded --unnamed binary --thread-names --weight count)" \
			'ui;script;outer;inner;[kernel.kallsyms] 2'
		same "$(folded --unnamed unknown --mark kernel,jit,inline)" \
			'script_[j];outer;inner_[i];unknown_[k] 5000000'
	done
	sample '"period":3' f | sed 's/"symbol"/"file":"f.c","line":9,&/' | stream |
		fdo-aggregate --format top | grep -E '100.00% +3  f.c:9  \(f\)'
}

@test "--hide-art leaves out the interpreter between Java methods, but not what they call" {
	jq -nc '{type: "sample", stack: [], count: 1, frames: [
		["/lib64/libart.so", "art::Wait"], ["/boot.oat", "art_jni_trampoline"],
		["[JIT app cache]", "B.hot"], ["/base.vdex", "B.hot"], ["/lib64/libart.so", "Execute"],
		["/base.vdex", "A.run"], ["/lib64/libart.so", "Invoke"], ["/libc.so", "start"]
		] | map({path: .[0], symbol: .[1], offset: "0x1"})}' | stream >in
	same "$(fdo-aggregate --format folded --hide-art in)" "start;A.run;B.hot;art::Wait 1"
}

@test "samples of different events are never added up" {
	{
		sample '"event":"cycles","period":10' f && sample '"event":"cycles","period":10' f
		sample '"event":"faults","period":7' g && sample '"event":"idle","period":0' h
	} | stream >in
	run -0 --separate-stderr fdo-aggregate --format folded in
	same "$output" "f 20"
	contains "$stderr" $'showing only cycles; for the other samples give one of:\n  --event faults'
	run -0 --separate-stderr fdo-aggregate --strict --format folded --event faults in
	same "$output" "g 7"
	[[ $stderr != *"showing only"* ]]
	run -1 fdo-aggregate --strict --format folded in
	sed -E 's/"event":"/&heap-/' in | fdo-aggregate --strict --format folded
	refuses "no sample is of the event 'x'" --format folded --event x in
	refuses "every sample of idle weighs 0" --format folded --event idle in
	refuses "the input is trace" --format folded --event x "$MADE/stacks"
	sample '"event":"cycles"' f | stream >bare
	run -0 fdo-aggregate --format folded in bare
	contains "$output" "give --weight count"
}

@test "callgrind_annotate reads inclusive costs, counting recursion once, and true calls" {
	need callgrind_annotate
	fdo-aggregate --format callgrind -o profile "$MADE/stacks"
	callgrind_annotate --inclusive=yes --threshold=100 --auto=no --tree=caller profile |
		tr -d , >report
	grep -E "^ *$(ran_in) .* PROGRAM TOTALS" report
	grep -E "^ *$(ran_in work collatz_step) .* \* .*work.h:work " report
	grep -E "^ *$(ran_in fibonacci) .* \* .*calls.c:fibonacci " report
	grep -E "< .*calls.c:fibonacci \(176x\)" report
	grep -E "< .*calls.c:descend \(500x\)" report
	grep -E "< .*calls.c:tail_calls \(40x\)" report
}

@test "callgrind's inclusive cost of a function counts its time as a root too" {
	need callgrind_annotate
	{ image 0 /a && frame 0 - 10 f 0 5 && frame 1 - 20 g 0 1 && frame 2 1 10 f 2 20; } | stream |
		fdo-aggregate --format callgrind -o profile
	callgrind_annotate --inclusive=yes --threshold=100 profile | grep -E '^25 .*:f '
}

@test "timeline has a nested slice for each call, as long as its instructions" {
	fdo-aggregate --format timeline -o timeline "$MADE/ordered"
	jq -r 'reduce (.traceEvents[] | select(.ph == "B" or .ph == "E")) as $event ({open: [], now: 0};
		if $event.ts < .now then error("backwards") else .now = $event.ts end |
		if $event.ph == "B" then .open += [$event] | .calls[$event.name] += 1
		elif .open[-1].name != $event.name then error("not nested")
		else .time[$event.name] += $event.ts - .open[-1].ts | .open |= .[:-1] end) |
		"\(.open | map(.name) | [first, last] | join(",")) \(.calls.fibonacci) \(.calls.descend) \(.time.work)"' timeline >summary
	same "$(<summary)" "_start,_exit 177 501 $(ran_in work collatz_step)"
	grep '"thread_name","args":{"name":"calls"}' timeline
}

slices() {
	fdo-aggregate --format timeline "$@" | jq -r '[.traceEvents[] | "\(.ph)\(.ts):\(.name)"] | join(" ")'
}

@test "timeline joins samples that share frames, and ends slices at a pause" {
	clock='"tid":3,"event":"cpu-clock","period":1000'
	{
		sample "$clock"',"time":"1005"' f main && sample "$clock"',"time":"2000"' g main
		sample '"event":"faults","time":"2500"' x && sample "$clock"',"time":"9000"' main
	} | stream >in
	same "$(slices in 2>remarks)" "B1.005:main B1.005:f E2:f B2:g E3:g E3:main B9:main E10:main"
	grep -e '--event faults' remarks
	same "$(slices --event faults in)" "B2.5:x E1002.5:x"
	run -1 fdo-aggregate --format timeline --event none in
	contains "$output" "no sample is of the event"
	run -1 fdo-aggregate --format timeline --binary none in
	contains "$output" "matched nothing"
}

@test "timeline is written while its input is still open, in memory that does not grow" {
	need /usr/bin/time
	call='{"type":"call","event":"enter","image":0,"offset":"0x10","depth":0,"insns":1,"symbol":"f"}'
	mkfifo first
	# The input ends only once some output has come.
	{ image 0 /a && yes "$call" | head -5000 && read -rt 60 <>first && touch early; } | stream |
		fdo-aggregate --format timeline | { head -1 >start && echo >first && cat >/dev/null; }
	[ -e early ]
	grep traceEvents start
	for calls in 1000 200000; do
		{ image 0 /a && yes "$call" | head -$calls; } | stream |
			/usr/bin/time -f %M -o peak$calls fdo-aggregate --format timeline | grep -c '"B"' >slices
		same "$(<slices)" $calls
	done
	[[ -n ${SANITIZE-} ]] || (($(<peak200000) < $(<peak1000) + 1024))
}

@test "hostile names stay text in folded lines, tables, messages, JSON and callgrind" {
	name='a;b 1\nc\r\u001b[2J\u009b\u202e\"\\\uefff'
	shown='a;b 1\x0ac\x0d\x1b[2J\xc2\x9b\xe2\x80\xae"\\xff'
	{
		image 0 "/$name" && frame 0 - 10 "$name" 1 5 && range 0 10 10 5 "\"symbol\":\"$name\""
		printf '{"type":"call","event":"enter","image":0,"depth":0,"insns":0,"symbol":"%s"}\n' "$name"
	} | stream >in
	same "$(fdo-aggregate --format folded in)" "${shown/;/:} 5"
	contains "$(fdo-aggregate --format top in)" "5  $shown  ($shown)"
	contains "$(fdo-aggregate --format callgrind in)" $'\nfn=(1) '"$shown"$'\n0x10 0 5'
	same "$(fdo-aggregate --format timeline in | jq -r '.traceEvents[0].name')" "$shown"
	same "$(fdo-aggregate in | wc -l)" 7
	refuses "a copy that is not stripped" --format symbol-order in
	contains "$stderr" '\x1b[2J'
	refuses "matched nothing" --binary none in
	run -1 grep -P '[^\n -~]' <<<"$stderr"
}

@test "branch-list holds the summed atoms of each binary" {
	atoms() {
		echo "{\"type\":\"atoms\",\"path\":\"$1\",$2,\"atoms\":\"$3\",\"count\":$4}"
	}
	kernel='"kind":"kernel","vaddr":"0xffff0010","kernel_start":"0xffff0000"'
	{
		atoms /b '"vaddr":"0x20","thumb":true' N 1 && atoms /b '"vaddr":"0x10"' EEEEEEEEN 2
		atoms /a "$kernel" E 4 && atoms /b '"vaddr":"0x10"' EEEEEEEEN 3
	} | stream >in
	fdo-aggregate --format ndjson in in | fdo-aggregate --format branch-list | perf-split >out
	same "$(grep '"atoms"' out)" "$(atoms /a "$kernel" E 8
		atoms /b '"vaddr":"0x10"' EEEEEEEEN 10
		atoms /b '"vaddr":"0x20","thumb":true' N 2)"
}
