# --format llvm-probe, against llvm-profgen and through clang.

load ../helpers/common
load ../helpers/truth
load ../helpers/source

PROBES=(-O2 -g -fpseudo-probe-for-profiling)

setup_file() {
	need_compilers
	cd "$BATS_FILE_TMPDIR" || return
	# The names of static functions have a hash of this path, so the edited source must keep it.
	cp "$SOURCES/work.c" work.c
	with_clang work "${PROBES[@]}" work.c
	count work
	profile work llvm-probe -q -o work.prof
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# equals_profgen NAME: once the probes of kind 3, which were recovered, are taken out.
equals_profgen() {
	va-resolve --lines <"$1.counts" |
		jq -c 'if .type == "probes" then .probes |= map(select(.[4] != 3)) else . end' |
		fdo-aggregate --binary "/$1\$" --format llvm-probe >ours
	profile "$1" profgen >unsymbolized
	llvm-profgen-19 --unsymbolized-profile=unsymbolized --use-offset=0 --binary="root/bin/$1" \
		--format=text --output=theirs 2>/dev/null
	(($(grep -c CFGChecksum theirs) > 4))
	diff ours theirs
}

# remarks PROFILE SOURCE [OPTION...]: clang must not guess, so a wrong checksum loses its function.
remarks() {
	"${CLANG[@]}" "${PROBES[@]}" -mllvm -salvage-stale-profile=false -fprofile-sample-use="$1" \
		-Rpass='sample-profile|pgo-icall-prom' -Rpass-analysis=sample-profile \
		-fno-caret-diagnostics -c -o /dev/null "${@:2}" 2>&1
}

@test "C equals llvm-profgen, also with GNU ld and with discarded sections" {
	equals_profgen work
	with_clang gnu "${PROBES[@]}" -fuse-ld=bfd -no-pie -ffunction-sections -Wl,--gc-sections "$SOURCES/work.c"
	count gnu
	equals_profgen gnu
}

@test "C++ with ThinLTO equals llvm-profgen" {
	CROSS_CC="${CLANG[*]} --driver-mode=g++ -fuse-ld=lld" cross_compile shapes "${PROBES[@]}" \
		-flto=thin "$SOURCES"/{shapes,measure}.cc
	count shapes
	equals_profgen shapes
	profile shapes llvm-probe | grep -F '_ZNK8geometry6Square4areaEv:450 _ZNK8geometry4Line4areaEv:50'
}

@test "recovered call probes are those that clang writes for x86-64" {
	# ".pseudoprobe GUID ID KIND ATTRIBUTES [@ CALLER]... FUNCTION"
	clang-19 --target=x86_64-linux-gnu "${PROBES[@]}" -S -o - "$SOURCES/work.c" |
		awk '$1 == ".pseudoprobe" && $4 != 0 && $NF != "never" { print $NF, $3 }' | sort -u >theirs
	va-resolve --lines <work.counts |
		jq -r 'select(.type == "probes") | "\(.name) \(.probes[] | select(.[4] == 3)[2])"' | sort -u >ours
	(($(wc -l <theirs) > 5))
	diff ours theirs
	grep -Ex ' [0-9]+: 1000 hot:950 rare:50' work.prof
	grep -Ex ' [0-9]+: 250 hot:250' work.prof
}

@test "after an edit that moves every line, clang still applies the counts and promotes the call" {
	sed 's|^{$|{\n\t/* one */\n\t/* two */|; s|^\tfor |\n&|' "$SOURCES/work.c" >work.c
	run -0 remarks work.prof work.c
	contains "$output" "Applied 250 samples from profile (ProbeId="
	grep -E "'_ZL6middlei.__uniq.[0-9]+' inlined into 'work' to match profiling context" <<<"$output"
	contains "$output" "Promote indirect call to hot with count 950 out of 1000"

	sed 's/CFGChecksum: .*/CFGChecksum: 1/' work.prof >wrong.prof
	run remarks wrong.prof work.c
	[[ $output != *Applied* ]]
}

@test "probes travel through partial profiles, once each" {
	va-resolve --lines <work.counts | fdo-aggregate --format ndjson >part
	jq -cS . part | fdo-aggregate --format ndjson - part >merged
	[[ $(grep -c '"type":"probes".*"name":"work"' merged) == 1 ]]
	fdo-aggregate --format llvm-probe --binary '/work$' part | cmp - work.prof
	fdo-aggregate --format llvm-probe --binary '/work$' merged | grep -F ' 2000 hot:1900 rare:100'
}

@test "without DWARF there are counts but no targets, and without probes an error" {
	cp work.counts plain.counts
	mkdir -p stripped/bin
	llvm-strip-19 -g -o stripped/bin/work root/bin/work
	run -0 --separate-stderr etm-profile --symfs stripped --binary '/work$' --format llvm-probe work.data
	contains "$stderr" "no call targets: build it with -g"
	[[ $output =~ hot:1200:1200 && $output != *hot:950* ]]

	with_clang plain "${PROFILING[@]}" "$SOURCES/work.c"
	one_range root/bin/plain >plain.counts
	run -1 profile plain llvm-probe
	contains "$output" "-fpseudo-probe-for-profiling"
	run -1 fdo-aggregate --format llvm-probe --binary '/work$' work.counts
	contains "$output" "va-resolve --lines"
}

@test "a damaged section, and static functions of one name, are told of" {
	llvm-objcopy-19 --dump-section .pseudo_probe=section root/bin/work /dev/null
	truncate -s -3 section
	llvm-objcopy-19 --update-section .pseudo_probe=section root/bin/work root/bin/cut
	one_range root/bin/cut >cut.counts
	run -0 --separate-stderr va-resolve --lines <cut.counts
	contains "$stderr" ".pseudo_probe: it is damaged"

	echo '__attribute__((noinline)) static int twin(int x) { return x * x; } int NAME(int x) { return twin(x) + 1; }' >twin.c
	for name in main other; do
		"${CLANG[@]}" "${PROBES[@]}" -w -fno-unique-internal-linkage-names -DNAME=$name -c -o $name.o twin.c
	done
	with_clang twins main.o other.o
	one_range root/bin/twins >twins.counts
	run -0 --separate-stderr profile twins llvm-probe
	contains "$stderr" "-funique-internal-linkage-names"
}
