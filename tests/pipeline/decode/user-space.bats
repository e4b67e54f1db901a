#!/usr/bin/env bats
# What Linux really records of user space: containers, the vdso, deleted files and huge pages.

load ../helpers/common
load ../helpers/tiny

setup() {
	need python3 jq
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$PWD
}

TWO_PROGRAMS='one, two = binary("one", "one: cbnz one; ret"), binary("two", "two: cbnz two; ret")
r = machine(2); spawn(r, 7, one); spawn(r, 8, two)'

@test "the vdso in the hole of the loader's map is no rival of it" {
	build 'app, ld = binary("app", "main: blr; cbnz main; ret"), binary("ld.so", "start: ret")
vdso = binary("vdso", "now: nop; ret", file="vdso.so")
r = machine(); r.itrace_start(7); spawn(r, 7, app)
r.mmap(7, 0x7000000, 0x3e000, 0, ld.path); r.mmap(7, 0x7030000, 0x2000, 0, "[vdso]")
e = Encoder(); e.start(TEXT, id=None, vmid=7)
for _ in range(100):
    e.atoms("E"); e.address(0x7031000); e.atoms("E"); e.address(TEXT + 4); e.atoms("E")
r.trace(7, bytes(e.data), UNFRAMED)'
	folds --strict perf.data "main 200" "main;now 200"
	# Without its file, the loader may have had code there.
	rm root/bin/ld.so
	run -1 etm-profile --strict --symfs root perf.data
	contains "$output" ambiguous
}

@test "without context ids, each stint is the thread's that its start and its AUX record name" {
	build "$TWO_PROGRAMS"'
for pid, turns in (7, 10), (8, 200), (7, 3):
    r.itrace_start(pid); r.trace(pid, loop(turns), UNFRAMED)'
	folds --strict perf.data "one 13" "two 200"
	folds --strict --pid 8 perf.data "two 200"
}

@test "two CPUs that share a sink have each their own thread" {
	build "$TWO_PROGRAMS"'
r.itrace_start(7, cpu=0); r.itrace_start(8, cpu=1); r.aux(8, 0, 0, cpu=1)
r.trace(7, frames(0x10, loop(10)) + frames(0x12, loop(200)))'
	folds --strict perf.data "one 10" "two 200"
}

@test "where all threads are traced, a chunk without a switch is one thread's" {
	build "$TWO_PROGRAMS"'
r.add(THREAD_MAP, struct.pack("<Qq16x", 1, -1))
r.itrace_start(8); r.switch(8, out=True); r.switch(7); r.trace(7, loop(1000), UNFRAMED)
r.trace(7, loop(10), UNFRAMED)'
	folds perf.data "one 10"
}

@test "a thread is not guessed where another may have run between" {
	local between
	for between in 'r.switch(7, out=True); r.switch(8); r.switch(8, out=True); r.switch(7)' \
		'r.itrace_start(8)' 'r.add(LOST, struct.pack("<QQ", 101, 2))' \
		'r.add(THREAD_MAP, struct.pack("<Qq16x", 1, -1))'; do
		build "$TWO_PROGRAMS"$'\n'"r.itrace_start(7); $between; r.trace(7, loop(10), UNFRAMED)"
		run -1 etm-profile --symfs root perf.data
		contains "$output" "no_context"
		contains "$output" "pid namespace"
	done
}

@test "a context id does not outlive the trace that stated it" {
	build "$TWO_PROGRAMS"'
r.itrace_start(7); r.itrace_start(8); r.trace(8, loop(10, vmid=7) + loop(200), UNFRAMED)
r.itrace_start(8); r.trace(8, loop(3), UNFRAMED)'
	folds perf.data "one 10" "two 3"
}

