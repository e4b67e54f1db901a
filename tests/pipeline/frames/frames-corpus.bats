#!/usr/bin/env bats
# Public recordings and snapshots, deformatted, against what OpenCSD makes of them.

load ../helpers/common

setup() {
	need_corpus
}

@test "every trace row of counts.tsv has its bytes and their hash, from scalar and vector code" {
	need python3
	local rows simd
	rows=$(awk -F'\t' 'NR > 1 && $2 != "records"' "$CORPUS/counts.tsv" | wc -l)
	for simd in scalar ''; do
		ETM_SIMD=$simd run -0 "$ROOT/tests/tools/deformatted_rows.py" "$CORPUS"
		[[ $output == "$rows rows agree" ]]
	done
}

@test "a real bare buffer with its ELF files runs as many instructions as OpenCSD finds" {
	cd "$CORPUS/coresight-decoder"
	run -0 etm-profile --strict --format top fib-1/cstrace.bin \
		--unit TRCCONFIGR=0xc0,TRCTRACEIDR=0x10,TRCIDR0=0x28000ea1,TRCIDR2=0x20001088 \
		--image fib@0xaaaadd370000 --image ld-2.31.so@0xffff9d470000 --image libc-2.31.so@0xffff9d2fd000
	contains "$output" " $(awk -F'\t' '$1 ~ /fib-1$/ { print $9 }' ../counts.tsv) instructions"
}
