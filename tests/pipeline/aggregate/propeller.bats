# --format propeller and propeller-order, against llvm-readobj and through clang and lld.

load ../helpers/common
load ../helpers/truth
load ../helpers/source

FLAGS=(-O2 -ffunction-sections -mllvm -aarch64-min-jump-table-entries=4)

setup_file() {
	need_compilers
	cd "$BATS_FILE_TMPDIR" || return
	with_clang skewed "${FLAGS[@]}" -fbasic-block-address-map "$SOURCES/skewed.c"
	count skewed
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# taken NAME: the branches that the emulator saw taken.
taken() {
	awk -F: '/->/ { sum += $2 } END { print sum }' "$1.truth"
}

# equals_readobj NAME READOBJ: the id, size and flags of every block of the functions that ran.
equals_readobj() {
	va-resolve --lines <"$1.counts" |
		jq -r 'select(.type == "blocks") | .symbols[0] as $f | .blocks[] | "\($f) \(.[2]) \(.[0]) \(.[1]) \(.[3])"' |
		sort >ours
	"$2" --elf-output-style=JSON --bb-addr-map "root/bin/$1" |
		jq -r 'def bit(b; n): if b then n else 0 end;
			.[].BBAddrMap[].Function | select(.Name != "never") | .Name as $f | .["BB Ranges"][]["BB Entries"][] |
			"\($f) \(.ID) \(.Offset) \(.Size) \(bit(.HasReturn; 1) + bit(.HasTailCall; 2) + bit(.IsEHPad; 4) +
				bit(.CanFallThrough; 8) + bit(.HasIndirectBranch; 16))"' | sort >theirs
	(($(wc -l <theirs) > 20))
	diff ours theirs
}

# improves NAME: builds with both files, as NAME-laid-out, and compares the runs.
improves() {
	profile "$1" propeller -o clusters
	profile "$1" propeller-order -o order
	with_clang "$1-laid-out" "${FLAGS[@]}" -fbasic-block-sections=list=clusters "$SOURCES/skewed.c" \
		-Wl,--symbol-ordering-file=order,--fatal-warnings
	[[ $(qemu-aarch64 -L root "root/bin/$1-laid-out") == $(qemu-aarch64 -L root "root/bin/$1") ]]
	llvm-nm-19 -nj "root/bin/$1-laid-out" | grep -Fxf order | diff - order
	grep -x classify.cold order
	record_program "$1-laid-out" "/bin/$1-laid-out"
	# Each of classify's 20,000 calls jumped over two rare paths, 19 times in 20 or more.
	(($(taken "$1") - $(taken "$1-laid-out") > 30000))
}

@test "blocks records equal llvm-readobj's map, with lld and GNU ld" {
	equals_readobj skewed llvm-readobj-19
	with_clang gnu "${FLAGS[@]}" -fbasic-block-address-map -fuse-ld=bfd -no-pie "$SOURCES/skewed.c"
	count gnu
	equals_readobj gnu llvm-readobj-19
}

@test "clang and lld follow both files, and fewer branches are taken" {
	improves skewed
}

@test "the same with clang 22, whose map has version 5" {
	need clang-22 llvm-readobj-22
	# shellcheck disable=SC2034 # for with_clang
	CLANG=(clang-22 --target=aarch64-linux-gnu --ld-path=ld.lld-19)
	with_clang newer "${FLAGS[@]}" -fbasic-block-address-map "$SOURCES/skewed.c"
	count newer
	equals_readobj newer llvm-readobj-22
	improves newer
}

@test "a function with a jump table stays whole" {
	profile skewed propeller-order >order
	grep -x dispatch order
	run -1 grep dispatch.cold order
	blocks=$(va-resolve --lines <skewed.counts | jq 'select(.symbols[0] == "dispatch") | .blocks | length')
	[[ $(profile skewed propeller | grep -A1 -x 'f dispatch' | awk '/^c 0 / { print NF - 1 }') == "$blocks" ]]
}

@test "blocks travel through partial profiles" {
	va-resolve --lines <skewed.counts | fdo-aggregate --format ndjson >part
	jq -cS . part | fdo-aggregate --format ndjson - part >merged
	fdo-aggregate --format propeller --binary '/skewed$' merged | diff - <(profile skewed propeller)
}

@test "a map that is missing, or of another version, is an error that says so" {
	with_clang plain "${FLAGS[@]}" "$SOURCES/skewed.c"
	one_range root/bin/plain >plain.counts
	run -1 profile plain propeller
	contains "$output" "-fbasic-block-address-map"

	llvm-objcopy-19 --dump-section .llvm_bb_addr_map=map root/bin/skewed /dev/null
	printf '\6' | dd of=map conv=notrunc status=none
	llvm-objcopy-19 --update-section .llvm_bb_addr_map=map root/bin/skewed root/bin/later
	one_range root/bin/later >later.counts
	run -1 profile later propeller-order
	contains "$output" "it has version 6, and only 2 to 5 are read"
}