@test "a deleted file is taken from --symfs, never from this machine unchecked, and that is said" {
	build 'app = binary("app", "main: cbnz main; ret")
for name, path, build_id in (("perf.data", "/bin/app", None), ("here.data", os.getcwd() + "/root/bin/app", None),
        ("checked.data", os.getcwd() + "/root/bin/app", bytes.fromhex(app.build_id))):
    r = machine(); r.mmap(7, TEXT, 0x1000, 0x1000, path + " (deleted)", build_id=build_id)
    r.trace(7, loop(5, vmid=7), UNFRAMED); r.write(name)
r = read("perf.data")'
	folds perf.data "main 5"
	contains "$(etm-profile --symfs root -o out perf.data 2>&1)" "assumed the code"
	run -1 etm-profile here.data
	contains "$output" "put the file that was deleted"
	run -0 etm-profile --format folded checked.data
	[[ $output == *"main 5"* && $output != *assumed* ]]
}

@test "text that is moved to huge pages is the file's, and code over an unloaded library is not" {
	build 'app, lib = binary("app", "main: cbnz main; ret"), binary("lib", "work: cbnz work; ret")
r = machine(); r.itrace_start(7); spawn(r, 7, app); r.mmap(7, 0x7000000, 0x1000, 0x1000, lib.path)
r.mmap(7, TEXT - 2**21, 2**22, TEXT - 2**21, "//anon"); r.trace(7, loop(5, vmid=7), UNFRAMED)
r.mmap(7, 0x7000000, 0x1000, 0x7000000, "//anon"); r.itrace_start(7)
r.trace(7, loop(9, 0x7000000, vmid=7), UNFRAMED)'
	folds perf.data "main 5"
	run -0 etm-profile --symfs root --format ndjson perf.data
	contains "$output" '"reason":"assumed_code","count":1,"path":"/bin/app"'
	contains "$output" "this memory has no file"
}

# on_kernel RELEASE: a recording of this machine's kind with one sample in the vdso, and one at the
# kernel's `schedule`, neither of which has a build id.
on_kernel() {
	build 'import ctypes
start, end = next([int(n, 16) for n in line.split()[0].split("-")]
                  for line in open("/proc/self/maps") if "[vdso]" in line)
libc = ctypes.CDLL(None); libc.dlopen.restype = libc.dlsym.restype = ctypes.c_void_p
vdso = ctypes.c_void_p(libc.dlopen(b"linux-vdso.so.1", os.RTLD_LAZY | os.RTLD_NOLOAD))
function = libc.dlsym(vdso, b"__vdso_clock_getres") or libc.dlsym(vdso, b"__kernel_clock_getres")
names = {line.split()[2]: int(line.split()[0], 16) for line in open("/proc/kallsyms")}
r = Recording([Attr(1, 0, ids=(1,))], arch=os.uname().machine)
r.features[RELEASE] = struct.pack("<I", 64) + padded("'"$1"'", 64)
r.mmap(7, start, end - start, 0, "[vdso]"); r.sample(7, function)
if names["schedule"]:
    r.kernel_mmap(names["_stext"] + 2**21, 2**26, names["_stext"] + 2**21, "[kernel.kallsyms]_stext")
    r.sample(7, names["schedule"] + 2**21)'
}

@test "this machine's vdso and kallsyms serve a recording of its kernel release, and no other" {
	on_kernel "$(uname -r)"
	run -0 etm-profile --format folded perf.data
	contains "$output" "clock_getres 1"
	contains "$output" "assumed the code"
	grep -q '^0* T schedule$' /proc/kallsyms || contains "$output" "schedule 1"
	on_kernel "$(uname -r)-other"
	run -0 etm-profile --format folded perf.data
	[[ $output != *clock_getres* && $output != *"schedule 1"* ]]
}

@test "one pid with 5,000 lives in a chunk, each at its own address" {
	build 'one = binary("one", "one: cbnz one; ret")
r = machine(); r.mmap(1, 0x10000, 0x1000, 0x1000, "/bin/init"); r.itrace_start(1); data = b""
for life in range(5000):
    at = TEXT + life * 7919 % 5000 * 0x1000
    spawn(r, 7, one, at=at); r.exit(7); data += loop(2, at, vmid=7)
r.trace(7, data, UNFRAMED)'
	folds --strict perf.data "one 10000"
}
