#!/usr/bin/env bats
# etm-decode on branch lists and branch stacks, and --emit atoms.

load ../helpers/common
load ../helpers/demo
load ../helpers/truth

setup_file() {
	need aarch64-linux-gnu-gcc jq python3
	cd "$BATS_FILE_TMPDIR" || return
	mkdir code
	# Link-time address 0x10000 is file offset 0x1000.
	aarch64-linux-gnu-gcc -nostdlib -static -Wl,-Ttext=0x10000,-z,max-page-size=4096,-e,0 \
		-Wl,--build-id=none -o code/app -x assembler - <<-'END'
		main:	nop		// 0x00
			bl leaf
			isb		// 0x08
			wfi
			b.ne main	// 0x10
			b main - 0x8000
		leaf:	nop		// 0x18
			ret
			udf 0		// 0x20
	END
}

setup() {
	need aarch64-linux-gnu-gcc jq python3
	cd "$BATS_TEST_TMPDIR" || return
}

stream() {
	printf '%s\n' '{"type":"begin","version":1}' "$@" '{"type":"end"}'
}

# entry VADDR ATOMS COUNT [FIELDS]
entry() {
	echo "{\"type\":\"atoms\",\"path\":\"/app\",\"vaddr\":\"$1\",\"atoms\":\"$2\",\"count\":$3${4:+,$4}}"
}

MAP='{"type":"mmap","pid":7,"addr":"0x7000","size":4096,"offset":"0x1000","path":"/app"}'

# sample FROM-TO...: newest first. Each branch also gets $FIELDS.
sample() {
	local pair branches=()
	for pair; do
		branches+=("{\"from\":\"${pair%-*}\",\"to\":\"${pair#*-}\"${FIELDS:+,$FIELDS}}")
	done
	local IFS=,
	echo "{\"type\":\"sample\",\"pid\":7,\"tid\":8,\"stack\":[\"0x7000\"],\"count\":1,\"branches\":[${branches[*]}]}"
}

