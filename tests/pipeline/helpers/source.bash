# For tests of source lines and the formats made of them. Load it after truth.bash.

SOURCES=$ROOT/tests/programs/source
CLANG=(clang-19 --target=aarch64-linux-gnu)
GCC=(aarch64-linux-gnu-gcc)
PROFILING=(-O2 -g -fdebug-info-for-profiling)
export SOURCES PROFILING

need_compilers() {
	need_recorder
	need clang-19 ld.lld-19 llvm-profgen-19 jq
}

with_clang() {
	CROSS_CC="${CLANG[*]} -fuse-ld=lld" cross_compile "$@"
}

with_gcc() {
	CROSS_CC=${GCC[*]} cross_compile "$@"
}

# count NAME [OPTION OF etm-decode...]: runs root/bin/NAME and leaves its counts in NAME.counts.
count() {
	[[ -e $1.data ]] || record_program "$1" "/bin/$1"
	perf-split -q "$1.data" | etm-frames -q | etm-decode -q --symfs root "${@:2}" >"$1.counts"
}

# profile NAME FORMAT [OPTION...]: the profile of the binary root/bin/NAME, from NAME.counts.
profile() {
	va-resolve --lines <"$1.counts" | fdo-aggregate --binary "/$1\$" --format "${@:2}"
}

# one_range FILE: a stream in which the first instruction of FILE's main() ran.
one_range() {
	local address
	address=$(aarch64-linux-gnu-objdump -dF --disassemble=main "$1" |
		sed -n 's/.*<main> (File Offset: \(0x[0-9a-f]*\)):/\1/p')
	cat <<-END
		{"type":"begin","version":1}
		{"type":"image","id":1,"path":"$PWD/$1"}
		{"type":"range","image":1,"start":"$address","last":"$address","insns":1,"count":1}
		{"type":"end"}
	END
}

# line_of FILE TEXT: the number of the first line of a test program that holds TEXT.
line_of() {
	grep -nF -m1 "$2" "$SOURCES/$1" | cut -d: -f1
}
