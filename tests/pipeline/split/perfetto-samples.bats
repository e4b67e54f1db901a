#!/usr/bin/env bats
# The kinds of sample in a Perfetto trace, and the forms that its file can take.

load ../helpers/common
load ../helpers/perfetto

# dump SAMPLE [DUMP_FIELDS] [PACKET_FIELDS]: a packet of a heap profile, of call stack 1.
dump() {
	echo "sequence: 1 heap { ${3:-} dumps { pid: 7 ${2:-} samples { callstack: 1 $1 } } }"
}

@test "a PerfSample has its thread, CPU, event, and time on the boot clock" {
	trace "$START defaults { clock: 3 perf { timebase { name: \"cycles\" } } }" \
		'sequence: 1 time: 50 perf_sample { callstack: 1 pid: 7 tid: 8 cpu: 0 }' \
		'sequence: 1 time: 60 clock: 6 perf_sample { callstack: 1 pid: 7 tid: 9 cpu: 2 }' \
		'sequence: 1 time: 5 clock: 64 perf_sample { callstack: 1 }' \
		'clocks { readings { clock: 3 time: 10 } readings { clock: 6 time: 1010 } }' \
		'process_tree { processes { pid: 7 arguments: ["app", "-x"] } threads { tid: 8 name: "worker" } }'
	yields '[.time, .pid, .tid, .cpu, .comm, .event, .count]' '["1050",7,8,0,"worker","cycles",1]' \
		'["60",7,9,2,"app","cycles",1]' '[null,null,null,null,null,"cycles",1]'
	gives "--tid 9 trace" 'of("sample").time' '"60"'
	gives "--cpu 0 --time 1000, trace" 'of("sample").time' '"1050"'
}

@test "what the profiler lost is counted" {
	trace "$START" 'perf_sample { records_lost: 5 }' 'perf_sample { skip_reason: 2 }' \
		'perf_sample { skip_reason: 4 }' "${SAMPLE/\{/\{ unwind_error: 3}" "${SAMPLE/\{/\{ unwind_error: 1}"
	gives trace 'of("gap") | [.reason, .count]' '["lost_records",5]' '["lost_records",1]'
	counts samples=2 lost_records=5 skipped_samples=1 unwind_errors=1
}

@test "streamed samples are the sequence's thread's, and timed each from the last" {
	local thread
	for thread in 'thread { pid: 7 tid: 8 name: "io" microseconds: 100 }' \
		'track { thread { pid: 7 tid: 8 name: "io" microseconds: 100 } }'; do
		trace "$START $thread" 'sequence: 1 streamed { callstacks: [1, 9] microseconds: [1, 2] }' \
			'sequence: 1 streamed { callstacks: 1 microseconds: 4 }'
		yields '[.time, .pid, .tid, .comm, names]' '["101000",7,8,"io","main;work"]' \
			'["107000",7,8,"io","main;work"]'
		counts samples=2 invalid_callstack_ids=1
	done
}

@test "a StackSample's stack and contexts are inline, interned or the default" {
	trace "$START defaults { stack { counter { name: \"wall\" unit: 1 } } }" \
		'sequence: 1 interned { tasks { id: 1 pid: 7 tid: 8 } executions { id: 1 cpu: 3 }
			counters { id: 1 name: "mapped" unit_name: "pages" multiplier: 4 } }' \
		'sequence: 1 stack_sample { task_id: 1 execution_id: 1 counter_id: 1 callstack: 1 weight: 5 }' \
		'sequence: 1 stack_sample { task { pid: 2 } execution { cpu: 1 } weight: 6
			stack { frames { function: "f" } frames { function: "g" } } }' \
		'sequence: 1 stack_sample { task_id: 2 callstack: 1 }' 'sequence: 1 stack_sample { stack { } }'
	yields '[.pid, .tid, .cpu, .event, .period, .unit, names]' '[7,8,3,"mapped",20,"pages","main;work"]' \
		'[2,null,1,"wall",6,"nanoseconds","f;g"]'
	counts samples=2 invalid_context_ids=1 empty_callstacks=1
}

@test "heap dumps hold running totals, and samples what each added" {
	trace "$START" "$(dump 'allocations: 2 allocated: 100')" \
		"$(dump 'allocations: 5 allocated: 160 frees: 1 freed: 40')" \
		"$(dump 'allocations: 4 allocated: 150')"
	yields '[.event, .count, .period]' '["heap-allocated",2,100]' '["heap-allocated",3,60]' \
		'["heap-freed",1,40]' '["heap-live",4,120]'
	counts samples=4 invalid_heap_totals=1
	[[ $(etm-profile -q --format folded trace) == 'main;work 160' ]]
	[[ $(etm-profile --format folded --event heap-live trace) == 'main;work 120' ]]
}

