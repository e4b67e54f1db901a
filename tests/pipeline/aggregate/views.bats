#!/usr/bin/env bats
# What the views share: weights, names, threads and the comparison of two profiles.
# shellcheck disable=SC2154 # $stderr is set by run
load ../helpers/common
load ../helpers/truth
load ../helpers/aggregate

# weight TOTAL OUTSIDE UNKNOWN
weight() {
	echo "{\"type\":\"weight\",\"unit\":\"cycles\",\"total\":$1,\"outside\":$2,\"intervals\":9,\"unknown_intervals\":$3}"
}

timed_stacks() {
	{
		image 0 /bin/app
		frame 0 - 90 main 1 10 '"cycles":15' && frame 1 0 20 divide 2 5 '"cycles":60'
		frame 2 0 10 free 1 5 && weight 100 25 2
	} | stream
}

@test "cycles add up to the total in every view, with a row for untraced code, also after merging" {
	timed_stacks >whole
	fdo-aggregate --format ndjson whole whole >twice
	same "$(fdo-aggregate -q --format folded --weight cycles twice)" '[outside traced code] 50
main 30
main;divide 120'
	run -0 --separate-stderr fdo-aggregate --format top --weight cycles twice
	contains "$output" '   self    total  cycles  instructions    CPI  function
 60.00%   60.00%     120            10  12.00  divide  (app)
 25.00%   25.00%      50             0      -  [outside traced code]
 15.00%   75.00%      30            20   1.50  main  (app)
  0.00%    0.00%       0            10   0.00  free  (app)'
	contains "$output" "unknown length, left out: 4"
	contains "$stderr" "left out: 4"
	fdo-aggregate -q --format flamegraph --weight cycles twice | grep -F 'main&#10;150 cycles (75.00%), 3.75 CPI'
	same "$(fdo-aggregate -q --format ndjson --binary app twice | jq -c 'select(.type == "weight") | [.total, .outside]')" '[150,0]'
	same "$(fdo-aggregate --format folded twice)" $'main 20\nmain;divide 10\nmain;free 10'
}

@test "callgrind_annotate reads cycles with instructions beside them" {
	need callgrind_annotate
	timed_stacks | fdo-aggregate -q --format callgrind --weight cycles -o profile
	callgrind_annotate --inclusive=yes --threshold=100 --show-percs=no profile >report
	grep -E '^ *100 +20 +PROGRAM TOTALS' report
	grep -E '^ *75 +20 .*:main ' report
}

@test "a weight that the input lacks is refused with the way to get it" {
	{ image 0 /a && frame 0 - 10 f 1 1; } | stream >plain
	{ image 0 /a && frame 0 - 10 f 1 1 && weight 0 0 0 | sed 's/:9/:0/'; } | stream >uncounted
	sample '"event":"faults","period":3' f | stream >sampled
	timed_stacks >timed
	refuses "give etm-decode --weight cycles" --format top --weight cycles plain
	refuses "cs_etm/cycacc" --format folded --weight cycles uncounted
	refuses "give etm-decode --weight time" --format top --weight time timed
	refuses "samples of faults do not measure that" --format top --weight cycles sampled
	refuses "those of Arm SPE do" --format top --weight latency sampled
	fdo-aggregate --format ndjson -o mixed timed plain
	refuses "only some of the recordings have cycles" --format top --weight cycles --strict mixed
	contains "$(fdo-aggregate -q --format top --weight cycles mixed)" "Only some of the recordings"
	same "$(sample '"period":3,"latency":40' f | stream | fdo-aggregate -q --format folded --weight latency)" "f 40"
}

@test "top and the flame graph say how many samples there are, and what was lost" {
	{
		sample '"event":"cpu-clock","period":250' f && sample '"event":"cpu-clock","period":1000' f
		echo '{"type":"gap","reason":"lost_records","count":3}'
	} | stream >in
	for format in top flamegraph; do
		fdo-aggregate -q --format $format -o out in
		grep -F '2 samples, standing for 1,250 nanoseconds of cpu-clock.' out
		grep -F 'The input has 3 gaps' out
	done
}

# As samples at each of the addresses that ran, one for each time.
as_samples() {
	jq -c 'if .type == "range" then
			(.vaddr[2:] | explode | reduce .[] as $c (0; . * 16 + $c - if $c > 96 then 87 else 48 end)) as $at |
			.count as $count | range(.insns) | {type: "sample", pid: 1, count: $count, at: ($at + 4 * .)}
		elif .type == "begin" then ., {type: "mmap", pid: 1, addr: "0x400000", size: 1000000, offset: "0x0", path: "/bin/demo"}
		elif .type == "end" then {type} else empty end' "$1" |
		gawk 'match($0, /"at":([0-9]+)/, at) { sub(/"at":[0-9]+/, sprintf("\"stack\":[\"0x%x\"]", at[1])) } 1'
}

