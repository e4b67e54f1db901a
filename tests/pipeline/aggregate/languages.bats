# Go takes --format pprof, and Rust --format llvm. Both compilers come from conda-forge.

load ../helpers/common
load ../helpers/truth
load ../helpers/source

setup() {
	need_plain_build
	need_recorder
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -p root/bin
}

@test "go build -pgo devirtualises a call in an inlined function, and inlines a large hot one" {
	prefix=$(conda-compiler --check go) || skip "a current Go is not installed; 'make check-all' installs it"
	export GOARCH=arm64 CGO_ENABLED=0 GOCACHE=$BUILD/go-cache
	cp "$SOURCES/shapes.go" .
	run -0 "${prefix}go" build -gcflags=-m -o root/bin/shapes shapes.go
	[[ $output != *"inlining call to stir"* && $output != *devirtuali* ]]
	# The recorder cannot follow the signals by which Go preempts.
	GODEBUG=asyncpreemptoff=1 record_program shapes --sample stacks --period 2000 /bin/shapes
	etm-profile -q --symfs root --format pprof -o cpu.pprof shapes.data
	run -0 "${prefix}go" build -pgo=cpu.pprof -gcflags=-m -o optimised shapes.go
	contains "$output" "PGO devirtualizing interface call s.area to (*square).area"
	contains "$output" "inlining call to stir"
	[[ $(qemu-aarch64 optimised 2>&1) == $(qemu-aarch64 root/bin/shapes 2>&1) ]]

	etm-profile -q --symfs root --format pprof --weight count -o sampled.pprof shapes.samples.data
	run -0 "${prefix}go" tool compile -p main -pgoprofile=sampled.pprof -m -o /dev/null shapes.go
	contains "$output" "PGO devirtualizing interface call s.area to (*square).area"
}

@test "rustc applies the counts, and promotes a call through a trait object" {
	prefix=$(conda-compiler --check rust) || skip "Rust is not installed; 'make check-all' installs it"
	export RUSTC_BOOTSTRAP=1
	rustc=("${prefix}rustc" --target aarch64-unknown-linux-gnu -Clinker=aarch64-linux-gnu-gcc -O
		-Ccodegen-units=1 -Cdebuginfo=1 -Zdebug-info-for-profiling "$SOURCES/shapes.rs")
	install_libraries libgcc_s.so.1 libpthread.so.0 libdl.so.2
	"${rustc[@]}" -o root/bin/shapes
	count shapes
	profile shapes llvm -o shapes.prof
	run -0 "${rustc[@]}" -Zprofile-sample-use=shapes.prof -Cremark=all -o optimised
	contains "$output" "Applied 20000 samples from profile"
	grep -E 'Promote indirect call to .*Square.*area.* with count 19000 out of 20000' <<<"$output"
}
