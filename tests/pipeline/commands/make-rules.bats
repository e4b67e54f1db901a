#!/usr/bin/env bats
# scripts/etm.mk on one machine.
load ../helpers/common
load ../helpers/demo

setup() {
	enter_demo
	mkdir -p traces/{a,b}
	cp perf.data traces/a
	cp perf.data traces/b
	cat >Makefile <<END
ETM_RECORDINGS = \$(wildcard traces/*/perf.data)
ETM_SYMFS = root
include $ROOT/scripts/etm.mk
END
}

# The recordings that a run of make decodes.
decoded_by_make() {
	make "$@" etm/merged.ndjson >log
	awk '/etm-profile/ { print $NF }' log | sort | xargs
}

merged_holds() {
	[ "$(instructions_in etm/merged.ndjson)" -eq $(($1 * $(true_instructions))) ]
}

@test "recordings of one name are each counted, and then nothing is left to do" {
	make -j4 etm/demo.prof
	merged_holds 2
	etm-profile --symfs root --format llvm traces/*/perf.data | cmp - etm/demo.prof
	make --question etm/demo.prof
}

@test "only a new or changed recording is decoded, and a removed one leaves the sum" {
	[ "$(decoded_by_make)" = "traces/a/perf.data traces/b/perf.data" ]
	touch traces/b/perf.data
	cp -r traces/a traces/c
	[ "$(decoded_by_make)" = "traces/b/perf.data traces/c/perf.data" ]
	merged_holds 3
	rm -r traces/{a,b}
	[ "$(decoded_by_make)" = "" ]
	merged_holds 1
}

@test "other options decode again" {
	decoded_by_make
	[ "$(decoded_by_make ETM_FLAGS='--engine opencsd')" = "traces/a/perf.data traces/b/perf.data" ]
	[ "$(decoded_by_make ETM_FLAGS='--engine opencsd')" = "" ]
}

@test "recordings may lie outside the directory" {
	cp perf.data ..
	make ETM_RECORDINGS="../perf.data $ROOT/tests/demo/perf.data ./perf.data" etm/merged.ndjson
	merged_holds 3
}

@test "the directory may have a space, with recordings inside it and beside it" {
	mkdir -p '../my work/project'
	cp -r Makefile perf.truth root traces '../my work/project'
	cp perf.data '../my work'
	cd '../my work/project'
	make ETM_RECORDINGS='$(CURDIR)/traces/a/perf.data ./traces/b/perf.data ../perf.data' \
		ETM_SYMFS='$(CURDIR)/root' etm/demo.autofdo
	merged_holds 3
}

@test "a recording's name is never shell code" {
	local name names=('a>b' 'a&b' '$(touch${IFS}b)x' '`ls>b`' "it's" '"q' '#c' 'T10:00' 'k=v' '5%' '{a,b}')
	rm -r traces/*
	echo keep >b
	for name in "${names[@]}"; do
		mkdir "traces/$name"
		cp perf.data "traces/$name"
	done
	cp perf.data ./-o
	sed -i '1s/$/ -o/' Makefile
	make etm/merged.ndjson
	merged_holds $((${#names[@]} + 1))
	[ "$(cat b)" = keep ]
	make --question etm/merged.ndjson
}

@test "a name that make cannot hold is refused by name" {
	local name
	for name in 'a b' 'a;b' 'a|b' 'a[1]' 'a\b'; do
		cp -r traces/a "traces/$name"
		run -2 make etm/merged.ndjson
		contains "$output" "make cannot hold the name \"traces/$name"
		rm -r "traces/$name"
	done
	run -2 make ETM_DIR='x>y'
	contains "$output" 'cannot hold the name "x>y"'
}

@test "a bad recording fails the build, leaves no part, and is the only one redone" {
	echo rubbish >traces/a/perf.data
	run -2 make --keep-going etm/merged.ndjson
	contains "$output" traces/a/perf.data
	[ -z "$(ls -A etm/parts/traces/a)" ]
	[ ! -e etm/merged.ndjson ]
	cp perf.data traces/a
	[ "$(decoded_by_make)" = traces/a/perf.data ]
	merged_holds 2
}

@test "every kind of profile has a rule" {
	make ETM_RECORDINGS=perf.data etm/demo.{prof,afdo,info,autofdo,profgen,preagg,order,callgraph}
	is_demo_truth <etm/demo.autofdo
	grep -q '^FN:.*,sort_words' etm/demo.info
	grep -q '^B ' etm/demo.preagg
}

@test "the optimised program is compiled with its profile, by clang, GCC and BOLT" {
	need clang-19 aarch64-linux-gnu-gcc llvm-bolt-19 qemu-aarch64
	local flags=(CFLAGS='-O2 -ffreestanding' LDFLAGS='-static -nostdlib -e start')
	local expected
	expected=$(qemu-aarch64 root/bin/demo)

	run -0 make "${flags[@]}" CC='aarch64-linux-gnu-gcc -ffunction-sections -save-temps' demo.fdo
	contains "$output" -fvect-cost-model=very-cheap
	grep -q '\.text\.hot\.' ./*.s
	[ "$(qemu-aarch64 demo.fdo)" = "$expected" ]

	rm demo.fdo
	run -0 make "${flags[@]}" demo.fdo \
		CC='clang-19 --target=aarch64-linux-gnu -w -Rpass-analysis=sample-profile'
	contains "$output" "samples from profile"

	cp root/bin/demo .
	run -0 make demo.bolt
	contains "$output" "have non-empty execution profile"
	[ "$(qemu-aarch64 demo.bolt)" = "$expected" ]
}

# record_build FILE: adds a recording of a program, which is kept under root.
record_build() {
	cp "$1" "root/bin/$1"
	mkdir "traces/$1"
	"$ROOT/tests/truth/record" --root root -o "traces/$1/perf" "/bin/$1"
}

@test "a build with probes gets contexts, one with an address map Propeller, and BOLT follows FDO" {
	need clang-19 ld.lld-19 llvm-bolt-19 qemu-aarch64 readelf
	need_plain_build
	local expected
	expected=$(qemu-aarch64 root/bin/demo)
	sed -i '1i CC = clang-19 --target=aarch64-linux-gnu -w -fuse-ld=lld\
LDFLAGS = -static -nostdlib -e start -Wl,-q,--build-id\
CFLAGS = -O2 -g -ffreestanding -ffunction-sections $(MAPS)' Makefile
	cp demo.c probed.c
	cp demo.c mapped.c

	export MAPS=-fpseudo-probe-for-profiling
	make probed && record_build probed
	run -0 make probed.fdo CPPFLAGS=-Rpass=sample-profile-inline
	contains "$output" "to match profiling context"
	grep -q '^\[.* @ .*\]' etm/probed.probecsprof
	record_build probed.fdo
	run -0 make probed.fdo.bolt
	contains "$output" "have non-empty execution profile"
	[ "$(qemu-aarch64 probed.fdo.bolt)" = "$expected" ]
	rm probed.fdo{,.bolt}
	run -2 make probed.fdo.bolt ETM_USE_FLAGS=-O1
	contains "$output" "no recording is of this build of probed.fdo"

	MAPS=-fbasic-block-address-map
	make mapped && record_build mapped
	make mapped.propeller
	llvm-nm-19 -nj mapped.propeller | grep -Fxf etm/mapped.symorder | diff - etm/mapped.symorder
	grep -q '\.cold$' etm/mapped.symorder
	[ "$(qemu-aarch64 mapped.propeller)" = "$expected" ]
}

@test "contexts are decoded when a goal or ETM_FORMAT needs them" {
	make etm/demo.prof
	run -1 grep -q '"type":"stack"' etm/merged.ndjson
	make etm/demo.csprof
	grep -q '^\[start:[0-9]* @ ' etm/demo.csprof
	make --question ETM_FORMAT=llvm-cs etm/merged.ndjson
	run -2 make ETM_FORMAT=bolt
	contains "$output" "it must be one of"
}

@test "the includer keeps its default goal, and mistakes are named" {
	printf 'first:\n\t@echo mine\n' >>Makefile
	[ "$(make)" = mine ]
	run -2 make ETM_RUN=cloud
	contains "$output" "local, srun or array"
	run -2 make ETM_RECORDINGS= etm/merged.ndjson
	contains "$output" "ETM_RECORDINGS names no recording"
}
