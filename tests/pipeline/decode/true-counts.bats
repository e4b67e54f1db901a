#!/usr/bin/env bats
# The pipeline against the counts and the shadow stacks of programs that ran under QEMU.

load ../helpers/common
load ../helpers/truth

setup_file() {
	need_recorder
	cd "$BATS_FILE_TMPDIR" || return
	local library=(-shared -fPIC "-Wl,-Ttext-segment=0x10000000" "$PROGRAMS/library.c")
	cross_compile tasks -O2 -D_GNU_SOURCE "$PROGRAMS/tasks.c"
	cross_compile calls -O2 "$PROGRAMS/calls.c"
	cross_compile one.so -O2 "${library[@]}"
	cross_compile two.so -O0 "${library[@]}"
	cp "$ROOT/tests/demo/root/bin/demo" root/bin
}

setup() {
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$BATS_FILE_TMPDIR/root" root
}

decode() {
	perf-split out.data | etm-frames | etm-decode --symfs root "$@"
}

profile() {
	decode "$@" | va-resolve | fdo-aggregate --quiet
}

# sum_of_windows FORMAT OPTION...: of the recording as it would come from `perf record -o -`.
sum_of_windows() {
	"$ROOT/tests/tools/perfforms.py" out.data . pipe
	etm-profile --quiet --symfs root --strict --format ndjson --every 0.0007 "${@:2}" - < <(cat pipe) |
		fdo-aggregate --quiet --format "$1"
}

# exact RECORD_ARGUMENT...: both engines give the true counts, with no gap, and so does a pipe.
exact() {
	record_program out "$@"
	profile --strict --engine fast >fast.txt
	matches_truth out <fast.txt
	profile --strict --engine opencsd | cmp - fast.txt
	sum_of_windows autofdo | cmp - fast.txt
}

# exact_stacks RECORD_ARGUMENT...
exact_stacks() {
	[[ $HOSTTYPE == x86_64 ]] || skip "the shadow stack needs an x86-64 host"
	record_program out --stacks "$@"
	decode --strict --stacks >stacks.ndjson
	run -0 "$TRUTH/check-stacks" root out.stacks <stacks.ndjson
	local folded
	folded=$(va-resolve <stacks.ndjson | fdo-aggregate --format folded |
		awk '{ sum += $NF } END { print sum }')
	[[ $output == *"wrong of $folded" ]] || fail "folded weights sum to $folded: $output"
	decode --strict --emit calls | "$TRUTH/check-stacks" root out.stacks
	sum_of_windows folded --stacks | cmp - <(va-resolve <stacks.ndjson | fdo-aggregate --format folded)
}

@test "the checkers notice one wrong count" {
	exact_stacks /bin/demo
	sed -i '$s/$/0/' out.stacks
	run -1 "$TRUTH/check-stacks" root out.stacks <stacks.ndjson
	sed '2s/$/0/' out.truth >wrong.txt
	run -1 "$TRUTH/check" out.truth wrong.txt
}

@test "default options" {
	exact '/bin/calls tail plt recursion longjmp signal'
}

@test "ETE, trace ids in their own records, and a limit" {
	exact --ete --hw-id --limit 30000 --slice 3000 /bin/demo '/bin/calls plt'
}

@test "a shared sink, the return stack and tiny slices" {
	exact --shared-sink --return-stack --hw-id --slice 200 --slices-per-aux 3 --cpus 7 \
		--limit 30000 /bin/demo '/bin/calls tail longjmp' /bin/tasks
}

@test "one CPU, a chunk for each slice, and interrupts throughout" {
	exact --ete --return-stack --cpus 1 --slices-per-aux 1 --slice 1000 --interrupt-period 5 \
		'/bin/calls recursion signal' '/bin/calls plt'
}

@test "threads share their process's maps, and are counted apart on request" {
	exact --slice 2000 --return-stack '/bin/tasks threads'
	run -0 jq -sc 'map(select(.type == "range") | [.pid, .tid]) | unique' <(decode --per-thread)
	[[ $output == "[[1000,1000],[1000,11000],[1000,21000],[1000,31000]]" ]]
}

@test "a forked child runs in its parent's maps" {
	exact --slice 2000 '/bin/tasks fork'
}

@test "fork and exec, told apart by chunks" {
	exact --sessions --slice 2000 '/bin/tasks fork /bin/calls tail' '/bin/tasks exec /bin/calls plt'
}

@test "fork and exec inside a chunk, told apart by timestamps" {
	exact --perf-time --slices-per-aux 100 '/bin/tasks fork /bin/tasks exec /bin/calls tail'
}

@test "a timestamp for every two branches" {
	exact --dense-timestamps --return-stack --shared-sink --slice 9000 /bin/demo '/bin/calls plt'
}

@test "dense timestamps tell an exec and a replaced library apart inside a chunk" {
	exact --dense-timestamps --perf-time --ete --slices-per-aux 100 \
		'/bin/tasks exec /bin/calls tail' '/bin/tasks reload /bin/one.so /bin/two.so'
}

@test "a reused pid" {
	exact --reuse-pid --sessions /bin/tasks '/bin/calls tail' '/bin/tasks threads'
}

@test "a library replaced at the same address, told apart by chunks" {
	exact --sessions '/bin/tasks reload /bin/one.so /bin/two.so /bin/one.so'
}

@test "a library replaced inside a chunk, told apart by timestamps" {
	exact --perf-time --ete --slices-per-aux 100 '/bin/tasks reload /bin/one.so /bin/two.so'
}

@test "a library replaced inside a chunk, with nothing to tell by, is not guessed at" {
	record_program out --slices-per-aux 100 '/bin/tasks reload /bin/one.so /bin/two.so'
	decode >records.ndjson
	run -0 jq -sc 'map(select(.type == "gap") | .reason) | unique' records.ndjson
	[[ $output == '["ambiguous"]' ]]
	fdo-aggregate --binary '(one|two)\.so' --allow-empty records.ndjson >libraries.txt
	run -1 grep : libraries.txt
}

@test "stacks through tail calls, the PLT, recursion and longjmp, with interrupts throughout" {
	exact_stacks --interrupt-period 10 --slice 1000 --slices-per-aux 2 \
		'/bin/calls tail plt recursion longjmp'
}

@test "stacks after a longjmp that only later returns can place" {
	[[ $HOSTTYPE == x86_64 ]] || skip "the shadow stack needs an x86-64 host"
	record_program out --stacks --interrupt-period 10 '/bin/calls nested'
	decode --strict --stacks | "$TRUTH/check-stacks" root out.stacks
}

@test "stacks through signal handlers" {
	exact_stacks --interrupt-period 10 --return-stack --slices-per-aux 100 '/bin/calls signal'
}

@test "stacks through C++ exceptions" {
	cross_compile throws -O2 "$PROGRAMS/throws.cc"
	exact_stacks --interrupt-period 200 /bin/throws
}

@test "stacks of threads that move between the CPUs of a shared sink" {
	exact_stacks --shared-sink --return-stack --slice 500 --slices-per-aux 2 \
		'/bin/tasks threads' '/bin/calls recursion'
}

@test "stacks after fork and exec" {
	exact_stacks --sessions --slice 2000 '/bin/tasks fork' '/bin/tasks exec /bin/calls tail'
}
