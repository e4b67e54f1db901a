#!/usr/bin/env bats
# The vector paths of this machine and of AArch64 give the bytes of the scalar path.

load ../helpers/common

build_digest() {
	local compiler=$1 output=$2
	(cd "$ROOT" && "$compiler" -O1 -static -D_GNU_SOURCE -Ilib -Itests -o "$output" \
		tests/tools/simd_digest.c tests/support/frames.c lib/base/base64*.c \
		lib/base/{simd,memory,error,names,arena,buffer,table,text}.c \
		lib/arm/{frame,frame_vector,trace_port}.c lib/frames/deformatter.c)
}

@test "NEON under qemu gives the same base64 and frames as scalar code and as this machine" {
	need_plain_build
	need cc aarch64-linux-gnu-gcc qemu-aarch64
	cd "$BATS_TEST_TMPDIR"
	build_digest cc "$PWD/native"
	build_digest aarch64-linux-gnu-gcc "$PWD/cross"
	ETM_SIMD=scalar ./native >scalar.txt
	ETM_SIMD='' ./native >native.txt
	ETM_SIMD='' qemu-aarch64 ./cross >neon.txt
	[[ $(head -1 scalar.txt) == scalar && $(head -1 neon.txt) == neon ]]
	[[ $(wc -l <scalar.txt) == 4101 ]]
	cmp <(tail -n +2 scalar.txt) <(tail -n +2 neon.txt)
	cmp <(tail -n +2 scalar.txt) <(tail -n +2 native.txt)
}
