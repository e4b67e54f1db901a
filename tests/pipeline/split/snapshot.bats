#!/usr/bin/env bats
# Arm snapshots and bare buffers. Each test changes its own copy of what tools/snapshots.py writes.

load ../helpers/common
load ../helpers/perf-split

REGISTERS=TRCCONFIGR=0x40,TRCIDR0=0x28000ea1,TRCIDR2=0x20001088
TWO_UNITS="--unit $REGISTERS,TRCTRACEIDR=0x10 --unit TRCTRACEIDR=0x12"

setup_file() {
	need python3 jq
	"$ROOT/tests/tools/snapshots.py" "$BATS_FILE_TMPDIR/board"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	restore
}

restore() {
	cp "$BATS_FILE_TMPDIR"/board/* .
}

# executes COUNT ARGUMENTS: the recording decodes to so many instructions.
executes() {
	# shellcheck disable=SC2086 # several words
	contains "$(perf-split -q $2 | etm-frames | etm-decode 2>&1 >/dev/null)" " $1 instructions"
}

# refuses_edit FILE SED_SCRIPT MESSAGE
refuses_edit() {
	sed -i "$2" "$1"
	refuses . "$3"
	restore
}

# misused STATUS MESSAGE ARGUMENT...
misused() {
	run "-$1" perf-split "${@:3}"
	contains "$output" "$2"
}

@test "OpenCSD's lister reads the fixture, and finds the instructions that it is said to hold" {
	need trc_pkt_lister
	listed() {
		trc_pkt_lister -ss_dir . -decode_only -logstdout "$@" |
			awk -F'num_i\\(' 'NF > 1 { sum += $2 } END { print sum }'
	}
	[[ $(listed -src_name ETR) == 224 && $(listed -src_name TRBE) == 2002 ]]
}

@test "every buffer is read, by directory or by snapshot.ini" {
	gives . '(of("unit") | [.id, .name, .cpu, .trace_id, .sink // 0, .idr0]),
		(of("aux") | [.chunk, .format, .unit]), (of("mmap") | [.addr, .size, .kind])' \
		'["0x400000",20,"memory"]' \
		'[0,"ETM_0",0,16,0,"0x28000ea1"]' '[1,"ETM_1",1,18,0,"0x28000ea1"]' '[0,"framed",null]' \
		'[2,"ETM_2",1,20,1,"0x28000ea1"]' '[1,"raw",2]'
	executes 2226 snapshot.ini
	mkdir elsewhere && cd elsewhere
	executes 2226 "$BATS_TEST_TMPDIR/"
}

@test "a snapshot goes through the whole pipeline" {
	run -0 --separate-stderr etm-profile .
	[[ $(head -6 <<<"$output" | xargs) == "2 0-c:3 8-c:1107 0 1 c->8:1107" ]]
}

@test "probe captures are read, as stated or as their syncs show" {
	local buffer
	for buffer in {port,dstream,uncounted}.bin/{,dstream_}coresight; do
		sed -i "s/frames.bin/${buffer%/*}/; s/=coresight/=${buffer#*/}/" trace.ini
		executes 2226 .
		restore
	done
}

@test "a buffer may be saved in several files" {
	head -c 21 frames.bin >first.bin
	tail -c +22 frames.bin >second.bin
	sed -i 's/frames.bin/first.bin, second.bin/' trace.ini
	executes 2226 .
}

