#!/usr/bin/env bats
# etm-frames as a command, on frames written out from the CoreSight architecture: an even byte with
# bit 0 set selects the id in its other bits, and byte 15 holds a flag for each even byte.

load ../helpers/common

ID_10='\x21' ID_12='\x25' PADDING='\x01'
BARRIER='\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f'
# Their letters at even offsets are even, so they need no flags.
LOWER="${ID_10}abcdefghijklmn\\0"
UPPER="${ID_12}ABCDEFGHIJKLMN\\0"
NO_ID='bcdefghijklmnop\0'

setup() {
	need jq
	cd "$BATS_TEST_TMPDIR" || return
	echo '{"type":"begin","version":1}' >input
	unit 0 16
	unit 1 18
}

# unit ID TRACE_ID [FIELDS]: its CPU is its id plus 4.
unit() {
	echo "{\"type\":\"unit\",\"id\":$1,\"protocol\":\"stm\",\"cpu\":$(($1 + 4)),\"trace_id\":$2${3:+,$3}}" >>input
}

# aux CHUNK FORMAT BYTES [FIELDS]
aux() {
	echo "{\"type\":\"aux\",\"chunk\":$1,\"format\":\"$2\",${4:+$4,}\"data\":\"$(printf %b "$3" | base64 -w0)\"}" >>input
}

finish() {
	echo '{"type":"end"}' >>input
}

# gives FILTER LINE...: jq makes these lines of the output.
gives() {
	local got
	etm-frames <input >output
	got=$(jq -c "def of(t): select(.type == t); def text: .data | @base64d; $1" output)
	[[ $got == "$(printf '%s\n' "${@:2}")" ]] || fail "got: $got"
}

