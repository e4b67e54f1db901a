#!/usr/bin/env bats
# The records that perf-split makes of small perf.data files.

load ../helpers/common
load ../helpers/perf-split

setup_file() {
	make_cases
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "sideband comes in time order, before the trace that was stored ahead of it" {
	gives plain '[.type, .event // empty, .time // empty] | join(" ")' '"begin"' '"unit"' '"unit"' \
		'"task exec 10"' '"mmap 30"' '"mmap 31"' '"mmap 32"' '"task fork 40"' '"poke 45"' \
		'"task exit 60"' '"aux 50"' '"end"'
	gives plain 'of("begin", "poke", "end"), select(.event == "fork") | del(.type)' \
		'{"version":1,"source":"plain","format":"perf","arch":"aarch64"}' \
		'{"event":"fork","time":"40","pid":7,"tid":8,"parent_pid":7,"parent_tid":7}' \
		'{"time":"45","addr":"0xffff800010000000","old":"b2xkIQ==","new":"bmV3IQ=="}' \
		'{"chunks":1,"aux_bytes":5}'
}

@test "maps carry build ids from the feature or from their own record" {
	gives plain 'of("mmap") | [.addr, .size, .offset, .build_id, .data, (.path | explode[5])]' \
		'["0x400000",8192,"0x1000","0102030405060708090a0b0c0d0e0f10",null,97]' \
		'["0x500000",4096,"0x3000","0102030405060708090a0b0c0d0e0f10",true,97]' \
		'["0x600000",4096,"0x0","abcd",null,61439]'
	gives two-ids 'of("mmap") | .build_id' null null '"abcd"'
	says "/bin/app has several build ids"
}

@test "units of every protocol and metadata version" {
	gives units 'of("unit") | [.cpu, .protocol, .trace_id, .idr1 // .etmidr]' \
		'[0,"etmv4",16,"0x4100f422"]' '[1,"ete",18,"0x4100fff0"]' '[2,"etmv4",20,"0x4100fff0"]' \
		'[3,"ptm",22,"0x411cf312"]' '[4,"etmv3",24,"0x410cf250"]'
	gives version-0 'of("unit") | [.cpu, .trace_id, .authstatus]' '[0,16,"0x8c"]' '[1,18,"0x8c"]'
}

@test "announced trace ids replace the guesses, and belong to a sink" {
	gives hw-ids 'of("unit", "aux") | [.cpu, .trace_id, .sink]' \
		'[0,5,100]' '[1,5,200]' '[2,null,null]' '[1,null,200]'
	gives new-hw-id 'of("unit") | [.id, .cpu, .trace_id]' '[0,0,5]' '[1,0,6]'
	gives ids-wrap 'select(.trace_id == 16 or .data) | [.cpu, .sink]' \
		'[0,null]' '[48,1]' '[96,2]' '[96,2]'
}

@test "timestamps convert only if every unit counts perf's clock" {
	local clock='select(.id == 0) | [.time_shift, .time_mult, .time_zero, .time_cycles, .time_mask]'
	gives clock "$clock" '[2,3,"0x3e8","0x10","0xffff"]'
	gives clock-physical "$clock" '[null,null,null,null,null]'
	gives clock-other "$clock" '[null,null,null,null,null]'
}

@test "a raw chunk starts at its session's start or at the chunk before" {
	gives sessions-raw 'of("aux") | [text[:1], .unit, .session, .start_time, .time]' \
		'["a",0,0,"10","20"]' '["b",0,0,"20","30"]' '["c",0,2,"50","60"]' \
		'["d",1,1,"40","70"]' '["e",1,3,"80","90"]'
}

@test "a framed chunk may hold what another CPU traced earlier" {
	gives sessions-framed 'of("aux") | .start_time' '"10"' '"20"' '"40"' '"40"' '"80"'
}

@test "chunks of a thread's ring name the thread" {
	gives per-thread 'of("aux") | [text, .tid, .unit]' '["eight",8,1]' '["nine",9,1]'
	gives per-thread-sink 'of("aux") | [.tid, .cpu, .sink]' '[7,null,200]'
}

@test "the index of ids gives the CPU when records do not" {
	gives id-index 'of("aux") | [text, .unit, .time]' '["on one",1,null]'
}

@test "truncated, missing, unannounced and lost data are gaps" {
	gives losses '(of("aux") | text), (of("gap") | [.reason, .count, .bytes])' '"cut"' '"after"' \
		'["missing_aux",1,1000]' '["truncated",2,null]' '["unknown_id",1,5]' \
		'["lost_records",1,64]' '["lost_records",12,null]' '["lost_records",5,null]'
	says "AUX bytes missing"
	details "a CPU without a trace unit" "trace without an AUX record" \
		"maps, tasks or trace may be missing" samples
	says "the kernel lost 5 of the samples"
	[[ $remarks != *truncated* ]] # etm-decode's summary has that
	gives "--quiet losses" 'of("end").gaps' 22
	[[ -z $remarks ]]
	run -1 perf-split --strict losses
	[[ $output != *'"type":"end"'* ]]
}

@test "a damaged size costs no other chunk, and no byte is used twice" {
	gives overlap '(of("aux") | text), of("gap").reason' '"one....."' '"two....."' '"damaged"'
	details "AUX records claim the same bytes"
}

@test "after a hole, a chunk resumes at a whole frame" {
	gives hole '(of("aux") | [.chunk, text]), of("gap").bytes' \
		'[0,"aaaaaaaaaaaaaaaa"]' '[1,"bbbbbbbbbbbbbbbb"]' 32
}

@test "snapshots give what was not overwritten, once, and no gap" {
	gives snapshots '(of("aux") | text), (of("end") | [.overwritten_bytes, .gaps])' \
		'"aaaaaaaaaaaaaaaa"' '"bbbbbbbbbbbbbbbb"' '"cccccccccccccccc"' '[1008,null]'
	says "1.0 kB of trace is in no snapshot"
	gives snapshot-not-taken 'of("aux", "gap")'
	says "send perf SIGUSR2"
}

@test "a ring without AUX records is read buffer by buffer" {
	gives unannounced 'of("aux") | [.cpu, .format]' '[0,"framed"]' '[1,"raw"]'
}

@test "a buffer that does not decompress costs only itself" {
	gives bad-zstd-buffer '(of("aux") | text), of("gap").reason' '"kept"' '"missing_aux"' '"damaged"'
	details "a buffer cannot be decompressed"
}

@test "another kind of AUX data is named, and its sideband comes out" {
	gives spe 'of("mmap").path, of("aux"), (of("gap") | [.reason, .bytes])' \
		'"/bin/app"' '["unsupported",64]'
	says "Arm SPE"
	gives undescribed 'of("aux"), of("gap").reason' '"damaged"'
	says "no AUXTRACE_INFO record describes the trace"
}

@test "a recording without trace says so" {
	gives no-trace 'of("end")' '{"type":"end"}'
	says "no trace in the recording"
	gives no-records 'of("end")' '{"type":"end"}'
}

@test "every thread's process is known by its first use" {
	gives threads 'of("task") | [.event, .pid, .tid, .time]' '["comm",7,8,null]' \
		'["comm",7,9,null]' '["comm",7,10,null]' '["comm",7,11,null]' '["fork",7,12,"50"]' \
		'["comm",20,9,"70"]'
}

@test "without times, replaced code is ordered by record numbers where that is sound" {
	local times='of("mmap", "aux") | [.start_time, .time]'
	gives replaced-one-ring "$times" '[null,"2"]' '[null,"6"]' '[null,"3"]' '["3","7"]'
	says "record numbers stand in"
	gives replaced-two-rings "$times" '[null,"2"]' '[null,"6"]' '[null,null]' '[null,null]'
	run -1 perf-split --time 1,2 replaced-one-ring
	contains "$output" "--time cannot apply"
}

@test "without times, the exec that starts the recorded command replaces no code" {
	gives first-exec 'select(.event == "exec" or .data).time' null null
	[[ -z $remarks ]]
	gives later-exec 'select(.event == "exec" or .data).time' '"5"' '"7"'
}

@test "a branch list that was decoded while recording gives its paths" {
	gives branch-list 'of("atoms") | [.path, .build_id, .vaddr, .atoms, .count]' \
		'["/bin/app","abcd","0x1000","ENE",9]'
	[[ -z $remarks ]]
	gives branch-list-and-trace 'of("atoms", "aux").type' '"atoms"'
	says "only the list is read"
	refuses bad-branch-list "of the branch list: version 9 is not supported"
}

@test "the kernel, its modules and BPF programs" {
	gives kernel 'of("mmap", "symbol") | [.path, .kind // .name, .build_id, .anchor, .anchor_addr]' \
		'["[kernel.kallsyms]","kernel","01","_stext","0xffff800010000800"]' \
		'["/lib/modules/a.ko.xz","module","02",null,null]' \
		'["[bpf]","bpf_prog",null,null,null]' '["[bpf]",null,null,null,null]'
	gives kcore/ 'of("mmap").file' '"kcore/kcore_dir/kcore"' '"kcore/kcore_dir/kcore"' null
}

@test "sizes stay exact in jq" {
	gives vast 'of("mmap") | [.addr, .size]' \
		'["0xfff0000000000000",4503599627370495]' '["0x8000000000000000",9007199254740992]'
	gives vast-32 'select(.kind) | [.addr, .size]' '["0x0",4294967296]'
}

@test "symbols of FILE, FILE2 and kallsyms are placed as their maps are" {
	gives symbols '(of("symbol") | [.path, .name, .offset, .addr]), select(.kind).anchor_addr' \
		'"0xffff800010000000"' '"0xffff800008001000"' \
		'["/oldest","f","0x3010",null]' '["/dex","f","0x44",null]' '["/old","f","0x1010",null]' \
		'["/new","f","0x2010",null]' '["/jit","f",null,"0x20040"]' '["/map","f",null,"0x30000"]' \
		'["/a.ko","f",null,"0xffff800008001030"]' \
		'["[kernel.kallsyms]","_stext",null,"0xffff800010000000"]' \
		'["[kernel.kallsyms]","in_module",null,"0xffff800008000000"]'
	gives symbols-unneeded 'select(.name == "_stext")'
}

@test "call chains tell kernel frames from the user's" {
	gives samples 'of("sample") | [.pid, .tid, .cpu, .stack, .kernel_frames, .event, .period]' \
		'[7,7,0,["0xffff800010000000","0xffff800010000008","0x10","0x20"],2,"cycles",9]' \
		'[7,8,2,["0x10","0x20"],null,"cycles",1]' '[5,5,3,["0x30"],null,"cycles",1]'
	details "samples of virtual machines"
	gives samples-simpleperf 'of("sample") | [(.stack | length), .event]' \
		'[4,"cpu-cycles"]' '[3,"cpu-cycles"]' '[1,"cpu-cycles"]'
}

@test "each event's samples have their own fields" {
	gives two-events 'of("sample") | [.stack[0], .event, .period, .time]' \
		'["0x10","cpu-clock",50,null]' '["0x20","instructions",3,"5"]'
	says "user stacks are not unwound"
	gives "--cpu 0 two-events" 'of("sample").stack[0]' '"0x20"'
	says "--sample-cpu"
}

@test "branch stacks give branches only if they hold every branch" {
	local sample='of("sample") | [.stack, .branches]'
	gives branches-any "$sample" \
		'[["0x50","0xbad"],[{"from":"0x30","to":"0x40"},{"from":"0x10","to":"0x20"}]]'
	gives branches-call-stack "$sample" '[["0x50","0x30","0x10"],null]'
	gives branches-calls-only "$sample" '[["0x50","0xbad"],null]'
	says "record with -b"
}

@test "filters apply to samples" {
	local tids='[of("sample").tid][]'
	gives "--pid 7 samples" "$tids" 7 8
	gives "--tid 5 --tid 8 samples" "$tids" 8 5
	gives "--cpu 1-2,3 samples" "$tids" 8 5
	[[ $(perf-split --cpu ' 1 - 2, 3' --time ' 1. , 9.0' samples) == \
		"$(perf-split --cpu 1-3 --time 1000000000,9000000000 samples)" ]]
	gives "--time 1.5,2.0 samples" "$tids" 8
	gives "--time 2000000001, samples" "$tids" 5
	gives "--exclude-perf samples" "$tids" 7 8
	gives "--exclude-perf samples-simpleperf" "$tids" 5
	gives "--exclude-perf plain" 'of("select")'
	says "--exclude-perf has no effect"
}

@test "filters drop the chunks that they can, and are passed on for the rest" {
	gives "--cpu 1 sessions-raw" 'of("aux") | text[:1]' '"d"' '"e"'
	gives "--cpu 1 sessions-framed" 'of("end").chunks' 5
	gives "--time 25,45 sessions-raw" 'of("aux") | text[:1]' '"b"' '"d"'
	gives "--tid 9 per-thread" 'of("aux") | text' '"nine"'
	gives "--pid 9,7 --tid 1 --cpu 2-3 --time ,1.5 --exclude-perf samples" 'of("select")' \
		'{"type":"select","pids":[7,9],"tids":[1],"cpus":[2,3],"exclude_pids":[5],"until":"1500000000"}'
}

@test "a filter that makes no sense is wrong usage" {
	local option
	for option in --pid= --pid=1,,2 --tid=x --cpu=3-1 --cpu=0-99999999 --pid=-1 --time=5 \
		--time=2,1 --time=1.0000000001,2.0; do
		run -2 perf-split "$option" plain
	done
	run -2 perf-split --time 1,2 --time 3,4 plain
}

@test "--info says what a recording holds and needs" {
	run -0 perf-split --info plain kcore losses clock hw-ids
	contains "$output" "context ids, on the recording's clock"
	contains "$output" "CPU 1, trace id 0x5 in sink 200"
	contains "$output" "records: AUX=1 AUXTRACE=1 AUXTRACE_INFO=1 COMM=1 EXIT=1 FINISHED_ROUND=1 \
FORK=1 ITRACE_START=1 MMAP2=3 TEXT_POKE=1"
	contains "$output" "unit: 1, etmv4, CPU 1, trace id 0x12, context ids"
	contains "$output" "trace: 5 bytes in 1 chunk"
	contains "$output" "needs: 0102030405060708090a0b0c0d0e0f10 /bin/app"
	contains "$output" 'needs: abcd /lib/\xff.so'
	contains "$output" "includes: 01 [kernel.kallsyms]"
	contains "$output" "AUX bytes missing"
}

@test "standard input may be a file, a pipe or a named pipe" {
	local want
	want=$(perf-split plain | tail -n +2)
	[[ $(perf-split <plain | tail -n +2) == "$want" ]]
	[[ $(perf-split - < <(cat plain) | tail -n +2) == "$want" ]]
	[[ $(perf-split <(cat plain) | tail -n +2) == "$want" ]]
	TMPDIR=/nonexistent run -1 perf-split < <(cat plain)
	contains "$output" TMPDIR
	run -1 bash -c 'trap "" XFSZ; ulimit -f 1; cat plain | perf-split'
	contains "$output" "cannot copy standard input to a temporary file"
}

@test "each file is a stream, and a failure leaves the last one open" {
	gives "plain units" 'of("begin", "end").type' '"begin"' '"end"' '"begin"' '"end"'
	run -1 --separate-stderr perf-split plain absent units
	[[ ${lines[-1]} == '{"type":"begin","version":1,"source":"absent"}' ]]
}

@test "text after the records of a pipe is passed over" {
	gives pipe-with-text 'of("end").gaps, select(.addr == "0x400000").build_id[:4]' '"0102"' null
	says "ignoring the text"
}
