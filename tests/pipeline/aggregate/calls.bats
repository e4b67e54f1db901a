# Calls as the source has them: through the linker's stubs, in coroutines and in branch stacks.

load ../helpers/common
load ../helpers/truth
load ../helpers/source

setup() {
	need_compilers
	cd "$BATS_TEST_TMPDIR" || return
}

# targets: the calls that the profile on stdin lists, as "name:count" in order of name.
targets() {
	awk '/^ +[0-9.]+: [0-9]+ / { for (i = 3; i <= NF; i++) print $i }' | sort | xargs
}

@test "thunks and veneers are transparent in targets, contexts, the call graph and stacks" {
	cat >far.c <<-'END'
		#define FAR __attribute__((noinline, section(".far")))
		volatile int sink;
		FAR void far(void) { sink++; }
		FAR static void local(void) { sink--; }
		__attribute__((noinline)) void tail(void) { sink = 0; far(); }
		int main(void) { for (int i = 0; i < 100; i++) far(); local(); tail(); return 0; }
	END
	for linker in lld bfd; do
		with_clang $linker "${PROFILING[@]}" -fno-unroll-loops -no-pie -fuse-ld=$linker far.c \
			-Wl,--section-start=.text=0x800000,--section-start=.far=0x20000000
		llvm-nm-19 root/bin/$linker | grep -E 'Thunk_far|far_veneer'
		count $linker --stack-ranges
		[[ $(profile $linker llvm | targets) == "far:1 far:100 local:1 tail:1" ]]
		profile $linker llvm | grep -E '^far:[0-9]+:101$'
		profile $linker llvm-cs >contexts
		grep -E '^\[main:[0-9.]+ @ far\]:[0-9]+:100$' contexts
		grep -E '^\[main:[0-9.]+ @ tail:[0-9.]+ @ far\]:[0-9]+:1$' contexts
		[[ $(profile $linker call-graph | grep -E '^(main|tail) ' | xargs) == "main far 100 main local 1 main tail 1 tail far 1" ]]
		run -1 grep -iE 'thunk|veneer' <(profile $linker symbol-order)
		profile $linker folded | grep -E ';main;far [0-9]+$'
	done
}

@test "so are the BTI thunks of lld 22, also one that runs on into its function" {
	need clang-22 ld.lld-22
	cat >bti.c <<-'END'
		volatile int sink;
		__attribute__((noinline, section(".far"))) static void far(void) { sink++; }
		void _start(void) { for (int i = 0; i < 100; i++) far(); __asm__("mov x0, 0; mov x8, 93; svc 0"); }
	END
	CROSS_CC="clang-22 --target=aarch64-linux-gnu -fuse-ld=lld" cross_compile bti -O1 -g \
		-mbranch-protection=bti -nostdlib -static bti.c \
		-Wl,--build-id,--section-start=.text=0x800000,--section-start=.far=0x20000000
	llvm-nm-19 -S root/bin/bti | grep -E '0004 t __AArch64BTIThunk_'
	count bti --stack-ranges
	[[ $(profile bti llvm | targets) == far:100 ]]
	profile bti llvm-cs | grep -E '^\[_start:[0-9.]+ @ far\]:[0-9]+:100$'
	profile bti call-graph | grep -x '_start far 100'
	va-resolve <bti.counts | jq -se 'map(select(.type == "stack" and .symbol == "far").calls) == [100]'
}

@test "a tail call through a pointer is a call, even of the same function" {
	cat >next.c <<-'END'
		int step(int n);
		int (*volatile next)(int) = step;
		__attribute__((noinline)) int step(int n) { return n ? next(n - 1) : 0; }
		int main(int argc, char **argv) { return step(29 + argc) + !argv; }
	END
	with_clang next "${PROFILING[@]}" next.c
	count next
	profile next llvm >prof
	grep -E '^step:[0-9]+:31$' prof
	[[ $(targets <prof) == "step:1 step:30" ]]
}

@test "a library's calls to itself through the PLT have targets, bound lazily or not" {
	echo 'int run(int, char **); int main(int c, char **v) { return run(c, v); }' >user.c
	for binding in lazy now; do
		with_clang lib$binding.so -O2 -g -fpseudo-probe-for-profiling -shared -fPIC -Dmain=run \
			-Wl,-soname,lib$binding.so,-z,$binding "$SOURCES/work.c"
		with_clang $binding user.c root/bin/lib$binding.so "-Wl,-rpath,\$ORIGIN"
		count $binding --stack-ranges
		cp $binding.counts lib$binding.so.counts
		[[ $(profile lib$binding.so llvm-probe | targets) == "hot:250 hot:950 pick:1000 rare:50 sum:1 work:1" ]]
		profile lib$binding.so llvm-probe-cs | grep -E '^\[run:[0-9]+ @ work:[0-9]+ @ pick\]:[0-9]+:1000$'
	done
}

@test "resuming and destroying a coroutine are no calls of it" {
	cat >generator.cc <<-'END'
		#include <coroutine>
		int sink;
		struct G {
			struct promise_type {
				G get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
				std::suspend_always initial_suspend() { return {}; }
				std::suspend_always final_suspend() noexcept { return {}; }
				std::suspend_always yield_value(int x) { sink += x; return {}; }
				void return_void() {}
				void unhandled_exception() {}
			};
			std::coroutine_handle<promise_type> h;
		};
		__attribute__((noinline)) G gen(int n) { for (int i = 0; i < n; i++) co_yield i; }
		int main() { G g = gen(70); while (!g.h.done()) g.h.resume(); g.h.destroy(); }
	END
	CROSS_CC="${CLANG[*]} --driver-mode=g++ -fuse-ld=lld" cross_compile generator "${PROFILING[@]}" \
		-std=c++20 generator.cc
	count generator
	profile generator llvm >prof
	grep -E '^_Z3geni:[0-9]+:1$' prof
	[[ $(targets <prof) == _Z3geni:1 ]]
	grep -E '^ +[0-9.]+: 7[01]$' prof
}

@test "a call that ends a branch stack has no range, and still counts in the head" {
	with_clang work "${PROFILING[@]}" "$SOURCES/work.c"
	count work
	# As if every call of rare(), and the call of main() from libc, were a sample's newest branch.
	va-resolve --lines <work.counts |
		jq -c 'select(.type != "range" or (.symbol != "rare" and .symbol != "main"))' |
		fdo-aggregate --binary '/work$' --format llvm >prof
	grep -x 'rare:0:50' prof
	grep -x 'main:0:1' prof
}
