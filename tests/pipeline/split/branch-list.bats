#!/usr/bin/env bats
# simpleperf's branch lists, written in the words of lib/record/branch_list.proto.

load ../helpers/common
load ../helpers/perf-split
load ../helpers/protobuf

MAGIC=simpleperf:EtmBranchList
# In the loop of tools/snapshots.py: ten passes from the start, three times over.
APP='binaries { path: "/app" starts { vaddr: 0x400000 paths { atoms: "\xff\x01" length: 10 count: 3 } } }'
OTHERS='binaries { path: "/lib.so" build_id: "AB12" starts { vaddr: 0x101
		paths { atoms: "\x05" length: 3 count: 1 } paths { atoms: "\xfe" length: 1 count: 2 } } }
	binaries { path: "[kernel.kallsyms]" kind: 1 kernel { start: 0x8000 } build_id: "0000"
		starts { vaddr: 0x8010 paths { count: 4 } } }
	binaries { path: "a.ko" kind: 2 starts { paths { atoms: "\x01" length: 1 count: 5 } } }'

setup() {
	need protoc jq zstd
	cd "$BATS_TEST_TMPDIR" || return
}

message() {
	echo "$*" | encode record/branch_list.proto branchlist.List
}

old_list() {
	message "magic: \"$MAGIC\" $*"
}

# new_list COMPRESSED FILE...: the header, then each file after its size.
new_list() {
	local file size
	printf '%s\1\0\0\0%b' "$MAGIC" "\\$1"
	for file in "${@:2}"; do
		size=$(wc -c <"$file")
		printf %b "$(printf '\\x%x' $((size & 255)) $((size >> 8)) 0 0)"
		cat "$file"
	done
}

refuses_list() {
	old_list "$1" >list
	refuses list "$2"
}

@test "each path becomes an atoms record, oldest atom first" {
	old_list "$APP $OTHERS" >list
	gives list 'of("begin").format, (of("atoms") | [.path, .build_id, .kind, .vaddr, .thumb, .kernel_start, .atoms, .count])' \
		'"branch-list"' '["/app",null,null,"0x400000",null,null,"EEEEEEEEEN",3]' \
		'["/lib.so","ab12",null,"0x100",true,null,"ENE",1]' '["/lib.so","ab12",null,"0x100",true,null,"N",2]' \
		'["[kernel.kallsyms]",null,"kernel","0x8010",null,"0x8000","",4]' '["a.ko",null,"module","0x0",null,null,"E",5]'
}

@test "both containers give the same records, plain or compressed" {
	old_list "$APP $OTHERS" | perf-split >expected
	old_list "$APP $OTHERS" | zstd | perf-split | cmp - expected
	old_list "$APP" >first
	message "$OTHERS" >second
	zstd -q first second
	new_list 0 first second | perf-split | cmp - expected
	new_list 1 first.zst second.zst | perf-split | cmp - expected
}

@test "a perf.data's feature may hold either container" {
	need python3
	old_list "$APP" >old
	new_list 0 old >new
	PYTHONPATH=$ROOT/tests/tools python3 - <<-'END'
		import pathlib, perfdata
		for name in ("old", "new"):
		    recording = perfdata.Recording()
		    recording.comm(7, "app")
		    recording.features[perfdata.ETM_BRANCH_LIST] = pathlib.Path(name).read_bytes()
		    recording.write(name + ".data")
	END
	gives "old.data new.data" 'of("atoms") | [.atoms, .count]' '["EEEEEEEEEN",3]' '["EEEEEEEEEN",3]'
}

@test "a list is replayed over its binary, and a binary may recur" {
	need python3
	"$ROOT/tests/tools/snapshots.py" root
	message "$APP" >part
	new_list 0 part part >list
	run -0 --separate-stderr etm-profile --symfs root list
	[[ $(head -6 <<<"$output" | xargs) == "2 1000-100c:6 1008-100c:54 0 1 100c->1008:54" ]]
}

@test "a list that is written has simpleperf's field numbers, and reads back summed" {
	old_list "$APP" | perf-split | fdo-aggregate --format branch-list >list
	[[ $(protoc --decode_raw <list | tr -d '"\134' | xargs) == \
		"1: $MAGIC 2 { 1: /app 3 { 1: 4194304 2 { 1: 377001 2: 10 3: 3 } } }" ]]
	old_list "$APP $OTHERS" >list
	perf-split list list | fdo-aggregate --format branch-list -o twice
	diff <(perf-split twice | jq -c 'select(.atoms)' | sort) \
		<(perf-split list | jq -c 'select(.atoms) | .count *= 2' | sort)
}

@test "branch stacks become samples in link-time addresses, and then ranges" {
	need python3
	"$ROOT/tests/tools/snapshots.py" root
	local back='branches { from_binary: 1 to_binary: 1 from: 0x40000c to: 0x400008 }'
	old_list "sampled { binaries { path: \"/app\" } samples { binary: 1 vaddr: 0x400008
		$back $back branches { to_binary: 1 from: 0x50 to: 0x400000 } } samples { vaddr: 0x60 } }" >list
	gives list 'of("sample") | [.frames, .branches[2]]' \
		'[[{"path":"/app","vaddr":"0x400008"}],{"from":"0x50","to":"0x400000","to_path":"/app","linked":true}]' \
		'[[{"offset":"0x60"}],null]'
	run -0 --separate-stderr etm-profile --symfs root list
	[[ $(xargs <<<"$output") == "2 1000-100c:1 1008-100c:1 "*" 1 100c->1008:2 "* ]]
}

@test "a damaged list is refused with the place" {
	refuses_list 'binaries { }' "list: byte 0 of the branch list: a binary has no path"
	refuses_list "${APP/length: 10/length: 17}" "/app at 0x400000: 17 atoms are announced but 2 bytes"
	refuses_list "${OTHERS/AB12/xyz}" "/lib.so: the build id is not bytes in hex"
	refuses_list "${OTHERS/kind: 2/kind: 3}" "a.ko: type 3 is not ELF file, kernel or module"
	refuses_list 'sampled { samples { branches { to_binary: 1 } } }' "sample 0: names a binary beyond"
	old_list "$APP" | head -c -1 >list
	refuses list "the protobuf message is damaged or cut short"
	message "$APP" >part
	new_list 0 part part | head -c -1 >list
	refuses list "byte $((29 + 4 + $(wc -c <part))) of the branch list: $(wc -c <part) bytes are needed"
	new_list 1 part >list
	refuses list "byte 29 of the branch list"
	printf '%s\2\0\0\0\0' "$MAGIC" >list
	refuses list "version 2 is not supported"
}

@test "filters that a list cannot honour are refused" {
	old_list "$APP" >list
	run -1 perf-split --pid 7 list
	contains "$output" "a branch list knows no threads, CPUs or times"
}

@test "a list past a limit is refused" {
	need_plain_build
	head -c 300M /dev/zero | zstd -1 >bomb
	ulimit -v 600000
	new_list 1 bomb >list
	refuses list "decompresses to more than the limit of 268435456 bytes"
	old_list >list && truncate -s 5G list
	refuses list "a message is larger than the limit of 268435456 bytes"
	refuses_list "binaries { path: \"$(printf %05000d 0)\" }" "longer than the limit of 4096 bytes"
	refuses_list "sampled { samples { $(printf 'branches { } %.0s' {0..256}) } }" "the limit of 256 branches"
}
