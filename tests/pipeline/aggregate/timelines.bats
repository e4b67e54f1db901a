#!/usr/bin/env bats
# The formats that follow threads through time: timeline, perfetto, latency and history.
# shellcheck disable=SC2154 # $stderr is set by run
load ../helpers/common
load ../helpers/aggregate

# calls: reads lines of "+NAME DEPTH TIME [MORE]" for an entry, and the same with - for an exit.
calls() {
	image 0 /bin/app
	awk '{ printf "{\"type\":\"call\",\"event\":\"%s\",\"image\":0,\"offset\":\"0x10\",\"pid\":7,\"tid\":7,",
			/^\+/ ? "enter" : "exit"
		printf "\"symbol\":\"%s\",\"depth\":%d,\"insns\":%d,\"time\":\"%d\"%s}\n",
			substr($1, 2), $2, NR, $3, $4 ? "," $4 : "" }'
}

edges() {
	fdo-aggregate -q --format timeline "$@" |
		jq -r '[.traceEvents[] | select(.ph != "M") | "\(.ph)\(.ts):\(.name)"] | join(" ")'
}

requests() {
	calls <<-'END' | stream
		+main 0 1000 "unseen":true
		+serve 1 2000
		+read 2 3000
		-read 2 4000
		-serve 1 5000
		+serve 1 6000
		+read 2 7000
		+wait 3 8000
		-wait 3 20000
		-read 2 21000
		-serve 1 22000
		+stop 1 23000 "interpolated":"cycles"
		-stop 1 24000 "unseen":true
		-main 0 24000 "unseen":true
	END
}

@test "a timeline is chosen by function, slowest call, duration and depth" {
	requests >in
	same "$(edges --function '^read$' in)" "B3:read E4:read B7:read B8:wait E20:wait E21:read"
	same "$(edges --function serve --slowest 1 --max-depth 2 in)" "B6:serve B7:read E21:read E22:serve"
	same "$(edges --function serve --slowest 9 in)" "$(edges --function serve in)"
	same "$(edges --min-duration 14us in)" "B1:main B6:serve B7:read E21:read E22:serve i24:[trace ends]"
	same "$(edges --min-duration '0.014 ms' in)" "$(edges --min-duration 14000 in)"
	run -1 fdo-aggregate --format timeline --function none in
	contains "$output" "--function 'none' matched nothing"
	run -1 fdo-aggregate --format timeline --min-duration 1s in
	contains "$output" "no slice lasts --min-duration"
	run -2 fdo-aggregate --format timeline --slowest 1 in
	run -2 fdo-aggregate --format timeline --min-duration 1,5ms in
	run -2 fdo-aggregate --format folded --max-depth 1 in
}

@test "a frame that the trace does not see return has no end, or ends at a mark" {
	requests >in
	same "$(edges --max-depth 2 in)" "B1:main B2:serve E5:serve B6:serve E22:serve B23:stop i24:[trace ends]"
	calls <<-'END' | stream >lost
		+f 0 1000
		-f 0 2000 "unseen":true
		+g 0 9000 "unseen":true
		-g 0 10000
	END
	same "$(edges lost)" "B1:f E2:f i2:[not traced] B9:g E10:g"
}

@test "a timeline says when its times are interpolated, and when its axis is not time" {
	label() { jq -r '.traceEvents[] | select(.name == "process_name").args.name'; }
	requests >in
	same "$(fdo-aggregate --format timeline in 2>remarks | label)" "trace (times interpolated)"
	grep interpolated remarks
	jq -c 'del(.time)' in >untimed
	same "$(fdo-aggregate --format timeline untimed 2>remarks | label)" "trace (1 us = 1 instruction)"
	grep "counts each thread's instructions" remarks
	same "$(edges --weight instructions in)" "$(edges untimed)"
	run -1 fdo-aggregate --format timeline --min-duration 1us untimed
	contains "$output" "counts instructions, not time"
	run -1 fdo-aggregate --format timeline --weight cycles in
	contains "$output" cycacc
}

@test "samples give one timeline in any order, also when they do not fit the buffer" {
	samples() {
		awk '{ printf "{\"type\":\"sample\",\"count\":1,\"tid\":%d,\"event\":\"cpu-clock\",\"period\":2000,", $1 % 2 + 1
			printf "\"time\":\"%d000\",\"frames\":[{\"symbol\":\"f%d\"}]}\n", $1, $1 / 1000 }' | stream
	}
	seq 1000 140999 | samples | fdo-aggregate --format timeline -o sorted
	seq 0 139999 | awk '{ print 1000 + $1 * 7919 % 140000 }' | samples >shuffled
	fdo-aggregate --format timeline shuffled | cmp - sorted
	same "$(grep -c '"B"' sorted)" 280
	grep -F '"ph":"B","pid":1,"tid":1,"ts":77000,"name":"f77"' sorted
	TMPDIR=/nonexistent run -1 fdo-aggregate --format timeline shuffled
	contains "$output" /nonexistent
}

