#!/usr/bin/env bats
# Arm SPE, against the architecture's packet formats and against Linux perf.

load ../helpers/common
load ../helpers/samples
load ../helpers/truth

samples() {
	perf-split "${@:2}" 2>remarks | picks "of(\"sample\") | $1"
}

@test "the samples of a real run equal perf's, field by field" {
	need_recorder
	need perf
	cross_compile tasks -O2 -D_GNU_SOURCE "$PROGRAMS/tasks.c"
	for option in --cpus=2 --spe-switches; do
		record_program out --sample spe --period 150 "$option" '/bin/tasks threads'
		perf-split out.samples.data | "$TRUTH/check-spe" out.samples.data
	done
	record_program out --sample spe --period 150 --new-spe-header '/bin/tasks exec /bin/tasks'
	[[ $(perf-split out.samples.data | grep -c '"data_source":"l1d"') -gt 100 ]]
}

@test "every field of a record, in a file and in a pipe" {
	recording '
r = spe.recording(512, clock=(1, 3, 1000))
r.mmap(7, 0x1000, 0x1000, 0, "/bin/app")
r.comm(7, "app", tid=8)
r.trace(7, spe.context(8, level=1) + bytes(5) + op(0xffff800010000000,
    spe.operation(spe.LOAD_OR_STORE, 0x1e), spe.events(1 << 40 | 1 << 20 | 2), spe.counter(0, 300),
    spe.counter(1, 5), spe.counter(2, 6), spe.counter(4, 7), spe.data_source(14),
    spe.address(spe.DATA, 0x5a00123456789abc), spe.address(spe.PHYSICAL, 0xc500000000001234),
    spe.address(spe.PREVIOUS_TARGET, 0x1010), end=spe.timestamp(2000)))'
	want='{"type":"sample","time":"4000","pid":7,"tid":8,"cpu":0,"stack":["0xffff800010000000"],'
	want+='"kernel_frames":1,"event":"arm_spe","operation":"load",'
	want+='"operation_flags":["atomic","exclusive","acquire-release"],'
	want+='"events":["retired","l2d-miss","event-40"],"data_source_code":14,"data_source":"dram",'
	want+='"data_addr":"0x123456789abc","data_physical_addr":"0x1234","previous_target":"0x1010",'
	want+='"issue_latency":5,"translation_latency":6,"alternate_issue_latency":7,"count":1,'
	want+='"period":512,"latency":300}'
	is "$(samples . perf.data)" "$want"
	is "$(samples . < <(cat pipe.data))" "$want"
}

@test "unknown packets are skipped by their size, whatever their payload looks like" {
	recording '
r = spe.recording()
r.trace(7, op(0x1000, b"\x7f" + b"\x01\x71" * 4, b"\x21\xb0" + b"\x01" * 8, b"\xb6" + bytes(8), b"\x05",
              b"\x20\x98\x09\x00") + op(0x2000))'
	is "$(samples '[.stack[0], .latency]' perf.data)" '["0x1000",9] ["0x2000",null]'
	contains "$(<remarks)" "skipped 4 SPE packets"
}

@test "a record may lie across any boundary of what is read at once" {
	recording '
r = spe.recording()
r.trace(7, b"".join(op(4 * n, spe.counter(0, n), end=spe.timestamp(n)) for n in range(1, 20001)))'
	is "$(perf-split perf.data | jq -s 'map(.latency // 0) | add')" $((20000 * 20001 / 2))
}

@test "each CPU's data sources are read by its own design" {
	recording '
r = spe.recording(midrs=[spe.NEOVERSE_N1, 0xc00fac30, 0x480fd010])
for cpu in range(3):
    r.trace(7, op(4, spe.operation(spe.LOAD_OR_STORE), spe.data_source(8)), cpu=cpu)'
	is "$(samples .data_source perf.data)" '"l2" "l1d" null'
}

@test "loss, collisions and damage are gaps, and no record is made of the pieces" {
	recording '
r = spe.recording()
r.trace(7, op(4) + op(8)[:-3], pd.PARTIAL)
r.trace(7, op(12), pd.COLLISION)
r.trace(7, spe.events(2) + spe.END + op(16) + op(20, end=b""))'
	is "$(samples '.stack[0]' perf.data)" '"0x4" "0xc" "0x10"'
	is "$(perf-split -q perf.data | picks 'of("gap").reason')" \
		'"truncated" "collision" "bad_packet" "damaged"'
	run -1 perf-split --strict perf.data
}

