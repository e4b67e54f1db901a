#!/usr/bin/env bats
# How a Perfetto trace's interned tables become call stacks.

load ../helpers/common
load ../helpers/perfetto

# frame MAPPING FRAME [TABLES]: a trace with one sample, of that frame in that mapping.
frame() {
	trace "$START" "sequence: 1 interned { mappings { id: 9 $1 } frames { id: 9 mapping: 9 $2 }
		callstacks { id: 9 frames: 9 } ${3:-} } perf_sample { callstack: 9 }"
}

# mapped PATH MAPPING REL_PC PLACE: the frame's address, offset and link-time address are PLACE.
mapped() {
	frame "path_parts: 9 $2" "rel_pc: $3" "path_parts { id: 9 text: \"$1\" }"
	yields '[.stack[0], .frames[0].offset, .frames[0].vaddr] | join(" ")' "\"$4\""
}

@test "a stack comes leaf first, with its frames" {
	trace "$START" "$SAMPLE"
	yields '.stack, .frames[]' '["0x7020","0x7010"]' \
		'{"path":"/bin/app","offset":"0x20","vaddr":"0x20","symbol":"work"}' \
		'{"path":"/bin/app","offset":"0x10","vaddr":"0x10","symbol":"main"}'
	counts samples=1
}

@test "ids belong to one sequence" {
	trace "$START" "sequence: 2 flags: 1 ${TABLES/work/play}" "$SAMPLE" "${SAMPLE/1/2}" "${SAMPLE/1/3}"
	yields names '"main;work"' '"main;play"'
	counts samples=2 invalid_callstack_ids=1
}

@test "either flag clears the state, before the packet's own tables are read" {
	local clear
	for clear in 'flags: 1' 'cleared: true'; do
		trace "$START" "$SAMPLE" "sequence: 1 $clear ${TABLES/work/play} perf_sample { callstack: 1 }" \
			"sequence: 1 $clear" "$SAMPLE"
		yields names '"main;work"' '"main;play"'
		counts samples=2 invalid_callstack_ids=1
	done
}

@test "after dropped packets, ids are void until the next clear" {
	trace "dropped: true $START" "$SAMPLE" "dropped: true $SAMPLE" "sequence: 1 $TABLES" "$SAMPLE" \
		"${SAMPLE/flags: 2/}" "${START/work/play}" "$SAMPLE"
	yields names '"main;work"' '"main;play"'
	counts samples=2 invalid_callstack_ids=1 packet_drops=1 skipped_packets=2
	says "packets of samples that needed dropped ones: 2"
	run -1 perf-split --strict trace
}

@test "a drop on one sequence costs the others nothing" {
	trace "$START" "$SAMPLE" 'sequence: 2 dropped: true' "$SAMPLE"
	yields names '"main;work"' '"main;work"'
	counts samples=2
}

@test "an id that is interned again has its new meaning" {
	trace "$START" "$SAMPLE" 'sequence: 1 interned { function_names { id: 2 text: "play" } }' "$SAMPLE"
	yields names '"main;work"' '"main;play"'
}

@test "each kind of unknown id fails its stack, and has a counter and a gap of its own" {
	local counter tables
	while read -r counter tables; do
		trace "$START" "sequence: 1 interned { callstacks { id: 9 frames: [1, 9] } $tables }" \
			"${SAMPLE/k: 1/k: 9}" "${SAMPLE/k: 1/k: 9}" "$SAMPLE"
		gives trace '(of("sample") | .stack | length), (of("gap") | [.reason, .count])' 2 '["damaged",2]'
		counts samples=1 "$counter=2"
	done <<-'END'
		invalid_frame_ids
		invalid_mapping_ids frames { id: 9 mapping: 9 }
		invalid_name_ids frames { id: 9 mapping: 1 name: 9 }
		invalid_source_ids frames { id: 9 mapping: 1 source_path: 9 }
		invalid_build_ids frames { id: 9 mapping: 9 } mappings { id: 9 build_id: 9 }
		empty_callstacks callstacks { id: 9 }
	END
}

@test "id 0 is no build id, no name and no mapping" {
	frame 'path_parts: 2 build_id: 0' 'name: 0 rel_pc: 4'
	yields '.frames[]' '{"path":"/app","offset":"0x4","vaddr":"0x4"}'
	trace "${START//mapping: 1/}" "$SAMPLE"
	yields '[names, .frames[].path]' '["main;work",null,null]'
}

@test "a build id becomes hex, but Chrome's text is none" {
	frame 'build_id: 9' '' 'build_ids { id: 9 text: "\x00\xab\x0c" }'
	yields '.frames[].build_id' '"00ab0c"'
	frame 'build_id: 9' '' 'build_ids { id: 9 text: "0123456789ABCDEF0123456789ABCDEF0" }'
	yields '.frames[].build_id' null
}

@test "an unknown part only ends a path, and a doubled first slash is reduced" {
	frame 'path_parts: [1, 9, 2]' ''
	yields '.frames[].path' '"/bin"'
	counts samples=1 invalid_path_ids=1
	frame 'path_parts: [9, 2]' '' 'path_parts { id: 9 text: "/usr/bin" }'
	yields '.frames[].path' '"/usr/bin/app"'
}