@test "top has one rule for counts, stacks and samples, with inlining and without symbols" {
	need aarch64-linux-gnu-strip gawk
	functions() { fdo-aggregate -q --format top --rows 0 "$@" | awk '/function$/, /^$/ { if (NF > 2 && $(NF - 2) + 0) print $(NF - 2), $(NF - 1) }' | sort; }
	cp -r "$ROOT/tests/demo/root" .
	perf-split "$ROOT/tests/demo/perf.data" | etm-frames >trace
	for state in whole stripped; do
		[[ $state == whole ]] || aarch64-linux-gnu-strip root/bin/demo
		etm-decode -q --symfs root <trace | va-resolve --lines >counts
		etm-decode -q --symfs root --stacks <trace | va-resolve --lines >stacks
		as_samples counts | va-resolve -q --symfs root >samples
		functions counts >$state
		same "$(functions stacks)" "$(<$state)"
		same "$(functions samples)" "$(<$state)"
		same "$(fdo-aggregate -q --format ndjson samples | functions)" "$(<$state)"
		functions --inlined counts >$state.inlined
		same "$(functions --inlined samples)" "$(<$state.inlined)"
	done
	address=$(aarch64-linux-gnu-nm "$ROOT/tests/demo/root/bin/demo" | awk '$3 == "by_spelling" { print $1 }')
	grep -Fx "$(awk '$2 == "by_spelling" { print $1 }' whole) demo[+$(printf %x "0x$address")]" stripped
	grep system_call whole.inlined
	run -1 grep system_call whole
}

@test "top has tables by process and thread, which outlast a partial profile" {
	{
		echo '{"type":"task","event":"comm","pid":5,"tid":5,"comm":"db"}'
		echo '{"type":"task","event":"fork","pid":5,"tid":6,"parent_pid":5,"parent_tid":5}'
		echo '{"type":"task","event":"comm","pid":5,"tid":7,"comm":"flush"}'
	} >tasks
	{
		cat tasks && image 0 /a
		range 0 10 10 1 '"pid":5,"tid":6' && range 0 10 10 3 '"pid":5,"tid":7'
	} | stream >counts
	{ cat tasks && for tid in 6 7 7 7; do sample "\"pid\":5,\"tid\":$tid" f; done; } | stream >samples
	for input in counts samples; do
		fdo-aggregate -q --format ndjson --per-thread $input | fdo-aggregate -q --format top --per-thread >tables
		contains "$(xargs <tables)" "process 100.00% 4 5 db self"
		contains "$(xargs <tables)" "thread 75.00% 3 7 flush (5 db) 25.00% 1 6 db (5 db) self"
	done
}

