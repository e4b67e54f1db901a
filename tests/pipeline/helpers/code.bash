# For the tests of finding and naming code, which use the programs in tests/programs/code.

CODE=$ROOT/tests/programs/code
ID=0123456789abcdef0123456789abcdef # the library's: shorter than what a recording pads it to
export CODE ID

# link_library OUTPUT BUILD_ID: at 0x10000, so that offsets and addresses differ.
link_library() {
	aarch64-linux-gnu-gcc -g -shared -nostdlib -Wl,-Ttext-segment=0x10000,-z,max-page-size=4096 \
		-Wl,--build-id="$2" -o "$1" "$CODE/library.S"
}

make_recordings() {
	python3 "$ROOT/tests/tools/code_cases.py" "$@"
}

# Each test has its own directory and home. $FILES holds what setup_file made.
enter_test_directory() {
	export FILES=$BATS_FILE_TMPDIR HOME=$BATS_TEST_TMPDIR/home
	unset PERF_BUILDID_DIR XDG_CACHE_HOME
	cd "$BATS_TEST_TMPDIR" || return
}

# put FILE PATH
put() {
	install -D "$1" "$2"
}

# address_of FILE SYMBOL [PLUS]: as nm has it, spelled as in a record.
address_of() {
	local digits
	digits=$(aarch64-linux-gnu-nm "$1" | awk -v name="$2" '$3 == name { print $1 }')
	printf '0x%x\n' $((0x${digits:?no symbol $2} + ${3:-0}))
}

# framed RECORD...
framed() {
	printf '%s\n' '{"type":"begin","version":1}' "$@" '{"type":"end"}'
}

# decode OPTION... <TRACE: leaves the resolved records in ./records, and remarks in ./remarks.
# Only etm-decode gets the options.
decode() {
	etm-decode "$@" >decoded 2>remarks
	va-resolve <decoded >records 2>>remarks
}

# shows FILTER LINE...: jq makes these lines of ./records.
shows() {
	local filter=$1 got want
	shift
	got=$(jq -rc "def of(t): select(.type == t); $filter" records)
	want=$(printf '%s\n' "$@")
	[[ $got == "$want" ]] ||
		fail "got:"$'\n'"$got"$'\n'"not:"$'\n'"$want"$'\n'"$(cat remarks 2>/dev/null)"
}

# ran "SYMBOL INSTRUCTIONS PASSES"...: these ranges in any order, and these gaps as "gap REASON".
ran() {
	local sorted
	mapfile -t sorted < <(printf '%s\n' "$@" | sort)
	shows '[., inputs | (of("range") | "\(.symbol) \(.insns) \(.count)"),
		(of("gap") | "gap \(.reason)")] | sort[]' "${sorted[@]}"
}

says() {
	contains "$(<remarks)" "$1"
}
