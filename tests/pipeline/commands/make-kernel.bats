#!/usr/bin/env bats
# The rule of scripts/etm.mk for CLANG_AUTOFDO_PROFILE.
load ../helpers/common
load ../helpers/code

setup() {
	need clang-19 llvm-profdata-19 aarch64-linux-gnu-gcc
	need_plain_build
	enter_test_directory
	mkdir parts modules
	cat >Makefile <<END
ETM_WINDOWS = parts
ETM_VMLINUX = linux.elf
ETM_SYMFS = modules
include $ROOT/scripts/etm.mk
END
	printf 'int %s(int *p, int n)\n{\n\tint s = 0;\n\twhile (n--)\n\t\ts += *p++;\n\treturn s;\n}\n' \
		in_kernel >kernel.c
	sed s/in_kernel/in_module/ kernel.c >module.c
}

compile() {
	clang-19 --target=aarch64-linux-gnu -O2 -g -fdebug-info-for-profiling -c "$@"
}

# whole_text ID FILE: a range record, for 500 passes over all of .text.
whole_text() {
	local size offset
	read -r size offset < <(aarch64-linux-gnu-objdump -h "$2" | awk '$2 == ".text" { print $3, $6 }')
	printf '{"type":"range","image":%d,"start":"0x%x","last":"0x%x","count":500}' \
		"$1" $((0x$offset)) $((0x$offset + 0x$size - 4))
}

# make_profile FLAG...: of a kernel and a module that are compiled with these.
make_profile() {
	compile "$@" kernel.c
	compile "$@" -o modules/driver.ko module.c
	aarch64-linux-gnu-ld -e in_kernel -Ttext=0xffff800010000000 -o linux.elf kernel.o
	framed '{"type":"image","id":0,"path":"[kernel.kallsyms]","kind":"kernel"}' \
		'{"type":"image","id":1,"path":"[driver]","kind":"module"}' \
		"$(whole_text 0 linux.elf)" "$(whole_text 1 modules/driver.ko)" >parts/1.ndjson
	make -s etm/kernel.profdata
	run -0 llvm-profdata-19 show --sample --show-sec-info-only etm/kernel.profdata
}

@test "the kernel's profile has vmlinux and the modules, and declares flow-sensitive discriminators" {
	local source flags=(-mllvm -enable-fs-discriminator=true -mllvm -improved-fs-discriminator=true)
	make_profile "${flags[@]}"
	contains "$output" fs-discriminator
	for source in kernel.c module.c; do
		run -0 compile "${flags[@]}" -fprofile-sample-use=etm/kernel.profdata \
			-Rpass-analysis=sample-profile "$source"
		contains "$output" "samples from profile"
	done
}

@test "the profile of a kernel without them does not" {
	make_profile
	[[ $output != *fs-discriminator* ]]
}
