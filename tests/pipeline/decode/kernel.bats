#!/usr/bin/env bats
# The kernel and its modules: moved by KASLR, patched, and relocated.

load ../helpers/common
load ../helpers/code

link_kpti() {
	aarch64-linux-gnu-gcc -static -nostdlib -o "$@" "$CODE/kpti.S" \
		-Wl,-e,_stext,-Ttext=0xffff800010000000,--build-id=none,-z,max-page-size=4096
}

setup_file() {
	need aarch64-linux-gnu-gcc clang-19 python3 jq xz zstd
	cd "$BATS_FILE_TMPDIR" || return
	aarch64-linux-gnu-gcc -static -nostdlib -o vmlinux "$CODE/vmlinux.S" -Wl,-e,_text \
		-Wl,--section-start=.head.text=0xffff800010000000,-Ttext=0xffff800010000040 \
		-Wl,--build-id=none,-z,max-page-size=4096
	aarch64-linux-gnu-gcc -c -o my-driver.ko "$CODE/module.S"
	clang-19 --target=armv7a-linux-gnueabi -c -o old.ko "$CODE/module32.S"
	aarch64-linux-gnu-gcc -c -o far.ko "$CODE/far.S"
	echo 'SECTIONS { .plt 0 : { BYTE(0) } .text 0 : { *(.text) } }' >plt-first.lds
	aarch64-linux-gnu-ld -r -T plt-first.lds -o behind.ko my-driver.ko
	link_kpti kpti
	link_kpti kpti-newer -DNEWER
	make_recordings kaslr poke kcore module kpti far behind_plt shared_id idle module32
}

setup() {
	enter_test_directory
}

# profile RECORDING OPTION...
profile() {
	perf-split "$FILES/$1.data" | etm-frames >trace
	decode "${@:2}" <trace
}

@test "vmlinux under KASLR, anchored at _text or at _stext" {
	for anchor in _text _stext; do
		profile "kaslr$anchor" --vmlinux "$FILES/vmlinux"
		ran "schedule 4 1"
		shows 'of("range").vaddr' "$(address_of "$FILES/vmlinux" schedule)"
	done
}

@test "vmlinux under --symfs, even stripped, and then kallsyms of another boot names it" {
	mkdir -p root/boot
	aarch64-linux-gnu-strip -o root/boot/vmlinux "$FILES/vmlinux"
	aarch64-linux-gnu-nm "$FILES/vmlinux" | sed 's/^ffff8/ffff9/' >kallsyms
	for anchor in _text _stext; do
		profile "kaslr$anchor" --symfs root
		ran "null 4 1"
		va-resolve --kallsyms kallsyms <decoded >records
		ran "schedule 4 1"
	done
}

@test "a kernel that is missing, or a --vmlinux that will not do, is told" {
	profile kaslr_text
	ran "gap no_image"
	says "give --vmlinux, or record with --kcore"
	va-resolve --vmlinux typo <decoded >records 2>remarks
	says "--vmlinux is not used: typo: No such file"
	va-resolve --vmlinux . <decoded >records 2>remarks
	says "--vmlinux is not used: . is a directory"
	profile kaslr_text --vmlinux "$FILES/my-driver.ko"
	says "my-driver.ko is not a kernel"
}

# in_bare_map PATH OFFSET DISTANCE OPTION...: a sample, that far into a map with no kind or anchor.
in_bare_map() {
	local start=0xffff900020000000
	framed "$(printf '{"type":"mmap","pid":-1,"addr":"%s","size":65536,"offset":"%s","path":"%s"}' \
		$start "$2" "$1")" "$(printf '{"type":"sample","stack":["0x%x"]}' $((start + $3)))" |
		va-resolve "${@:4}" >records 2>remarks
}

@test "a kernel map with only the fields of any map is placed by its offset, or its path" {
	local text into
	text=$(aarch64-linux-gnu-objdump -h "$FILES/vmlinux" | awk '$2 == ".head.text" { print "0x" $6 }')
	into=$(($(address_of "$FILES/vmlinux" schedule) - $(address_of "$FILES/vmlinux" _text)))
	in_bare_map '[kernel.kallsyms]' 0x1000 0x54
	shows 'of("sample").frames[].offset' 0x1054
	for map in "[kernel.kallsyms] $text" "/boot/vmlinux-6.1 $text" "[kernel.kallsyms]_text 0x0" \
		"[kernel.kallsyms]_text 0xffff900020000000"; do
		in_bare_map "${map% *}" "${map#* }" $into --vmlinux "$FILES/vmlinux"
		shows 'of("sample").frames[] | .symbol, .vaddr' schedule "$(address_of "$FILES/vmlinux" schedule)"
	done
	in_bare_map /lib/my-driver.ko 0x0 0 --symfs "$FILES"
	shows 'of("sample").frames[].vaddr' 0x0
}