@test "long C++ names are shortened to fit, and only then" {
	long=_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE4findERS7_
	{ image 0 /app && frame 0 - 10 $long 1 9 && frame 1 - 20 _Z1fi 1 1; } | stream >in
	COLUMNS=80 fdo-aggregate --format top in >tables
	grep -F ' std::_Rb_tree<...>::find  (app)' tables
	grep -F ' f(int)  (app)' tables
	(($(wc -L <tables) <= 80))
	COLUMNS=80 fdo-aggregate --format top --names full in | grep -F "$(c++filt $long)"
	fdo-aggregate --format flamegraph in | grep -F '>std::_Rb_tree&#60;...&#62;::find</text>'
	while read -r symbol short; do
		same "$({ image 0 /a && frame 0 - 10 "$symbol" 1 1; } | stream | fdo-aggregate --format folded --names short)" "$short 1"
	done <<-'END'
		_ZSt3maxIiERKT_S2_S2_ std::max<...>
		_ZNK1AltERKS_ A::operator<
		_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc std::operator<< <...>
		_ZN12_GLOBAL__N_11AclEi.cold (anonymous namespace)::A::operator() [clone .cold]
		_ZZ4mainENKUliE_clEi main::{lambda#1}::operator()
		_ZThn8_N1B1fEv non-virtual thunk to B::f
		_Znwm@plt operator new@plt
		main.(*T).Run main.(*T).Run
	END
}

# build PATH OFFSET NAME:COUNT...: main calls each.
build() {
	local id=0 each
	{
		image 0 "$1" && frame 0 - "$2" main 1 100
		for each in "${@:3}"; do
			id=$((id + 1)) && frame $id 0 "$2$id" "${each%:*}" 1 "${each#*:}"
		done
	} | stream | fdo-aggregate --format ndjson
}

@test "--diff matches functions by name across builds" {
	build /old/app 1 parse:200 scan.part.0:400 gone:300 >old
	build /new/app 2 scan.isra.1:300 parse:700 fresh:900 >new
	same "$(fdo-aggregate --format top --diff old new)" 'change   percent  before  instructions  binary
 +1000  +100.00%    1000          2000  app

change   percent  before  instructions  function
  +900       new       0           900  fresh
  +500  +250.00%     200           700  parse
  -300  -100.00%     300             0  gone
  -100   -25.00%     400           300  scan
    +0    +0.00%     100           100  main

The change from old is +1,000 (+100.00%).'
	fdo-aggregate --format top --diff old --normalize new | grep -E '^ +\+300 +\+75.00% +400 +700  parse'
	fdo-aggregate --format flamegraph --diff old -o graph.svg new
	grep -E '>parse&#10;700 instructions \(35.00%\), \+500 \(\+250.00%\).*hsl\(4,' graph.svg
	grep -E '>scan&#10;.*, -100 \(-25.00%\).*hsl\(215,' graph.svg
	grep 'they had 300 instructions' graph.svg
}

@test "--diff refuses a profile that is not like the input" {
	build /app 1 f:1 >stacks
	ran /app 1 >counts
	sample '"event":"cycles"' f | stream >samples
	refuses "--diff counts: it has no call stacks" --format flamegraph --diff counts stacks
	refuses "it has no samples of cycles" -q --format top --diff stacks samples
	refuses "it has no counts from trace" --format top --diff samples stacks
	refuses "missing" --format top --diff missing stacks
	run -2 fdo-aggregate --format folded --diff stacks stacks
}

@test "annotate has objdump's instructions, the emulator's counts, and where branches went" {
	need aarch64-linux-gnu-objdump gawk
	demo=$ROOT/tests/demo
	etm-profile -q --symfs "$demo/root" --format annotate --function . --source-map ".=$demo" "$demo/perf.data" >all
	gawk -F '[-:]' '/^\w+-\w+:/ { for (at = strtonum("0x" $1); at <= strtonum("0x" $2); at += 4) ran[at] += $3 }
		END { for (at in ran) printf "%x %d\n", at + 0x400000, ran[at] }' "$demo/perf.truth" | sort >counts
	aarch64-linux-gnu-objdump -d --no-show-raw-insn "$demo/root/bin/demo" | awk '/^ +4/ { print $1 + 0 ? substr($1, 1, 6) : "", $2 }' >names
	awk '$1 ~ /%$/ && $3 ~ /^4[0-9a-f]+$/ { print $3, $2, $4 }' all | sort >ours
	same "$(cut -d' ' -f1,2 ours)" "$(<counts)"
	same "$(grep -E ' (b|bl|blr|ret|ldr|str|cmp)$' ours | cut -d' ' -f1,3 | grep -vxFf names)" ""
	taken=$(awk -F: '$1 == "34c->368" { print $2 }' "$demo/perf.truth")
	grep -E "40034c .* taken $(awk -v n="$taken" '$1 == "40034c" { printf "%.2f", 100 * n / $2 }' counts)%" all
	grep -A2 ' blr ' all | grep -E "%  $(awk -F: '$1 ~ /^53c->370$/ { print $2 }' "$demo/perf.truth")  by_count$"
	grep -E 'bl .* <random_below>' all
	line=$(grep -n 'seed = seed' "$demo/demo.c")
	grep -F "demo.c:${line%%:*}  ${line#*$'\t'}" all
}

@test "annotate takes the hottest function, works on samples and partial profiles, and says what it lacks" {
	need gawk
	demo=$ROOT/tests/demo
	perf-split "$demo/perf.data" | etm-frames | etm-decode -q --symfs "$demo/root" >counts
	va-resolve --disassemble <counts >code
	run -0 --separate-stderr fdo-aggregate --format annotate code
	contains "${lines[0]}" "by_spelling  (demo): "
	contains "$stderr" "--source-map"
	same "$(fdo-aggregate --format ndjson code | fdo-aggregate -q --format annotate)" "$output"
	columns() { awk '$1 ~ /%$/ { print $1, $2, $3 }'; }
	same "$(as_samples code | va-resolve --symfs "$demo/root" --disassemble |
		fdo-aggregate -q --format annotate | columns)" "$(columns <<<"$output")"
	refuses "give va-resolve --disassemble" --format annotate counts
	refuses "matched nothing" --format annotate --function none code
}

@test "--disassemble tells A32 from T32, and names the target of a call" {
	need clang-19 ld.lld-19
	echo 'int thumb(int x) { return x * 3; } __attribute__((target("arm"))) int arm(int x) { return thumb(x) + 1; }' >a.c
	clang-19 --target=armv7-linux-gnueabihf -mthumb -O1 -fno-inline -nostdlib -fuse-ld=lld -Wl,-N,-e,arm -o app a.c
	read -r offset vaddr < <(readelf -lW app | awk '/LOAD.*E/ { print $2, $3; exit }')
	{
		image 0 "$PWD/app"
		readelf -sW app | awk '$4 == "FUNC" { print $2 }' | while read -r value; do
			printf -v at %x $(((0x$value & ~1) - vaddr + offset)) && range 0 "$at" "$at" 1
		done
	} | stream | va-resolve --disassemble >code
	same "$(jq -r 'select(.type == "code") | [.symbol, (.instructions[] | "\(.[0]):\(.[1] | split(" ")[0])", .[4] // empty)] | join(" ")' code | sort)" \
		'arm 4:push 4:blx thumb 4:add 4:pop
thumb 4:add.w 2:bx'
}