@test "ordinary ways to save an .ini file give the same records" {
	local script
	perf-split . >expected
	# shellcheck disable=SC2016 # sed's
	for script in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/=/ = /' 's/^/\t /; s/$/ \t/' '/^$/d' G \
		's/^\[/; a comment\n# another\n[/' 's/=.*/& ; a comment/' 's/=\([^,]*\)$/="\1"/' \
		's/^\[.*/\U&/' 's/^\(name\|file\|class\)=/\U&/' 's/^TRC[^=]*/\L&/' 's/(id:.*)//' \
		's/=0x.*/\U&/' 's/0x400000/4194304/' 's/,/ , /' '$!{:a;N;$!ba};s/\n/\r/g' \
		's/^file=.*/&\n&/' 's/^\(ETM\|cpu\)_.=.*/\U&/'; do
		sed -i "$script" ./*.ini
		perf-split . | cmp - expected || fail "differs after: sed '$script'"
		restore
	done
	truncate -s -1 ./*.ini
	perf-split . | cmp - expected
}

@test "paths may have backslashes, and links may go by location or stream" {
	mkdir dumps && mv code.bin dumps/
	sed -i 's/code.bin/dumps\\code.bin/' cpu?.ini
	sed -i '/^class/a location=address:0x22040000' etm0.ini
	sed -i 's/^cpu_0=.*/cpu_0=@address:0x22040000/; s/^ETM_0=/ETM_0(stream:0)=/' trace.ini
	gives . 'of("unit").cpu' 0 1 1
	executes 2226 .
}

@test "a lone buffer needs no links" {
	sed -i 's/,buffer1//; /^ETM_/d' trace.ini
	executes 224 .
}

@test "a source with no core is remarked on, and decoded" {
	sed -i s/=core/=kore/ cpu0.ini
	gives . 'of("unit").cpu' null 0 0
	says "gives 'ETM_0' no device of class core"
	executes 2226 .
}

@test "types of source and core become protocols and profiles" {
	sed -i 's/ETM4/PTM1.1/; s/^TRCCONFIGR.*/ETMCR=0x1\nETMCCER=0x2\nETMIDR=0x411cf312/' etm0.ini
	sed -i 's/ETM4/STM/; s/^TRCTRACEIDR.*/STMTCSR=0x00120005/' etm1.ini
	sed -i 's/ETM4/ETE/' etm2.ini
	sed -i 's/Cortex-A53/Cortex-M4/' cpu1.ini
	gives . 'of("unit") | [.protocol, .trace_id, .profile, .arch_version, .etmcr // .devarch]' \
		'["ptm",16,null,7,"0x1"]' '["stm",18,"M",7,null]' '["ete",20,"M",7,"0x47705a13"]'
}

@test "a buffer that cannot be read is a gap, and the others are decoded" {
	local script reason
	while read -r reason script; do
		sed -i "$script" trace.ini
		gives . 'of("gap").reason' "\"$reason\""
		says "the buffer is left out"
		executes 224 .
		restore
	done <<-'END'
		missing_aux s/raw.bin/gone.bin/
		unsupported s/source_data/tpiu/
		unknown_id /^ETM_2/d
	END
	rm raw.bin frames.bin
	refuses . "trace.ini: line 11: file: ./raw.bin: No such file"
}

@test "a dump is clipped to its file, and a missing one is named" {
	sed -i 's/length=0x14/offset=0x4\nlength=0x100/' cpu?.ini
	gives . 'of("mmap") | [.offset, .size]' '["0x4",16]'
	says "code.bin: the dump is shorter than its stated length"
	restore
	mkdir root && mv code.bin root/
	gives . 'of("mmap") | [.size, .file]' '[20,null]'
	says "code.bin: the dump is missing, so the code at 0x400000 is unknown"
	contains "$(etm-profile --symfs root . 2>&1)" " 2226 instructions"
}

@test "a dump listed under one core serves all, but where dumps overlap each core has its own" {
	sed -i '/dump/,$d' cpu1.ini
	executes 2226 .
	restore
	# Core 1 gets a loop of three instructions in place of two: b.ne goes back one more.
	{ head -c 12 code.bin && printf '\xc1\xff\xff\x54'; } >other.bin
	sed -i 's/code.bin/other.bin/' cpu1.ini
	executes $((22 + (1 + 3 * 100) + (1 + 3 * 1000))) .
}

@test "a FIFO is not waited for" {
	rm raw.bin code.bin && mkfifo raw.bin code.bin
	gives . 'of("gap").reason' '"missing_aux"'
	rm etm0.ini && mkfifo etm0.ini
	refuses . "etm0.ini: not a regular file"
}

@test "a wrong or ambiguous .ini file is refused with its line" {
	refuses_edit snapshot.ini s/1.0/2.0/ "snapshot.ini: line 2: version: '2.0' is later than 1"
	refuses_edit snapshot.ini /metadata/d "section [trace] has no 'metadata'"
	refuses_edit snapshot.ini s/trace.ini// "line 12: metadata: the value is empty"
	refuses_edit snapshot.ini s/etm2/gone/ "line 9: device4: ./gone.ini: No such file"
	refuses_edit trace.ini '5s/=/ /' "trace.ini: line 5: expected [section] or key=value"
	refuses_edit trace.ini '6a file=port.bin' "line 7: file: line 6 gave it another value"
	refuses_edit trace.ini s/name=TRBE/name=ETR/ "two buffers are called 'ETR'"
	refuses_edit trace.ini s/ETM_1=ETR/ETM_1=TRBE/ "raw trace must have one source, not 2"
	refuses_edit trace.ini 's/./&\x00/g' "UTF-16 or not text: save it as UTF-8"
	refuses_edit cpu1.ini s/cpu_1/cpu_0/ "another device is called 'cpu_0'"
	refuses_edit cpu0.ini s/0x400000/00400000/ "line 11: address: '00400000' could be octal"
	refuses_edit cpu0.ini s/0x400000/ffff0000/ "'ffff0000' is not a number of 64 bits"
	refuses_edit cpu0.ini s/0x400000/0xfffffffffffffff0/ "runs past the end of memory"
	refuses_edit etm0.ini /TRCIDR2/d "cannot be decoded without register TRCIDR2"
	refuses_edit etm0.ini s/0x28/0x128/ "does not fit a register of 32 bits"
	refuses_edit etm0.ini '8a TRCCONFIGR=0' "line 9: TRCCONFIGR: given twice"
	refuses_edit etm1.ini s/00000012/10/ "ETM_0 and ETM_1 both have trace id 0x10"
}

@test "a snapshot past a limit is refused" {
	need_plain_build
	ulimit -v 200000
	printf 'description=%020000d\n' 0 >>snapshot.ini
	refuses . "line 13: longer than the limit of 16384 bytes"
	truncate -s 5G snapshot.ini
	refuses . "limit"
	restore
	printf '[dump]\nfile=code.bin\naddress=%d\n' $(seq 20 20 400000) >>cpu0.ini
	refuses . "more than the limit of 16384 dumps"
}

@test "a bare buffer's layout is recognised, or stated" {
	local layout
	executes 2002 "--unit $REGISTERS --image code.bin@0x400000 raw.bin"
	executes 2002 "--unit $REGISTERS,TRCTRACEIDR=0x10 --image code.bin@0x400000 -" <raw.bin
	for layout in frames:framed port:port dstream:dstream; do
		executes 224 "$TWO_UNITS --image code.bin@0x400000 ${layout%:*}.bin"
		executes 224 "$TWO_UNITS --image app@0x400000 --buffer-format ${layout#*:} ${layout%:*}.bin"
	done
}

@test "a bare buffer that has wrapped is taken for frames, with a remark" {
	{ printf '\xf7\xf7' && cat raw.bin; } >wrapped.bin
	gives "--unit $REGISTERS,TRCTRACEIDR=0x10 wrapped.bin" 'of("aux").format' '"framed"'
	says "taken for frames; give --buffer-format raw"
	{ printf ppp && cat raw.bin; } >padded.bin
	gives "--unit $REGISTERS,TRCTRACEIDR=0x10 padded.bin" 'of("aux").format' '"raw"'
}

@test "an ELF image gives a bare buffer's functions their names" {
	run -0 etm-profile --format top --unit "$REGISTERS" --image app@0x400000 raw.bin
	contains "$output" "2002  main"
}

@test "the registers of a bare buffer tell its protocol" {
	protocol_is() {
		gives "--unit $2 raw.bin" 'of("unit") | .protocol + (.profile // "")' "\"$1\""
	}
	protocol_is etmv4 configr=0x40,idr0=0x28000ea1,idr2=0x20001088
	protocol_is etmv4R "$REGISTERS,TRCDEVARCH=0x47704a13,core=Cortex-R52"
	protocol_is ete "$REGISTERS,TRCDEVARCH=0x47705a13"
	protocol_is ete "$REGISTERS,protocol=ete"
	protocol_is etmv3 ETMCR=0,ETMCCER=0,ETMIDR=0x410cf250
	protocol_is ptm ETMCR=0,ETMCCER=0,ETMIDR=0x411cf312
}

@test "wrong options for a bare buffer say what to give" {
	misused 2 "without register TRCIDR0" --unit TRCCONFIGR=0 raw.bin
	misused 2 "'TRCFOO' is no register" --unit TRCFOO=1 raw.bin
	misused 2 "'TRCIDR0' is not NAME=VALUE" --unit TRCIDR0 raw.bin
	misused 2 "protocol 'stm' is not etmv4" --unit protocol=stm raw.bin
	misused 2 "'app' is not FILE@ADDRESS" --image app raw.bin
	misused 2 "as hex after 0x" --image app@400000 raw.bin
	misused 1 "needs its registers: add --unit" --image app@0x400000 raw.bin
	misused 1 "--image: gone: No such file" --unit "$REGISTERS" --image gone@0 raw.bin
	misused 1 "unit 0 needs a TRCTRACEIDR" --unit "$REGISTERS" --buffer-format framed frames.bin
	misused 1 "names its own registers" --unit "$REGISTERS" "$ROOT/tests/demo/perf.data"
	misused 1 "names its own registers" --unit "$REGISTERS" .
	misused 1 "names its own registers" --unit "$REGISTERS" snapshot.ini
	misused 1 "a bare trace buffer needs its registers" raw.bin
}
