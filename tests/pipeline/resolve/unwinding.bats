#!/usr/bin/env bats
# Sampled stacks that va-resolve completes, against true stacks and against Linux perf.

load ../helpers/common
load ../helpers/samples
load ../helpers/truth

names() {
	va-resolve --symfs root "$@" | picks 'of("sample") | [.frames[].symbol] | join(" ")'
}

@test "AArch64 stacks are the true ones, without frame pointers and through signals" {
	need_recorder
	[[ $(uname -m) == x86_64 ]] || skip "the recorder reads registers only on x86-64"
	cross_compile calls -O2 -static -fomit-frame-pointer -mbranch-protection=standard \
		-g -fno-asynchronous-unwind-tables -fno-unwind-tables "$PROGRAMS/calls.c"
	QEMU_CPU=max,pauth-impdef=on record_program out --sample stacks --period 47 \
		'/bin/calls tail plt signal'
	perf-split out.samples.data | va-resolve --symfs root |
		"$TRUTH/check-unwinding" out.samples.stacks | tee result
	# Two nested signal frames do not fit the copy.
	jq -e '.samples > 300 and .wrong == [] and .cut < .samples / 15' result
}

@test "this machine's stacks equal perf script's" {
	need perf jq
	perf record -q -N -e cpu-clock:u -c 200000 --call-graph dwarf -o perf.data \
		jq -n '[range(40000) | tostring | test("1+2")] | length' || skip "perf cannot record here"
	perf-split perf.data | va-resolve | "$ROOT/tests/tools/stacks_like_perf.py" perf.data
}

@test "the LR gives the caller of a function only while its tables say that it is there" {
	build_leaves
	recording "
r = pd.Recording([pd.Attr(0, 0, pd.IP | pd.TID | pd.CALLCHAIN | pd.REGS_USER, ids=(1,), user_regs=3 << 29)])
r.mmap(7, 0x401000, 0x1000, $TEXT, '/bin/app')
for chain, lr in (([0x401020, 0x401004], 0x401014), ([0x401020, 0x401004], 0x55 << 48 | 0x401014),
                  ([0x401014, 0x401004], 0x401014), ([0x401008], 0x401004)):
    r.sample(7, chain[0], [pd.IN_USER, *chain]).body += struct.pack('<3Q', 2, 0, lr)"
	for option in --quiet --sum-samples; do
		is "$(perf-split $option perf.data | names)" '"leaf mid top" "leaf mid top" "mid top" "mid top"'
	done
}

@test "a stack that is cut short by its copy keeps the frames that were found, and says so" {
	build_leaves
	regs='"user_regs":{"pc":"0x401020","sp":"0x8000","lr":"0x401014"}'
	stream "$MAP" "$(sample 0x401020 1 "$regs"',"user_stack":"AAAAAAAAAAA="')" >in
	is "$(names <in 2>remarks)" '"leaf mid"'
	contains "$(<remarks)" "1 of 1 stacks lack their outer callers"
}

@test "the user frames of a sample inside exec are those of the program that called it" {
	build_leaves
	stream "$MAP" '{"type":"task","event":"exec","pid":7,"tid":7,"time":"4","comm":"next"}' \
		"$(sample '0xffff800010000000","0x401020","0x401014' 1 '"kernel_frames":1')" >in
	is "$(names -q <in)" '" leaf mid"'
}

@test "--number-frames spells a frame once, and the profile is the same" {
	build_leaves
	stream "$MAP" "$(sample '0x401020","0x401014' 2)" "$(sample '0x401024","0x401014","0x999' 3)" >in
	is "$(va-resolve --symfs root --number-frames <in | picks 'of("sample").frames | map(.id? // .)')" \
		'[0,1] [2,1,{}]'
	cat in in | va-resolve --symfs root | fdo-aggregate --format ndjson >want
	cat in in | va-resolve --symfs root --number-frames | fdo-aggregate --format ndjson | cmp - want
	run -1 fdo-aggregate --format folded <(stream '{"type":"sample","count":1,"frames":[3]}')
	contains "$output" 'field "frames"'
}

@test "names come from a debug file alone, from a file with no program header, and with an @" {
	build_leaves
	id=$(readelf -n root/bin/app | awk '/Build ID/ { print $3 }')
	mkdir debug
	aarch64-linux-gnu-objcopy --only-keep-debug root/bin/app debug/app.debug
	is "$(stream "${MAP%\}},\"build_id\":\"$id\"}" "$(sample 0x401020 1)" | va-resolve --symfs debug |
		picks 'of("sample").frames[] | [.symbol, .vaddr]')" '["leaf","0x401020"]'
	aarch64-linux-gnu-objcopy --strip-debug --redefine-sym 'leaf=JS:*run /n/@a/b.js:1' \
		--redefine-sym mid=__dl__Z4findi --redefine-sym top=top@@V_1.0 root/bin/app
	printf '\0\0' | dd of=root/bin/app bs=1 seek=56 conv=notrunc status=none # e_phnum
	is "$(stream "$MAP" "$(sample '0x401020","0x401014","0x401004' 1)" | va-resolve --symfs root |
		fdo-aggregate -q --format folded)" 'top;[linker]find(int);JS:*run /n/@a/b.js:1 1'
}