@test "TEXT_POKE changes the code from its time on" {
	for engine in fast opencsd; do
		profile poke --vmlinux "$FILES/vmlinux" --engine "$engine"
		shows '[., inputs | of("range")] | group_by(.symbol)[] |
			"\(.[0].symbol) \(map(.insns * .count) | add)"' "schedule 12" "slow 2"
		shows 'of("gap"), (of("branch") | select(.kind == "jump") | [.to_symbol, .count])' \
			'["slow",2]'
	done
}

@test "a poke while a chunk ran is ambiguous, unless it changed nothing" {
	perf-split "$FILES/poke.data" | etm-frames |
		jq -c 'if .type == "trace" then del(.start_time, .time) else . end' >trace
	decode --vmlinux "$FILES/vmlinux" <trace
	shows '[., inputs | of("gap").reason, of("branch").kind] | unique[]' ambiguous
	jq -c 'if .type == "poke" then .old = "HyAD1Q==" | .new = .old else . end' trace >nops
	decode --vmlinux "$FILES/vmlinux" <nops
	shows '[., inputs | of("range") | .insns * .count] | add' 16
}

@test "kcore has the code as it was patched, and its kallsyms the names" {
	profile kcore
	ran "schedule 2 1" "slow 1 1"
	shows 'of("range").vaddr' null null
}

@test "with kcore and vmlinux, the code is kcore's and the addresses are vmlinux's" {
	profile kcore --vmlinux "$FILES/vmlinux"
	ran "schedule 2 1" "slow 1 1"
	shows 'of("range").vaddr' "$(address_of "$FILES/vmlinux" schedule)" \
		"$(address_of "$FILES/vmlinux" slow)"
}

@test "a partial profile from kcore is named later, by kallsyms or by vmlinux" {
	profile kcore
	fdo-aggregate --format ndjson <decoded >partial
	va-resolve <partial >records
	ran "schedule 2 1" "slow 1 1"
	va-resolve --vmlinux "$FILES/vmlinux" <partial >records
	shows 'of("range").vaddr' "$(address_of "$FILES/vmlinux" schedule)" \
		"$(address_of "$FILES/vmlinux" slow)"
}

@test "kcore's counts and stacks are vmlinux's once that is given, and merge with those" {
	local stacks
	for stacks in '' --stacks; do
		profile kcore --vmlinux "$FILES/vmlinux" $stacks
		cat records records | fdo-aggregate --format ndjson | grep -v '"file"' >want
		etm-decode $stacks <trace | va-resolve | fdo-aggregate --format ndjson |
			va-resolve --vmlinux "$FILES/vmlinux" | cat - records |
			fdo-aggregate --format ndjson | grep -v '"file"' | diff want -
	done
}

@test "without vmlinux, a format that needs its offsets or addresses is refused" {
	local format
	profile kcore
	for format in autofdo bolt profgen; do
		run -1 --separate-stderr fdo-aggregate --format "$format" <records
		[[ -z $output ]]
		contains "$stderr" "needs the ELF file of [kernel.kallsyms]"
	done
}

@test "--binary vmlinux is the kernel" {
	profile module --symfs "$FILES"
	run -0 --separate-stderr fdo-aggregate --binary '^vmlinux$' <records
	contains "$output" "// [kernel.kallsyms]"
	[[ $output != *my-driver* ]]
}

@test "KPTI's trampoline is vmlinux's code, in older and newer kernels, even without symbols" {
	local kernel
	for kernel in kpti kpti-newer; do
		profile kpti --vmlinux "$FILES/$kernel"
		shows 'of("gap"), (of("range") | "\(.vaddr) \(.insns)")' "0xffff800010000000 6" \
			"$(address_of "$FILES/$kernel" tramp_vectors 0xc00) 2" \
			"$(address_of "$FILES/$kernel" tramp_vectors 0xc0c) 2" \
			"$(address_of "$FILES/$kernel" tramp_exit) 2"
		fdo-aggregate --strict --format bolt <records >profile
		aarch64-linux-gnu-strip -o stripped "$FILES/$kernel"
		profile kpti --vmlinux stripped
		ran "null 6 1" "null 2 1" "null 2 1" "null 2 1"
	done
}

@test "the BL in KPTI's trampoline opens no frame" {
	profile kpti --vmlinux "$FILES/kpti" --stacks
	shows 'of("stack") | select(.symbol == "tramp_vectors") | .count' 4
}

@test "a module's far calls go through its PLT, whose entries have names" {
	profile far --symfs "$FILES"
	ran "caller 1 1" "caller 1 1" "caller 1 1" "schedule@plt 3 2" "printk@plt 3 1" \
		"schedule 4 2" "printk 2 1"
	run -0 --separate-stderr fdo-aggregate --format bolt --binary far.ko <records
	contains "$stderr" "left out 9 instructions"
}

