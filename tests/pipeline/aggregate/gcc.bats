# --format gcc, through GCC.

load ../helpers/common
load ../helpers/truth
load ../helpers/source

setup() {
	need_compilers
	cd "$BATS_TEST_TMPDIR" || return
}

# rebuild NAME [OPTION OF fdo-aggregate...]: prints GCC's remarks, and leaves its dump in NAME.dump.
rebuild() {
	profile "$1" gcc -q -o "$1.afdo" "${@:2}"
	"${GCC[@]}" -O2 -g -fauto-profile="$1.afdo" -fopt-info-optimized \
		-fdump-ipa-afdo-blocks-details="$1.dump" -c "$SOURCES/$1.c" 2>&1
}

# count_of DUMP STATEMENT: the count that GCC gave the first block that holds STATEMENT.
count_of() {
	awk -v wanted="$2" '/;;   basic block/ { sub(/.*count /, ""); count = $1 + 0 }
		count != "" && index($0, wanted) { print count; exit }' "$1"
}

@test "GCC takes the counts and promotes the hot call, with either linker, PIE or not" {
	mkdir lld
	ln -s "$(command -v ld.lld-19)" lld/ld
	for link in -pie -no-pie "-pie -Blld" "-no-pie -Blld"; do
		rm -f work.data
		# shellcheck disable=SC2086 # one or two options
		with_gcc work -O2 -g $link "$SOURCES/work.c"
		count work
		profile work gcc -q -o next.afdo
		[[ ! -e work.afdo ]] || cmp work.afdo next.afdo
		mv next.afdo work.afdo
	done
	run -0 rebuild work
	grep -E 'optimized: Indirect call -> direct call .* => hot' <<<"$output"
	[[ $(count_of work.dump 'sink ={v} 1;') == 250 ]]
}

@test "an instruction hoisted out of a cold line makes it hot only under --line-count max" {
	with_gcc hoisted -O2 -g "$SOURCES/hoisted.c"
	count hoisted
	rebuild hoisted --line-count max
	[[ $(count_of hoisted.dump 123456789) == 100 ]]
	rebuild hoisted
	[[ $(count_of hoisted.dump 123456789) == 0 ]]
}

@test "clones and cold parts go by the name of their function" {
	with_gcc work -O3 -g -freorder-blocks-and-partition -fwhole-program "$SOURCES/work.c"
	aarch64-linux-gnu-nm root/bin/work | grep -E 'work.*\.cold'
	count work
	profile work gcc -o work.afdo
	[[ $(grep -aoE 'work[a-z.0-9]*' work.afdo) == work ]]
}

@test "--gcc-discriminators tells the parts of a line apart" {
	with_gcc covered -g "$SOURCES"/{covered,unused}.c
	count covered
	(($(profile covered gcc --gcc-discriminators | wc -c) > $(profile covered gcc | wc -c)))
}

@test "an empty profile is still one that GCC reads" {
	printf '%s\n' '{"type":"begin","version":1}' '{"type":"end"}' |
		fdo-aggregate --format gcc --allow-empty -o empty.afdo
	"${GCC[@]}" -O2 -fauto-profile=empty.afdo -c "$SOURCES/work.c"
}