@test "heaps and processes are apart, and ART's frees are ignored" {
	local sample='allocations: 1 allocated: 8 frees: 1 freed: 8'
	trace "$START" "$(dump "$sample" 'heap: "libc.malloc"')" "$(dump "$sample" 'heap: "com.android.art"')" \
		"$(dump "$sample" 'heap: "libc.malloc"' | sed 's/pid: 7/pid: 8/')"
	yields '"\(.pid) \(.heap) \(.event)"' '"7 libc.malloc heap-allocated"' '"7 libc.malloc heap-freed"' \
		'"7 com.android.art heap-allocated"' '"8 libc.malloc heap-allocated"' \
		'"8 libc.malloc heap-freed"' '"7 com.android.art heap-live"'
}

@test "dumps at the peak do not add up" {
	trace "$START" "$(dump 'peak: 50 peak_allocations: 2' 'first_interval: 1')" \
		"$(dump 'peak: 30 peak_allocations: 3' 'first_interval: 1')"
	yields '[.event, .count, .period]' '["heap-peak",3,30]'
}

@test "a dump may bring its own tables, in its last packet" {
	trace "$(dump 'allocations: 1 allocated: 8' '' 'continued: true')" \
		'sequence: 1 heap { texts { id: 1 text: "old" } texts { id: 2 text: "lib.so" }
		mappings { id: 1 path_parts: 2 } frames { id: 1 name: 1 mapping: 1 } callstacks { id: 1 frames: 1 } }' \
		"$(dump 'allocations: 2 allocated: 16')"
	yields '[names, .frames[0].path, .period]' '["old","/lib.so",8]' '["old","/lib.so",8]'
	counts samples=2 invalid_callstack_ids=1
}

@test "a dump that lacks a packet, overran or never ends is incomplete" {
	trace "$START" "$(dump '' '' 'index: 0')" "$(dump '' 'overran: true' 'index: 2 continued: true')"
	yields .
	counts incomplete_heap_dumps=3
}

@test "field numbers are Perfetto's, and repeated numbers may be packed" {
	need python3
	python3 - >trace <<-'END'
		import sys, zlib
		def number(n):
		    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + number(n >> 7)
		def f(key, *parts):
		    if isinstance(parts[0], int):
		        return number(key << 3) + number(parts[0])
		    return number(key << 3 | 2) + number(sum(map(len, parts))) + b"".join(parts)
		def text(key, value):
		    return f(key, f(1, 1), f(2, value))
		mapping = f(19, f(1, 1), f(2, 1), f(3, 0x100), f(4, 0x7000), f(5, 0x8000), f(6, 0x20), f(7, b"\1\1"), f(8, 0x300))
		tables = f(12, text(16, b"\xab"), text(17, b"a.apk"), text(5, b"f"), mapping,
		           f(6, f(1, 1), f(2, 1), f(3, 1), f(4, 0x224)), f(7, f(1, 1), f(2, b"\1\1")))
		start = f(1, f(10, 5), f(13, 1), tables, f(44, f(1, 7), f(2, 8), f(6, 100)))
		streamed = f(1, f(10, 5), f(13, 2), f(54, f(1, b"\1"), f(2, b"\3")))
		# One zstd frame, of one block that is stored as it is.
		zstd = b"\x28\xb5\x2f\xfd\x20" + bytes([len(streamed), len(streamed) << 3 | 1, 0, 0]) + streamed
		sys.stdout.buffer.write(f(1, f(50, zlib.compress(start + streamed))) + f(1, f(133, zstd))
		                        + f(1, f(10, 5), f(42, 1)) + streamed)
	END
	yields '[.time, .tid, .stack[1], .frames[1][]]' \
		'["103000",8,"0x7004","/a.apk/a.apk","0x304","ab","0x224","f"]' \
		'["106000",8,"0x7004","/a.apk/a.apk","0x304","ab","0x224","f"]'
	counts samples=2 packet_drops=1 skipped_packets=1
}

@test "a trace may be compressed as a whole, piped, or several joined" {
	need zstd
	trace "$START" "$SAMPLE"
	cat trace trace | perf-split >expected
	[[ $(grep -c '"sample"' expected) == 2 ]]
	cat trace trace | zstd | perf-split | cmp - expected
	cat <(gzip <trace) <(gzip <trace) | perf-split | cmp - expected
	gzip <trace | head -c -4 >short.gz
	refuses short.gz "the compressed data ends too soon"
}

