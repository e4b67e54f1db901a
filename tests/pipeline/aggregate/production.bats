# Several builds, weights, a least share of attributed code, and static functions of one name.

load ../helpers/common
load ../helpers/truth
load ../helpers/source
load ../helpers/demo

setup() {
	need_recorder
	cd "$BATS_TEST_TMPDIR" || return
}

# release NAME COMMAND...: builds root/bin/work anew, runs it, and leaves its records in NAME.
release() {
	"$2" work -Wl,--build-id "${@:3}"
	rm -f work.data
	count work --stacks --stack-ranges
	va-resolve --lines <work.counts >"$1"
}

@test "--merge-builds adds up builds by their source, as llvm-profdata does" {
	need_compilers
	release old with_clang "${PROFILING[@]}" "$SOURCES/work.c"
	release new with_clang "${PROFILING[@]}" -fno-inline "$SOURCES/work.c"
	run -1 fdo-aggregate --binary /work --format llvm old new
	contains "$output" "--merge-builds"
	for format in llvm llvm-cs; do
		for build in old new; do
			fdo-aggregate -q --binary /work --format $format -o $build.prof $build
		done
		fdo-aggregate -q --binary /work --format $format --merge-builds -o merged.prof old new
		fdo-aggregate -q --binary /work --format $format --merge-builds new old | cmp - merged.prof
		diff <(llvm-profdata-19 merge --sample --text old.prof new.prof) \
			<(llvm-profdata-19 merge --sample --text merged.prof)
	done
	grep -q 'pick\]:[0-9]*:2000$' merged.prof
}

@test "a function whose probes changed keeps the counts of the build that ran most" {
	need_compilers
	cp "$SOURCES/work.c" .
	release old with_clang -O2 -g -fpseudo-probe-for-profiling work.c
	sed -i 's/return x \* 3 + 1;/if (sink == -5) abort();\n&/; s/1000 \* argc) + sum/2000 * argc) + sum/' work.c
	release new with_clang -O2 -g -fpseudo-probe-for-profiling work.c
	run -0 fdo-aggregate --binary /work --format llvm-probe --merge-builds -o merged.prof old new
	contains "$output" "another checksum"
	grep -x 'pick:[0-9]*:3000' merged.prof
	grep -x 'hot:[0-9]*:2400' merged.prof
	run -1 fdo-aggregate --binary /work --format llvm-probe --merge-builds --strict old new
}

@test "GCC reads the sum of two builds" {
	release old with_gcc -O2 -g "$SOURCES/work.c"
	release new with_gcc -O1 -g "$SOURCES/work.c"
	fdo-aggregate -q --binary /work --format gcc --merge-builds -o work.afdo old new
	"${GCC[@]}" -O2 -fauto-profile=work.afdo -fdump-ipa-afdo-blocks-details=dump -c "$SOURCES/work.c"
	grep -B12 -F 'sink ={v} 1;' dump | grep 'basic block.*count 500'
}

@test "--min-attributed fails a profile that a missing .dwo file spoils, and writes nothing" {
	echo 'int main(void) { extern int work(int); return work(1000) & 0; }' >main.c
	"${GCC[@]}" -O2 -g -gsplit-dwarf -Dmain=unused -c "$SOURCES/work.c"
	"${GCC[@]}" -O2 -g -c main.c
	release whole with_gcc main.o work.o
	rm work.dwo
	release poor with_gcc main.o work.o
	for format in gcc llvm; do
		fdo-aggregate --binary /work --format $format --min-attributed 99.5% -o good whole
		fdo-aggregate --binary /work --format $format -o accepted poor
		run -1 fdo-aggregate --binary /work --format $format --min-attributed 90 -o refused poor
		contains "$output" "--min-attributed asks for 90%"
		[[ ! -e refused ]]
	done
	run -1 fdo-aggregate --format gcc --min-attributed 90 --output-dir each poor
	contains "$output" "--min-attributed asks for 90%"
	run -0 fdo-aggregate --binary /work --format bolt --min-attributed 90 -o bolt poor
	contains "$output" "checks nothing"
	for wrong in 101 -1 nan 9,5 ''; do
		run -2 fdo-aggregate --min-attributed "$wrong" poor
	done
}

@test "static functions of one name get a warning, until the flag that it names is given" {
	need_compilers
	echo 'static __attribute__((noinline)) int shared(int x) { return x / 3; }' >shared.h
	for unit in one two; do
		cat >$unit.c <<-END
			#include "shared.h"
			static __attribute__((noinline)) int step(int x) { return shared(x) * ${#unit} + '${unit:0:1}'; }
			int $unit(int x) { return step(x) + 1; }
		END
	done
	echo 'int one(int), two(int); int main(int n, char **v) { return !(one(n) + two(n)); }' >main.c
	release plain with_clang "${PROFILING[@]}" main.c one.c two.c
	run -0 fdo-aggregate --binary /work --format llvm -o profile plain
	[[ $output == *"share 1 name"*"step in "*one.c*two.c*-funique-internal-linkage-names* ]]
	release unique with_clang "${PROFILING[@]}" -funique-internal-linkage-names main.c one.c two.c
	run -0 fdo-aggregate --binary /work --format llvm -o profile unique
	[[ $output != *warning* ]]
}

@test "an input with a weight counts as that many copies of it" {
	enter_demo
	etm-profile -q --symfs root --format ndjson --stacks --stack-ranges -o part perf.data
	cp part 2,part
	printf '%s\n' '3, part' 2,part >list
	for format in autofdo folded bolt; do
		fdo-aggregate -q --format $format part part part part >four
		fdo-aggregate -q --format $format 3,part part | cmp - four
		fdo-aggregate -q --format $format 4,- <part | cmp - four
		fdo-aggregate -q --format $format @list | cmp - four
	done
	fdo-aggregate -q --format ndjson 5,@list >twenty
	[[ $(instructions_in twenty) == $((20 * $(true_instructions))) ]]
	for wrong in 0 0.5; do
		run -1 fdo-aggregate "$wrong,part"
		contains "$output" "a weight is a whole number"
	done
	run -1 fdo-aggregate 18446744073709551615,part
	contains "$output" "when multiplied by the input's weight"
}