# yields LINE...: the input is finished, and gives these traces and gaps.
yields() {
	finish
	gives '(of("trace") | [.chunk, .unit, text] + if .barrier then ["barrier"] else [] end),
		(of("gap") | [.chunk, .reason, .bytes // 0])' "$@"
}

refuses() {
	finish
	run -1 --separate-stderr etm-frames <input
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" "$1"
	[[ $output != *'"type":"end"'* ]]
}

@test "a shared sink is parted by trace id, and each part gets its unit's CPU" {
	aux 0 framed "$LOWER$UPPER$NO_ID$LOWER" '"cpu":4'
	finish
	gives 'of("trace") | [.unit, .cpu, text]' \
		'[0,4,"abcdefghijklmnabcdefghijklmn"]' '[1,5,"ABCDEFGHIJKLMNbcdefghijklmnop"]'
}

@test "a flag is the low bit of data, or delays an id; an id in byte 14 waits for the next frame" {
	aux 0 framed "${ID_10}a\x60b${ID_12}cBC${ID_10}dfg\x64h${ID_12}\x46$NO_ID"
	yields '[0,0,"aabcdfgeh"]' '[0,1,"BCbcdefghijklmnop"]'
}

@test "an id means something only within its sink, and a later unit takes it over" {
	unit 2 16 '"sink":7'
	aux 0 framed "$LOWER"
	aux 1 framed "$LOWER" '"sink":7'
	unit 3 16
	aux 2 framed "$LOWER"
	yields '[0,0,"abcdefghijklmn"]' '[1,2,"abcdefghijklmn"]' '[2,3,"abcdefghijklmn"]'
}

@test "padding, reserved ids and unwritten memory are counted, and are no loss" {
	aux 0 framed "$(printf '\\0%.0s' {1..16})${ID_10}abc${PADDING}zzz\xfbrrr${ID_10}df\0"
	yields '[0,0,"abcdf"]'
	gives 'of("end") | [.frames, .frame_padding_bytes, .frame_reserved_bytes]' '[2,18,3]'
}

@test "the trace of a unit that was given a reserved id is a loss" {
	unit 2 114
	aux 0 framed "\xe5abcdefghijklmn\0$LOWER"
	yields '[0,0,"abcdefghijklmn"]' '[0,"unknown_id",14]'
}

@test "bytes before the first id are lost, and the id does not carry into the next chunk" {
	aux 0 framed "$LOWER"
	aux 1 framed "$NO_ID$UPPER"
	yields '[0,0,"abcdefghijklmn"]' '[1,1,"ABCDEFGHIJKLMN"]' '[1,"no_sync",15]'
}

@test "a barrier breaks every unit's trace, and forgets the id" {
	aux 0 framed "$LOWER$BARRIER$BARRIER$NO_ID$UPPER$LOWER"
	aux 1 framed "$LOWER$BARRIER"
	yields '[0,0,"abcdefghijklmn"]' '[0,0,"abcdefghijklmn","barrier"]' \
		'[0,1,"ABCDEFGHIJKLMN","barrier"]' '[0,"no_sync",15]' \
		'[1,0,"abcdefghijklmn"]' '[1,"barrier",0]'
}

@test "ids that no unit has are one gap, which names the heaviest" {
	aux 0 framed "\x41abc\x43efghijklmn\0$LOWER"
	yields '[0,0,"abcdefghijklmn"]' '[0,"unknown_id",13]'
	gives 'of("gap").detail' '"no unit in sink 0 has trace id 0x21, or 1 more"'
	run -1 etm-frames --strict <input
	contains "$output" "a source that the recording does not describe"
}

@test "a frame may be cut between records" {
	aux 0 framed "${ID_10}abcd" '"more":true'
	aux 0 framed "" '"position":5,"more":true'
	aux 0 framed "efghijklmn\0$NO_ID" '"position":5'
	yields '[0,0,"abcdefghijklmnbcdefghijklmnop"]'
}

@test "a chunk that ends inside a frame, or lacks its last record, is truncated" {
	aux 0 framed "${LOWER}bcd"
	aux 1 framed "$LOWER" '"more":true'
	aux 2 framed "$UPPER" '"more":true'
	yields '[0,0,"abcdefghijklmn"]' '[0,"truncated",3]' '[1,0,"abcdefghijklmn"]' \
		'[1,"truncated",0]' '[2,1,"ABCDEFGHIJKLMN"]' '[2,"truncated",0]'
}

@test "a port's syncs are dropped, and a slip between them is a barrier" {
	local sync='\xff\xff\xff\x7f' half='\xff\x7f'
	aux 0 port "xyz$sync$sync${ID_10}abc${half}defghijklmn\0$half${NO_ID}bcde$sync$UPPER"
	yields '[0,0,"abcdefghijklmnbcdefghijklmnop"]' '[0,1,"ABCDEFGHIJKLMN","barrier"]' \
		'[0,"no_sync",3]' '[0,"damaged",4]'
}

@test "a raw buffer passes through, beside framed ones, even if it looks like frames" {
	aux 0 raw "${ID_12}raw" '"unit":0,"more":true'
	aux 0 raw "ppp" '"unit":0,"position":4'
	aux 1 framed "$UPPER"
	finish
	gives 'of("trace") | [.unit, .cpu, .position, .more, text]' \
		'[0,4,0,true,"%raw"]' '[0,4,4,null,"ppp"]' '[1,5,0,null,"ABCDEFGHIJKLMN"]'
}

@test "other records and fields pass untouched and in order, and totals add up" {
	local fields='"tid":9,"session":2,"start_time":"5","time":"8","note":{"a":[1.5]}'
	aux 0 framed "$LOWER" "$fields"
	echo '{ "x": "\u00e9", "type": "later" }' >>input
	aux 1 raw abc "\"unit\":0,$fields"
	echo '{"type":"end","frames":10,"mine":true}' >>input
	gives '(of("trace") | [.tid, .session, .start_time, .time, .note, .format]), of("later").x,
		(of("end") | [.frames, .mine])' \
		'[9,2,"5","8",{"a":[1.5]},null]' '"é"' '[9,2,"5","8",{"a":[1.5]},null]' '[11,true]'
	grep -qxF '{ "x": "\u00e9", "type": "later" }' output
	cmp <(etm-frames <output) output
}

@test "base64 may be spelled with escapes" {
	printf '%s\n' '{"type":"aux","chunk":0,"format":"raw","unit":0,"data":"Pz8\/"}' \
		'{"type":"aux","chunk":1,"format":"framed","data":"\u0049WFiY2RlZmdoaWprbG1uAA=="}' >>input
	yields '[0,0,"???"]' '[1,0,"abcdefghijklmn"]'
}

@test "units belong to one stream" {
	finish
	echo '{"type":"begin","version":1}' >>input
	aux 0 framed "$LOWER"
	yields '[0,"unknown_id",14]'
}

@test "a bad record is refused with its line and field" {
	local fields message
	mv input start
	while IFS='|' read -r fields message; do
		{ cat start && echo "{\"type\":\"aux\",$fields}"; } >input
		refuses "standard input: line 4: field $message"
	done <<-'END'
		"chunk":0,"format":"framed","data":"a*cd"|"data": expected a base64 string
		"chunk":0,"format":"raw","unit":0,"data":"abcde"|"data": expected a base64 string
		"chunk":0,"format":"raw","unit":0|"data" is missing
		"chunk":0,"format":"raw","data":""|"unit" is missing
		"chunk":0,"format":"tpiu","data":""|"format": expected one of framed, port, raw
		"format":"framed","data":""|"chunk" is missing
		"chunk":0,"format":"framed","position":16,"data":""|"position" is 16, but chunk 0 has had 0
	END
}

@test "a recording, a cut stream and an operand are each refused" {
	run -1 etm-frames <"$ROOT/tests/demo/perf.data"
	contains "$output" "start the pipeline with 'perf-split FILE |'"
	run -1 etm-frames <input
	contains "$output" "the stream has no end record"
	run -2 etm-frames input
}

@test "a long chunk comes out in bounded records, the same from scalar code and into a pipe" {
	need python3
	python3 - >>input <<-'END'
		import base64, random
		random.seed(1)
		even = bytes(byte & 254 for byte in range(256))
		for piece in range(48):
		    data = b"".join(b"\x21" + random.randbytes(15).translate(even) for _ in range(67)) * 96
		    print('{"type":"aux","chunk":0,"format":"framed","more":%s,"data":"%s"}'
		          % (str(piece < 47).lower(), base64.b64encode(data).decode()))
	END
	finish
	ETM_SIMD=scalar etm-frames <input >output
	(($(wc -L <output) < 120000 && $(wc -c <output) > 5000000))
	etm-frames <input | cmp - output
}

@test "a record larger than the writer's block goes through a pipe whole" {
	local size
	for size in 1500000 1000000 3000000 70000 10; do
		printf '{"type":"note","text":"%0*d"}\n' "$size" "$size" >>input
	done
	finish
	cmp <(etm-frames <input) input
}