@test "a damaged packet voids every sequence, and a cut one costs only itself" {
	local damage
	packets "$START" "$SAMPLE" >whole
	printf '\x0a\x02\x62\x05' >overlong-field
	packets 'zlib_packets: "junk"' >not-zlib
	packets "zlib_packets: $(printf junk | gzip | quoted)" >not-packets
	for damage in overlong-field not-zlib not-packets; do
		cat whole "$damage" <(packets "$SAMPLE") whole whole | head -c -1 >trace
		gives trace 'of("sample").count, of("gap").reason' 1 '"damaged"' 1 '"truncated"' '"lost_records"'
		says "trace: byte $(wc -c <whole): "
	done
	cat whole - <<<junk >trace
	refuses trace "the trace is damaged: no packet begins here"
}

@test "a trace without call stacks says how to record them, and text is no trace" {
	trace 'time: 1'
	yields .
	says "record it with the linux.perf or android.heapprofd data source"
	printf '\n\n%0100d\n' 0 >text
	refuses text "not a perf.data, a branch list or a Perfetto trace"
}

@test "a trace past a limit is refused" {
	need zstd
	need_plain_build
	ulimit -v 300000
	packets "zstd_packets: $(head -c 80M /dev/zero | zstd | quoted)" >trace
	refuses trace "byte 0: decompresses to more than the limit of 67108864 bytes"
	packets "zlib_packets: $(packets 'zlib_packets: "x"' | gzip | quoted)" >trace
	refuses trace "compressed packets are nested beyond the limit of 1"
	{ packets "$START" "$SAMPLE" && printf '\x0a\xff\xff\xff\xff\x7f'; } >trace
	refuses trace "a packet of 34359738367 bytes is over the limit"
	# Each two bytes are an empty mapping, which takes a hundred in memory.
	{ printf '\x0a\x86\x80\x80\x04\xaa\x02\x80\x80\x80\x04' && yes '"' | tr '\n' '\0' | head -c 8M; } >big
	cat <(packets "$START" "$SAMPLE") big >trace
	yields .count 1
	says "the message unpacks to more than the limit of 134217728 bytes"
	trace "${START/frames: \[/frames: [$(printf '1, %.0s' {1..16383})}" "$SAMPLE"
	refuses trace "deeper than the limit of 16384 frames"
	trace "${START/frames: \[/frames: [$(printf '1, %.0s' {1..999})}" \
		"sequence: 1 interned { function_names { id: 1 text: \"$(printf %09000d 0)\" } }" "$SAMPLE"
	refuses trace "names pass the limit of 8388608 bytes"
}

# shellcheck disable=SC2016 # awk's
@test "the corpus's traces give the stacks and weights that Perfetto does" {
	need_corpus
	local expected=$CORPUS/perfetto/expected
	folded() {
		etm-profile -q --format folded "${@:2}" "$CORPUS/perfetto/$1.pftrace"
	}
	# sum NAME COLUMN [CONDITION]
	sum() {
		awk -F, "NR > 1 ${3:+&& $3} { sum += \$$2 } END { print sum < 0 ? -sum : sum }" "$expected/$1.csv"
	}
	[[ $(folded perf_sample_switch_interp) == \
		"$(tail -n +2 "$expected/perf_sample_switch_interp.csv" | cut -d'"' -f6 | paste -sd';') 1" ]]
	[[ $(folded heap_profile_jit | cut -d' ' -f1) == "$(tail -n +2 "$expected/heap_profile_jit.csv" | cut -d'"' -f2)" ]]
	# The tables number the call sites: 2 is the third frame of the first stack, and 3 ends the second.
	[[ $(folded heap_profile_dump_max) == \
		"f1;f2 $(sum heap_profile_dump_max 7 '$5 == 3')"$'\n'"f1;f2;f3 $(sum heap_profile_dump_max 7 '$5 == 2')" ]]
	[[ $(folded heap_profile_dump_max --weight count) == \
		"f1;f2 $(sum heap_profile_dump_max 6 '$5 == 3')"$'\n'"f1;f2;f3 $(sum heap_profile_dump_max 6 '$5 == 2')" ]]
	[[ $(folded heap_profile_tracker_new_stack) == "unknown[+123] $(sum heap_profile_tracker_new_stack 7 '$7 > 0')" ]]
	[[ $(folded heap_profile_tracker_new_stack --event heap-freed) == \
		"unknown[+123] $(sum heap_profile_tracker_new_stack 7 '$7 < 0')" ]]
	[[ $(folded stack_sample) == \
		"foo $(sum stack_sample 4 '$1 > 1000')"$'\n'"main;foo $(sum stack_sample 4 '$1 == 1000')" ]]
}