@test "exact_offset and load_bias lead from rel_pc to the address and the offset" {
	mapped lib.so 'start: 0x70000 end: 0x71000 exact_offset: 0x2000' 0x2010 '0x70010 0x2010 0x2010'
	mapped lib.so 'start: 0x70000 end: 0x71000 exact_offset: 0x2000 load_bias: 0x10000' 0x12010 \
		'0x70010 0x2010 0x12010'
	# Android's unwinder may repeat exact_offset as start_offset for a file that is all one ELF.
	mapped lib.so 'start: 0x70000 end: 0x71000 exact_offset: 0x2000 start_offset: 0x2000' 0x2010 \
		'0x70010 0x2010 0x2010'
}

@test "start_offset places a library in its APK, whichever of them rel_pc counts from" {
	local mapping='start: 0x70000 end: 0x71000 start_offset: 0x40000 exact_offset: 0x42000 load_bias: 0x1000'
	mapped base.apk "$mapping" 0x3010 '0x70010 0x42010 0x3010'
	mapped base.apk "$mapping" 0x43010 '0x70010 0x42010 0x3010'
	mapped 'base.apk!lib.so' "$mapping" 0x3010 '0x70010 0x2010 0x3010'
}

@test "/kernel is the kernel only without a range, an offset or a build id" {
	local tables='path_parts { id: 9 text: "kernel" } build_ids { id: 8 text: "" } build_ids { id: 9 text: "b" }'
	local mapping
	frame 'path_parts: 9 build_id: 8' 'name: 2' "$tables callstacks { id: 9 frames: [1, 9, 9] }"
	yields '[.kernel_frames, .frames[].kernel]' '[2,true,true,null]'
	for mapping in 'end: 8' 'exact_offset: 8' 'build_id: 9'; do
		frame "path_parts: 9 $mapping" '' "$tables"
		yields '[.kernel_frames, .frames[].kernel]' '[null,null]'
	done
}

@test "a mapping with no range or no process is shared, and no process sees another's" {
	local second="sequence: 2 flags: 1 ${TABLES/\"app\"/\"other\"}"
	trace "${START/start: 0x7000 end: 0x9000/}" "${SAMPLE/\{/\{ pid: 1}" "${SAMPLE/\{/\{ pid: 2}" "$SAMPLE" \
		"$second" 'sequence: 2 perf_sample { pid: 1 callstack: 1 }'
	yields '[.pid, .stack[0], .frames[0].path]' '[1,"0x20","/bin/app"]' '[2,"0x20","/bin/app"]' \
		'[null,"0x20","/bin/app"]' '[1,"0x7020","/bin/other"]'
}

@test "JIT frames at one address keep their own names, through to the profile" {
	trace "${START/0x20/0x10}" 'sequence: 1 interned { path_parts { id: 2 text: "jit-cache" }
		callstacks { id: 2 frames: 1 } callstacks { id: 3 frames: 2 } }' \
		"${SAMPLE/k: 1/k: 2}" "${SAMPLE/k: 1/k: 3}" "${SAMPLE/k: 1/k: 3}"
	[[ $(etm-profile --format folded trace) == $'main 1\nwork 2' ]]
}

@test "symbols appended to a trace fill in what frames lack" {
	local found='lines { function: "inner" file: "a.h" line: 3 } lines { function: "outer" file: "a.c" line: 7 }'
	trace "${START/name: 2/}" "$SAMPLE" 'module { path: "/bin/app" build_id: "other"
		addresses { rel_pc: 0x20 lines { function: "wrong" } } }' "module { path: \"/bin/app\"
		addresses { rel_pc: 0x20 $found } addresses { rel_pc: 0x10 lines { function: \"x\" file: \"m.c\" } } }"
	yields '.frames[] | [.symbol, .file, .line, .inlined]' \
		'["outer","a.c",7,[{"symbol":"inner","file":"a.h","line":3}]]' '["main","m.c",null,null]'
}

@test "a nameless frame gets its name from the binary, also inside an APK, and a name is kept" {
	need python3 zip
	"$ROOT/tests/tools/snapshots.py" root
	# The code of root/app is at offset 0x1000 and address 0x400000. A zip entry's header is 30
	# bytes and its name, so this name puts the library at 0x40.
	local name=lib/arm64-v8a/libnamed-to-align.so
	(cd root && install -D app "$name" && zip -qX0 base.apk "$name")
	trace "$START" 'sequence: 1 interned { path_parts { id: 3 text: "base.apk" }
		mappings { id: 1 path_parts: 2 start: 0x7000 end: 0x8000 exact_offset: 0x1000 load_bias: 0x3ff000 }
		mappings { id: 2 path_parts: 3 start: 0x9000 end: 0xa000 exact_offset: 0x1040 load_bias: 0x3ff000
			start_offset: 0x40 }
		frames { id: 1 mapping: 1 rel_pc: 0x400004 } frames { id: 2 mapping: 1 rel_pc: 0x400008 name: 2 }
		frames { id: 3 mapping: 2 rel_pc: 0x400004 } callstacks { id: 1 frames: [1, 2, 3] } }' "$SAMPLE"
	[[ $(etm-profile --symfs root --format folded trace) == 'main;work;main 1' ]]
}

@test "names keep whatever bytes they have" {
	trace "${START/work/a\\\"\\n\\xff}" "$SAMPLE"
	yields '.frames[0].symbol | explode' '[97,34,10,61439]'
}
