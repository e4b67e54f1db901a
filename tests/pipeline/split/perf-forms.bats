#!/usr/bin/env bats
# Every form of the demo's recording gives its true counts through the whole pipeline.

load ../helpers/common
load ../helpers/truth

DEMO=$ROOT/tests/demo

setup_file() {
	need python3 zstd
	cd "$BATS_FILE_TMPDIR" || return
	# shellcheck disable=SC2046 # the forms that the tests below name
	"$ROOT/tests/tools/perfforms.py" "$DEMO/perf.data" . \
		$(sed -n 's/^\t\(are_exact\|is_exact_but\) //p' "$BATS_TEST_FILENAME" | cut -d'"' -f1)
	profile "$DEMO/perf.data" >reference
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

profile() {
	perf-split "$@" | etm-frames | etm-decode --symfs "$DEMO/root" | va-resolve | fdo-aggregate
}

# are_exact FORM...: the same bytes as the plain file gives, with no gap and no remark.
are_exact() {
	local form
	for form; do
		profile "$form" 2>"$form.remarks" | cmp - reference || fail "$form: $(<"$form.remarks")"
		! grep -E '^perf-split|^  ' "$form.remarks" || fail "$form has remarks"
	done
}

# is_exact_but FORM REMARK: the same counts, though without a build id.
is_exact_but() {
	profile "$1" 2>"$1.remarks" | matches_truth "$DEMO/perf"
	contains "$(<"$1.remarks")" "$2"
}

@test "a file gives the true counts" {
	matches_truth "$DEMO/perf" <reference
}

@test "standard input, as a file and as a pipe" {
	profile <"$DEMO/perf.data" | cmp - reference
	profile - < <(cat "$DEMO/perf.data") | cmp - reference
}

@test "pipe mode" {
	are_exact pipe
	profile < <(cat pipe) | cmp - reference
}

@test "pipe mode as perf inject writes it, on a machine of any kind" {
	need perf
	HOME=$PWD perf inject --force -i "$DEMO/perf.data" -o - | profile | matches_truth "$DEMO/perf"
}

@test "the directories of --kcore and --threads" {
	are_exact kcore-directory threads-directory
}

@test "perf's two kinds of compressed record, in a file and in a pipe" {
	are_exact compressed compressed2 compressed+pipe compressed2+pipe
}

@test "simpleperf's compressed buffers, first maps and split records" {
	are_exact simpleperf-compressed padded-zstd init-map init-map-compressed split-records
}

@test "a copy made by gzip or zstd" {
	are_exact gzip zstd
}

@test "a file whose recorder was killed" {
	is_exact_but killed "unfinished"
	is_exact_but compressed+killed "unfinished"
	is_exact_but killed-late "unfinished"
	is_exact_but killed-simpleperf "unfinished"
}

@test "a branch list in simpleperf's feature gives what the list gives as a file" {
	perf-split "$DEMO/perf.data" | etm-frames | etm-decode --symfs "$DEMO/root" --emit atoms |
		fdo-aggregate --format branch-list -o list
	PYTHONPATH=$ROOT/tests/tools python3 -c 'from perfdata import *
r = Recording(); r.features[ETM_BRANCH_LIST] = open("list", "rb").read(); r.write("decoded")'
	profile list >listed
	profile decoded | cmp - listed
	contains "$(<listed)" "// /bin/demo"
}

@test "per CPU without times" {
	are_exact timeless
}

@test "per thread, with and without times" {
	are_exact per-thread per-thread+timeless raw+per-thread+timeless per-thread+ids-without-cpus
}

@test "snapshots that overlap, with and without times" {
	are_exact snapshot snapshot+timeless raw+snapshot
}

@test "the tracer starts before the command's exec" {
	are_exact start-before-exec start-before-exec+timeless start-before-exec+per-thread+timeless
}

@test "empty AUX records, and none at all" {
	are_exact empty-chunks unannounced raw+unannounced
}

@test "chunks that straddle buffers, and buffers stored before their AUX records" {
	are_exact small-buffers raw+small-buffers buffers-first
}

@test "192 CPUs whose sinks reuse trace ids" {
	are_exact many-cpus many-cpus+per-thread many-cpus+snapshot+compressed2+pipe
}

@test "raw buffers, alone, with TRBE's padding between them, and among framed ones" {
	are_exact raw trbe mixed-framing
}

@test "a buffer whose index is not its CPU" {
	are_exact odd-index raw+odd-index
}

@test "maps stored after the trace" {
	are_exact late-maps late-maps+timeless late-maps+pipe tail-synthesize
}

@test "metadata of version 0, and with more registers than we know" {
	are_exact version-0 extra-registers
}

@test "without times, an exec is exact through one ring and ambiguous through several" {
	local cpus
	need_recorder
	cd "$BATS_TEST_TMPDIR"
	cross_compile tasks -O2 -D_GNU_SOURCE "$PROGRAMS/tasks.c"
	cross_compile calls -O2 "$PROGRAMS/calls.c"
	for cpus in 1 2; do
		record_program "$cpus" --cpus "$cpus" --sessions '/bin/tasks exec /bin/calls plt'
		"$ROOT/tests/tools/perfforms.py" "$cpus.data" "$cpus" timeless
	done
	etm-profile --symfs root 1/timeless | matches_truth 1
	run -0 etm-profile --symfs root -o profile 2/timeless
	contains "$output" "ambiguous code"
}