# decodes_to EXPECTED [OPTION...]: for the stream on stdin. Leaves the output in out and err.
decodes_to() {
	etm-decode --symfs "$BATS_FILE_TMPDIR/code" "${@:2}" >out 2>err
	diff <(echo "$1") <(jq -r '
		if .type == "range" then "\(.start)-\(.last) \(.insns // "?") x\(.count) n\(.not_taken // 0)"
		elif .type == "branch" then "\(.from)>\(.to // "?") \(.kind) x\(.count)"
		elif .type == "gap" then "\(.reason) \(.addr) x\(.count)"
		else empty end' out)
}

@test "entries are walked through the code, and ISB has an atom but WFI has none" {
	stream "$(entry 0x10000 EE 5)" "$(entry 0x10008 EEE 3)" "$(entry 0x10008 NNE 2)" | decodes_to \
		"0x1000-0x1004 2 x8 n0
0x1008-0x1008 1 x5 n0
0x100c-0x1010 2 x5 n2
0x1014-0x1014 1 x2 n0
0x1018-0x101c 2 x5 n0
0x1004>0x1018 call x8
0x1010>0x1000 conditional x3
0x1014>? jump x2
0x101c>? return x5"
	contains "$(<err)" "replayed 3 runs of branches: 43 instructions"
	run -1 grep '"atoms"' out
}

@test "an entry that the code cannot follow is a gap from there on" {
	stream "$(entry 0x10000 NE 4)" | decodes_to "mismatch 0x10000 x4"
	contains "$(<err)" "/app"
	stream "$(entry 0x10020 E 1)" | decodes_to "mismatch 0x10020 x1"
	stream "$(entry 0x10018 EE 1)" | decodes_to "0x1018-0x101c 2 x1 n0
0x101c>? return x1
no_address 0x10018 x1"
	stream "$(entry 0x10014 EE 1)" | decodes_to "0x1014-0x1014 1 x1 n0
0x1014>? jump x1
unmapped 0x8000 x1"
}

@test "an entry of a binary that is missing, or is another build, says so" {
	stream "$(entry 0x10000 E 2 '"path":"/other"')" | decodes_to "no_image 0x10000 x2"
	contains "$(<err)" "binary not found"
	contains "$(<err)" "/other"
	stream "$(entry 0x90000 E 1)" | decodes_to "no_image 0x90000 x1"
	contains "$(<out)" "has no code at this address"
	stream "$(entry 0x10000 E 1 '"path":"/bin/demo","build_id":"abcd"')" |
		decodes_to "wrong_build_id 0x10000 x1" --symfs "$ROOT/tests/demo/root"
}

@test "a kernel's run-time addresses count from its .text" {
	stream "$(entry 0xffff800000000018 E 1 '"kind":"kernel","kernel_start":"0xffff800000000000"')" |
		decodes_to "0x1018-0x101c 2 x1 n0
0x101c>? return x1" --vmlinux "$BATS_FILE_TMPDIR/code/app"
}

@test "a bad entry or branch names its line and field" {
	run -1 etm-decode < <(stream "$(entry 0x10000 ET 1)")
	contains "$output" 'line 2: field "atoms"'
	run -1 etm-decode < <(stream "$(sample 0x10-there)")
	contains "$output" 'line 2: field "to"'
}

STACK_COUNTS="0x1008-0x1010 3 x1 n0
0x1018-0x101c 2 x1 n0
0x1004>0x1018 call x1
0x1010>0x1000 conditional x1
0x101c>0x1008 return x1"

@test "a branch stack gives each branch, and the code from its target to the next" {
	stream "$MAP" "$(sample 0x7010-0x7000 0x701c-0x7008 0x7004-0x7018)" >in
	decodes_to "$STACK_COUNTS" <in
	[[ $(grep '"sample"' out) == '{"type":"sample","pid":7,"tid":8,"stack":["0x7000"],"count":1}' ]]
	mv out once
	decodes_to "$STACK_COUNTS" <once
	decodes_to "$STACK_COUNTS" --per-thread <in
	[[ $(grep -Ec '"type":"(range|branch)".*"tid":8' out) == 5 ]]
}

@test "a branch list's branch stacks have link-time addresses" {
	FIELDS='"linked":true,"path":"/app","to_path":"/app"'
	stream "$(sample 0x10010-0x10000 0x1001c-0x10008 0x10004-0x10018)" | decodes_to "$STACK_COUNTS"
	FIELDS='"linked":true,"path":"/app"'
	stream "$(sample 0x1001c-0x10008)" | decodes_to "0x101c>? return x1"
	FIELDS='"linked":true,"path":"/other"'
	stream "$(sample 0x1001c-0x10008)" | decodes_to "no_image 0x1001c x1"
}

@test "a branch stack needs no binary" {
	stream "${MAP/app/other}" "$(sample 0x7013-0x7000 0x701c-0x7008)" | decodes_to \
		"0x1008-0x1013 ? x1 n0
0x1013>0x1000 unknown x1
0x101c>0x1008 unknown x1"
}

@test "a range that runs backwards is left out, and an address that no map holds is a gap" {
	stream "$MAP" "$(sample 0x7004-0x9000 0x701c-0x7008 0x0-0x701c)" | decodes_to \
		"0x101c-0x101c 1 x1 n0
0x1004>? call x1
0x101c>0x1008 return x1
unmapped 0x9000 x1"
	contains "$(<err)" "1 ranges between sampled branches were left out"
}

# Counts of instructions by offset and of direct branches, which are all that a list can hold.
listable() {
	jq -sc '(map(select(.type == "image") | {key: "\(.id)", value: .path}) | from_entries) as $paths |
		def hex: ltrimstr("0x") | explode | reduce .[] as $c (0; . * 16 + $c - (if $c > 57 then 87 else 48 end));
		reduce .[] as $r ({};
			if $r.type == "range" then
				reduce range($r.start | hex; ($r.last | hex) + 1; 4) as $at (.;
					.["\($paths[$r.image | tostring]) \($at)"] += $r.count)
			elif $r.type == "branch" and ($r.kind | IN("conditional", "jump", "call")) then
				.["\($paths[$r.image | tostring]) \($r.from) \($r.to)"] += $r.count
			else . end) | to_entries | sort | .[]'
}

@test "a branch list that we write replays to what ran, across interrupts and the return stack" {
	need_recorder
	mkdir -p root/bin
	cp "$ROOT/tests/demo/root/bin/demo" root/bin
	record_program run --return-stack --interrupt-period 997 /bin/demo
	perf-split run.data | etm-frames >trace
	etm-decode --symfs root <trace | tee counts | fdo-aggregate | matches_truth run
	etm-decode --symfs root --emit atoms <trace >entries
	fdo-aggregate --format branch-list -o list <entries
	perf-split list | etm-decode --symfs root --strict >replayed
	# Only the last instructions, up to the system call that exits, have no branch after them.
	local unlisted
	unlisted=$(tail -1 entries | jq .unlisted_instructions)
	((unlisted > 0 && unlisted < 20))
	(($(instructions_in replayed) + unlisted == $(instructions_in counts)))
	(($(diff <(listable <counts) <(listable <replayed) | grep -c '^<') == unlisted))
}
