# For tests that make their recordings with tests/tools/tiny.py.

# build STATEMENTS: perf.data and, in perf's pipe format, perf.pipe, from Python that fills `r`.
build() {
	PYTHONPATH=$ROOT/tests/tools:$ROOT/tests/assembler python3 -c "from tiny import *
$1
r.write('perf.data'); r.write_pipe('perf.pipe')"
}

# folds [OPTION...] perf.data LINE...: the file gives these folded stacks, and so does the pipe.
folds() {
	local options=() got
	while [[ $1 != perf.data ]]; do
		options+=("$1")
		shift
	done
	shift
	for got in "$(fold_stacks "${options[@]}" perf.data)" \
		"$(fold_stacks "${options[@]}" - < <(cat perf.pipe))"; do
		[[ $got == "$(printf '%s\n' "$@")" ]] || fail "the stacks are: $got"
	done
}

fold_stacks() {
	etm-profile --quiet --symfs root --format folded "$@" | sed 's/^\[unknown[^;]*;//'
}