@test "a module whose code follows its PLT is placed by kallsyms, and never by a guess" {
	profile behind_plt --symfs "$FILES" --kallsyms "$FILES/kallsyms"
	ran "probe 1 1" "near 1 1" "far 1 1" "printk 2 1"
	profile behind_plt --symfs "$FILES"
	ran "gap no_image"
	says "its code follows a .plt that the kernel resized"
}

@test "advice names only the options that were not given" {
	mkdir empty
	profile module
	says "give --symfs DIR"
	profile module --symfs empty --vmlinux "$FILES/vmlinux"
	says "my-driver.ko (once)"
	run -1 fdo-aggregate <records
	[[ $output$(<remarks) != *--symfs* && $output$(<remarks) != *--vmlinux* ]]
}

@test "a build id that different modules share identifies neither" {
	profile shared_id --symfs "$FILES"
	ran "probe 1 1" "near 1 1" "far 1 1" "printk 2 1"
	shows 'of("mmap") | select(.kind == "module").build_id' null null
}

@test "the idle task is pid 0, unless the kernel writes no context ids" {
	profile idle --vmlinux "$FILES/vmlinux" --per-thread
	shows 'of("range") | "\(.pid) \(.tid) \(.symbol)"' "7 7 schedule" "0 0 printk"
	profile idle --vmlinux "$FILES/vmlinux" --pid 0
	ran "printk 2 1"
	profile no_ids --vmlinux "$FILES/vmlinux" --per-thread
	shows 'of("range") | "\(.pid) \(.tid) \(.symbol)"' "7 7 schedule" "7 7 printk"
}

@test "a module's branches are relocated, within it and into the kernel" {
	for engine in fast opencsd; do
		profile module --symfs "$FILES" --engine "$engine"
		ran "probe 1 1" "near 1 1" "far 1 1" "printk 2 1"
		shows 'of("branch") | select(.to) | "\(.symbol) \(.to_vaddr)"' "probe 0x8" "near 0x40" \
			"far $(address_of "$FILES/vmlinux" printk)"
	done
}

@test "a module's call to an unknown symbol is a gap, not a loop" {
	put "$FILES/my-driver.ko" root/my-driver.ko
	profile module --symfs root
	ran "probe 1 1" "near 1 1" "far 1 1" "gap unmapped"
}

@test "a module may be compressed, and spelled with _ for -" {
	for packer in xz:xz gzip:gz zstd:zst; do
		mkdir "$packer"
		"${packer%:*}" <"$FILES/my-driver.ko" >"$packer/my_driver.ko.${packer#*:}"
		profile module --symfs "$packer" --vmlinux "$FILES/vmlinux"
		ran "probe 1 1" "near 1 1" "far 1 1" "printk 2 1"
		truncate -s -20 "$packer"/*
		profile module --symfs "$packer"
		says "the compressed data is damaged"
	done
}

@test "a compressed module may be several streams, with zeros after them" {
	local packer
	for packer in xz:xz gzip:gz zstd:zst; do
		mkdir "$packer"
		{
			head -c 500 "$FILES/my-driver.ko" | "${packer%:*}"
			tail -c +501 "$FILES/my-driver.ko" | "${packer%:*}"
			head -c 512 /dev/zero
		} >"$packer/my_driver.ko.${packer#*:}"
		profile module --symfs "$packer" --vmlinux "$FILES/vmlinux"
		ran "probe 1 1" "near 1 1" "far 1 1" "printk 2 1"
	done
}

@test "a 32-bit module's A32 and T32 calls are relocated" {
	profile module32 --symfs "$FILES"
	ran "arm_entry 1 1" "arm_leaf 2 1" "thumb_entry 2 1" "thumb_leaf 1 1"
}

@test "a 32-bit module has its source lines, whose relocations keep addends in place" {
	mkdir root
	printf '%s\n' 'int first(void) { return 1; }' '' 'int second(void) { return 2; }' >m.c
	clang-19 --target=armv7a-linux-gnueabi -O1 -g -c -o root/m.ko m.c
	framed '{"type":"image","id":0,"path":"/m.ko","kind":"module"}' |
		va-resolve --symfs root --all-lines >records
	shows 'of("function") | "\(.name) \(.line)"' "first 1" "second 3"
}

@test "rq_stats.ko of the corpus jumps from 0x2ec to wakeup_user, and not to itself" {
	need_corpus
	perf-split "$CORPUS/simpleperf/etm/perf_kernel.data" | etm-frames >trace
	decode --symfs "$CORPUS/simpleperf/etm" <trace
	# readelf -r has R_AARCH64_JUMP26 to .text + 0x140 there.
	shows 'select(.vaddr == "0x2ec") | [.type, .count, .to_vaddr, .to_symbol]' \
		'["range",1,null,null]' '["branch",1,"0x140","wakeup_user"]'
}
