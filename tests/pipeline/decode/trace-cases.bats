#!/usr/bin/env bats
# etm-decode on the cases in tests/assembler/cases, and on random programs and paths.

load ../helpers/common

setup() {
	need python3
}

run_cases() {
	local name files=()
	for name; do
		files+=("$ROOT/tests/assembler/cases/$name.case")
	done
	"$ROOT/tests/assembler/run-cases" "${files[@]}"
}

@test "atoms, addresses, instructions and the return stack" {
	run_cases flow instructions return-stack
}

@test "exceptions, threads and filters" {
	run_cases exceptions threads filters
}

@test "speculation, Q elements, source addresses and transactions" {
	run_cases speculation ete
}

@test "lost trace, wrong binaries and changing maps are gaps that say why" {
	run_cases loss maps
}

@test "stacks through the kernel, lost trace and forks" {
	run_cases stacks forks
}

@test "cycles, time, windows and tail callers" {
	run_cases timing
}

@test "A32 and T32 among A64" {
	run_cases aarch32
}

@test "both engines find random paths, however the bytes are split and on 1, 2 and 8 threads" {
	"$ROOT/tests/assembler/run-random" 0 23
}

@test "ETMv3 and PTM" {
	run_cases older
}