@test "perfetto has the edges of the JSON timeline, by the field numbers of Perfetto's schema" {
	need protoc
	requests >in
	fdo-aggregate -q --format perfetto -o trace in
	protoc --decode_raw <trace | awk '
		/^  8: / { time += $2 } /^    9: / { type = $2 } /^    10: / { id = $2 }
		/^  12 / { interning = 1 } interning && /^      1: / { new = $2 }
		interning && /^      2: / { sub(/^ *2: "/, ""); sub(/"$/, ""); names[new] = $0 }
		/^}/ && type { if (type == 1) open[++depth] = names[id]
			print substr("BEi", type, 1) time / 1000 ":" (type == 2 ? open[depth--] : names[id]) }
		/^}/ { type = interning = 0 }' | paste -sd ' ' >decoded
	same "$(<decoded)" "$(edges in)"
	grep -a 'times interpolated' trace
}

@test "latency has the percentiles of the sorted durations, and the slowest call's window" {
	awk 'BEGIN { srand(1); for (i = 0; i < 2000; i++) print int(100 * exp(8 * rand())) }' >durations
	awk '{ print "+f 0", now += 10; print "-f 0", now += $1 }' durations | calls | stream >in
	read -r count total median p99 longest window tid name _ < <(fdo-aggregate --format latency in | sed -n 2p)
	mapfile -t sorted < <(sort -n durations)
	same "$count $total $longest $tid $name" "2000 $(awk '{ s += $1 } END { print s }' durations) ${sorted[1999]} 7 f"
	((median >= sorted[999] && median * 100 <= sorted[999] * 101))
	((p99 >= sorted[1979] && p99 * 100 <= sorted[1979] * 101))
	((${window#*,} - ${window%,*} == longest))
	grep "\"exit\".*\"time\":\"${window#*,}\"" in
}

@test "latency counts recursion once, and leaves out calls that it did not see whole" {
	calls <<-'END' | stream >in
		+main 0 100 "unseen":true
		+f 1 110
		+f 2 120
		-f 2 130
		-f 1 150
		+f 1 160
		-f 1 999 "unseen":true
		-main 0 999
	END
	same "$(fdo-aggregate --format latency in)" 'calls  total  median  p99  max  slowest  tid  function
    2     40      10   40   40  110,150    7  f  (app)

In nanoseconds, with callees.
Calls left out, as the trace lacks their start or end: 2'
	jq -c 'del(.time)' in | fdo-aggregate --format latency | grep -E '^ +2 +3 +1 +3 +3 +@2 '
	refuses "no call from start to end" --format latency --function main in
}

# ranges: reads lines of "SYMBOL OFFSET [BRANCH]".
ranges() {
	awk '{ printf "{\"type\":\"element\",\"kind\":\"range\",\"pid\":7,\"tid\":7,\"image\":0,\"symbol\":\"%s\",", $1
		printf "\"offset\":\"0x%x\",\"addr\":\"0x%x\",\"size\":8,\"insns\":2,\"ending\":\"taken\",", $2, $2
		printf "\"branch\":\"%s\"}\n", $3 ? $3 : "jump" }'
}

@test "history keeps the last rows, folds loops, and ends with the stack" {
	{
		printf '%s\n' '+main 0 1' '+old 1 2' '-old 1 3' '+die 2 4' | calls
		{ seq -f 'f%g 16' 100 && for _ in 1 2 3; do printf 'main 32 call\nstep 48 return\n'; done; } | ranges
		echo '{"type":"element","kind":"gap","tid":7,"reason":"overflow"}'
		printf 'die 64\ndie 72\n' | ranges
		echo '{"type":"element","kind":"exception","tid":7,"exception":12}'
		printf '%s\n' '-die 2 9 "unseen":true' '-main 0 9 "unseen":true' | calls
	} | stream >in
	same "$(fdo-aggregate --format history --last 6 in)" 'thread 7 of process 7, until 9

address  times  instructions  ends in  function
   0x10      1             2           f100  (app)
   0x20      3             6     call  main  (app)
   0x30      3             6   return  step  (app)
             1                         [trace lost: overflow]
   0x40      1             4           die  (app)
             1                         [data fault]

frame  stack where the trace ends
    0  die  (app)
    1  [unknown]
    2  main  (app)'
}

@test "latency and history take no more memory for a longer trace" {
	need /usr/bin/time
	need_plain_build
	for count in 1000 100000; do
		{ seq $count | awk '{ print "+f 0", $1 * 2000; print "-f 0", $1 * 2000 + $1 % 999 }' | calls &&
			seq $count | awk '{ print "f", $1, "call" }' | ranges; } | stream >in
		for format in latency history; do
			/usr/bin/time -f %M -o $format$count fdo-aggregate -q --format $format -o out in
		done
	done
	(($(<latency100000) < $(<latency1000) + 2048 && $(<history100000) < $(<history1000) + 2048))
}
