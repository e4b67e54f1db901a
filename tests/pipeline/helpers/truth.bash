# Recordings with known answers. Load it after common.bash.
# Programs go under ./root, which is then the --symfs of their recordings.

TRUTH=$ROOT/tests/truth
# shellcheck disable=SC2034 # for the tests
PROGRAMS=$ROOT/tests/programs
CROSS_LIBRARIES=/usr/aarch64-linux-gnu/lib

need_recorder() {
	need qemu-aarch64 aarch64-linux-gnu-gcc readelf python3
}

# Copies the loader and the named libraries into ./root, for dynamically linked programs.
install_libraries() {
	local name
	mkdir -p root/lib
	for name in ld-linux-aarch64.so.1 libc.so.6 "$@"; do
		[ -e "root/lib/$name" ] || cp -L "$CROSS_LIBRARIES/$name" root/lib/
	done
}

# cross_compile NAME COMPILER_ARGUMENT...: builds root/bin/NAME, as C++ if a source is C++.
# CROSS_CC overrides the compiler, e.g. "clang-19 --target=aarch64-linux-gnu -fuse-ld=lld".
cross_compile() {
	local name=$1 compiler=aarch64-linux-gnu-gcc libraries=()
	shift
	if [[ " $* " =~ \.(cc|cpp)\  ]]; then
		compiler=aarch64-linux-gnu-g++
		libraries=(libstdc++.so.6 libgcc_s.so.1 libm.so.6)
	fi
	mkdir -p root/bin
	install_libraries "${libraries[@]}"
	# shellcheck disable=SC2086 # CROSS_CC may hold options
	${CROSS_CC:-$compiler} -o "root/bin/$name" "$@"
}

# record_program OUT [OPTION...] 'COMMAND'...: writes OUT.data and OUT.truth.
record_program() {
	"$TRUTH/record" --root root -o "$@"
}

# matches_truth OUT: fails unless the AutoFDO text on stdin has the counts of OUT.truth.
matches_truth() {
	"$TRUTH/check" "$1.truth" -
}