@test "without context packets, the thread is the buffer's or the one that was switched in" {
	recording '
r = spe.recording()
spe.switch_cpu(r, 1, (7, 8), (9, 9))
r.trace(0, op(4, end=spe.timestamp(r.time - 5000)) + op(8, end=spe.timestamp(r.time + 1)), cpu=1)
r.trace(0, op(12), cpu=1)'
	is "$(samples '[.pid, .tid]' perf.data)" '[7,8] [9,9] [null,null]'
	contains "$(<remarks)" "1 SPE samples have no known thread"
	is "$(samples '.stack[0]' --pid 9 perf.data)" '"0x8"'
	recording '
r = spe.recording()
r.comm(7, "app", tid=8)
r.aux(7, 0, 10, tid=8)
r.auxtrace(op(4), 0, cpu=-1, tid=8)'
	is "$(samples '[.pid, .tid]' perf.data)" '[7,8]'
}

@test "a filter is named by --info, and to whoever makes the profile" {
	recording '
r = spe.recording(config=spe.BRANCH_FILTER | spe.LOAD_FILTER, config1=1 << 3, config2=40)
r.trace(7, op(4))'
	filter="only branches and loads, only with l1d-miss, only of 40 cycles or more"
	contains "$(perf-split --info perf.data)" "spe filter: $filter"
	etm-profile -q --format ndjson -o part perf.data
	contains "$(fdo-aggregate --format top part 2>&1)" "$filter"
}

@test "--sum-samples sums equal samples, but never across a change of their maps" {
	recording '
r = pd.Recording([pd.Attr(0, 0, pd.IP | pd.TID | pd.TIME | pd.PERIOD, ids=(1,))])
r.mmap(7, 0x1000, 0x1000, 0, "/one")
for pid, ip in (7, 0x1000), (7, 0x1004), (8, 0x1000), (7, 0x1000):
    r.sample(pid, ip, period=10)
    r.mmap(9, 0x1000, 0x1000, 0, "/other")
r.mmap(7, 0x1000, 0x1000, 0, "/two")
r.sample(7, 0x1000, period=10)
r.add(pd.FINISHED_ROUND)'
	for file in perf.data pipe.data; do
		is "$(perf-split --sum-samples <(cat $file) | va-resolve -q |
			picks 'of("sample") | [.frames[0].path, .count, .period]')" \
			'["/one",2,20] ["/one",1,10] [null,1,10] ["/two",1,10]'
	done
}

@test "--event picks what SPE saw, and --weight latency weighs by cycles" {
	build_leaves
	recording "
r = spe.recording(100)
r.mmap(7, 0x401000, 0x1000, $TEXT, '/bin/app')
hit, miss = (spe.operation(spe.LOAD_OR_STORE) + spe.events(bits) for bits in (6, 14))
r.trace(7, 3 * op(0x401014, hit, spe.counter(0, 4)) + op(0x401020, miss, spe.counter(0, 200)) +
        2 * op(0x40102c, spe.operation(spe.BRANCH, 1), spe.events(0x82), spe.counter(0, 15)))"
	etm-profile -q --strict --symfs root --format ndjson -o part perf.data
	while read -r want options; do
		# shellcheck disable=SC2086 # several words
		for got in "$(etm-profile --strict --symfs root --format folded $options perf.data)" \
			"$(fdo-aggregate --strict --format folded $options part)"; do
			is "$(tr ' \n' '=,' <<<"$got")" "$want"
		done
	done <<-END
		leaf=300,mid=300,
		leaf=230,mid=12, --weight latency
		leaf=1, --event l1d-miss --weight count
		leaf=30, --event branch-miss --weight latency
		leaf=200,mid=12, --event load --weight latency
	END
}

@test "each member of a group that its leader samples has what it counted since as its period" {
	recording '
fields = pd.IP | pd.TID | pd.IDENTIFIER
r = pd.Recording([pd.Attr(0, n, fields, ids=(n + 1,), read_format=12) for n in (0, 1)])
for ip, cycles, instructions in (4, 100, 30), (8, 250, 30), (12, 300, 90):
    r.sample(7, ip).body += struct.pack("<5Q", 2, cycles, 1, instructions, 2)
for attr in r.attrs:
    attr.sample_type |= pd.READ'
	is "$(samples '"\(.stack[0]) \(.event) \(.period)"' perf.data | tr -d '"')" \
		"0x4 cycles 100 0x4 instructions 30 0x8 cycles 150 0xc cycles 50 0xc instructions 60"
}
