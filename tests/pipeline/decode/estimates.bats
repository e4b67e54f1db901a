#!/usr/bin/env bats
# Counts that are estimated from SPE, PC samples and branch stacks.

load ../helpers/common
load ../helpers/samples
load ../helpers/truth

COUNTS='(of("range") | "\(.vaddr[-2:])+\(.insns)=\(.count)/\(.not_taken // 0)"),
	(of("branch") | "\(.vaddr[-2:])>\(.to_vaddr // "??" | .[-2:])=\(.count)")'

counts() {
	etm-decode --symfs root "$@" | va-resolve | picks "$COUNTS" | tr -d '"'
}

# branch FROM TO|- COUNT
branch() {
	if [[ $2 == - ]]; then
		sample "0x4010$1" "$3" '"operation":"branch","events":["retired","not-taken"]'
	else
		sample "0x4010$1" "$3" '"operation":"branch","events":["retired"],"target":"0x4010'"$2"'"'
	fi
}

@test "with every branch sampled, the counts equal the truth" {
	need_recorder
	cross_compile calls -O2 "$PROGRAMS/calls.c"
	cross_compile tasks -O2 -D_GNU_SOURCE "$PROGRAMS/tasks.c"
	record_program out --sample spe-branches '/bin/tasks fork /bin/calls tail plt longjmp signal'
	etm-profile -q --strict --symfs root out.samples.data | matches_truth out
}

@test "a block's count is the mean of its sampled arrivals and departures" {
	build_leaves
	wrong_path=$(sample 0x40102c 99 '"operation":"branch","events":["not-taken"]')
	is "$(stream "$MAP" "$(branch 10 1c 10)" "$(branch 2c 20 70)" "$(branch 2c - 50)" "$wrong_path" |
		counts | grep -o '1c+.* 30+[^ ]*')" '1c+5=13/5 20+4=87/37 30+1=50/0'
}

@test "a sampled branch where the code has none is a gap" {
	build_leaves
	is "$(stream "$MAP" "$(branch 24 20 3)" | etm-decode -q --symfs root |
		picks 'of("range", "branch"), (of("gap") | [.reason, .count])')" '["mismatch",3]'
}

@test "PC samples are spread over their blocks, and branches divide as their successors ran" {
	build_leaves
	stream "$MAP" "$(sample 0x401024 36)" "$(sample 0x401030 1)" "$(sample 0x40100c 5)" \
		"$(sample 0x401000 50 '"event":"page-faults"')" | sed '/"event"/!s/"count"/"event":"cycles",&/' >in
	want='08+3=64/0 14+2=64/0 20+4=576/58 30+1=64/0 10>1c=64 18>??=64 2c>20=518 30>??=64'
	is "$(counts <in)" "$want"
	is "$(etm-decode --symfs root <in | counts)" "$want"
	is "$(counts --no-estimates <in)" ""
}

@test "the formats for compilers and linkers take PC samples, and say what they rest on" {
	build_leaves
	stream "$MAP" "$(sample 0x401024 36)" "$(sample 0x40100c 5)" | etm-decode --symfs root |
		va-resolve --lines >in
	need_recorder
	cross_compile calls -O2 -g "$PROGRAMS/calls.c"
	record_program run --sample cycles --period 20 --most-samples 2000 '/bin/calls tail'
	for format in autofdo llvm gcc bolt symbol-order call-graph; do
		run -0 --separate-stderr etm-profile --symfs root --binary calls --format $format -o out run.samples.data
		contains "$stderr" "estimated from 2000 PC samples"
		contains "$stderr" "too few samples"
		[[ -s out ]]
	done
	is "$(fdo-aggregate -q --format symbol-order in | paste -sd ' ')" "leaf mid"
	is "$(fdo-aggregate -q --strict --format folded in | paste -sd ' ')" "leaf 36 mid 5"
	run -1 fdo-aggregate --format lcov in
	contains "$output" "no sample proves that a line did not run"
}

@test "estimates never add to exact counts, or to estimates of another kind, in any order" {
	build_leaves
	stream "$MAP" "$(sample 0x401024 36)" | etm-decode --symfs root | va-resolve >pc
	stream "$MAP" "$(branch 2c 20 7)" | etm-decode --symfs root | va-resolve >spe
	stream "$(grep '"image"' pc | head -1)" \
		'{"type":"range","image":0,"start":"0x20","last":"0x24","insns":2,"count":3}' >exact
	for pair in "exact pc" "exact spe" "spe pc"; do
		read -r better worse <<<"$pair"
		fdo-aggregate -q "$better" >want
		fdo-aggregate -q --format ndjson "$worse" "$better" >both
		fdo-aggregate -q both | cmp - want
		fdo-aggregate -q "$better" "$worse" | cmp - want
		run -1 fdo-aggregate --strict "$worse" "$better"
		contains "$output" "would be left out"
	done
}

@test "a branch stack's range through a branch that is always taken is left out, and counted" {
	build_leaves
	stack() { sample 0x401000 1 "\"branches\":[{\"from\":\"$2\",\"to\":\"0x401000\"},{\"from\":\"0x401004\",\"to\":\"$1\"}]"; }
	stream "$MAP" "$(stack 0x401008 0x401018)" "$(stack 0x401000 0x401004)" \
		"$(stack 0x40101c 0x401030)" >in
	is "$(counts <in | grep -o '^[^>]*/0')" '1c+6=1/0'
	is "$(etm-decode -q --symfs root <in | picks 'of("end").broken_ranges')" 2
	run -0 fdo-aggregate --format lcov <(etm-decode -q --symfs root <in | va-resolve --all-lines)
	contains "$output" "a line with a count of 0 may have run"
}

@test "a branch stack's mispredictions reach BOLT, and its cycles weigh the code before them" {
	build_leaves
	recording "
r = pd.Recording([pd.Attr(0, 0, pd.IP | pd.TID | pd.BRANCH_STACK, ids=(1,), branch_sample_type=8)])
r.mmap(7, 0x401000, 0x1000, $TEXT, '/bin/app')
for flags in 1 | 30 << 4, 2 | 12 << 4:
    sample = r.sample(7, 0x401020)
    sample.body = sample.body[:-8] + struct.pack('<7Q', 2, 0x40102c, 0x401020, flags, 0x401010, 0x40101c, 99 << 4)"
	etm-profile -q --symfs root --format ndjson --weight cycles -o part perf.data
	is "$(picks 'of("range").cycles' <part)" 42
	is "$(fdo-aggregate -q --format bolt part | grep ^B | paste -sd ,)" "B 401010 40101c 2 0,B 40102c 401020 2 1"
}

@test "PC samples without A64 code reach BOLT as basic samples" {
	build_leaves
	stream "$MAP" "$(sample 0x401024 2)" | etm-decode | va-resolve --symfs root >in
	is "$(fdo-aggregate -q --format bolt in | paste -sd ,)" "E samples,S 401024 128"
}
