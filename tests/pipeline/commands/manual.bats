#!/usr/bin/env bats
# The manual and the README say what the commands do.
load ../helpers/common
load ../helpers/demo

setup() {
	enter_demo
}

# run_examples FILE: in a directory of its own, where `include etm.mk` works.
run_examples() {
	local place=../${1##*/}
	cp -r . "$place"
	[[ $1 != */etm-timing.7 ]] || cp -r "$ROOT"/tests/server/. "$place"
	MAKEFLAGS=-I$ROOT/scripts env -C "$place" "$ROOT/tests/tools/run_examples.py" "$1"
}

@test "every example in the manual runs and prints what the page shows" {
	need_plain_build
	local page failed=0
	for page in "$ROOT"/man/*.[157]; do
		[[ $page == */etm-fdo.7 ]] || run_examples "$page" || failed=1
	done
	((!failed))
}

@test "so does every example of etm-fdo(7), with its compilers and peers" {
	need_plain_build
	need llvm-bolt-19 lcov
	run_examples "$ROOT/man/etm-fdo.7"
}

@test "every example in the README runs" {
	need_plain_build
	# It begins in a checkout. Targets that would run these tests again, or for minutes, are
	# only planned, and nothing is installed outside this directory.
	ln -s "$ROOT"/{man,scripts,tests} .
	mkdir build ../bin
	ln -s "$BUILD/bin" build/bin
	cat >../bin/make <<END
#!/bin/bash
case \$1 in
check* | bench* | lint | fuzz | coverage | deb) set -- --dry-run "\$@" ;;
esac
exec $(command -v make) -C "$ROOT" BUILD="$BUILD" "\$@" DESTDIR="$PWD" OUTPUT_DIR="$PWD"
END
	printf '#!/bin/sh\n[ "$1" != make ] || exec "$@"\n' >../bin/sudo
	chmod +x ../bin/*
	PATH=$PWD/../bin:$PATH run_examples "$ROOT/README.md"
}

@test "the runner of examples notices a failure and a wrong output" {
	printf '.Bd -literal\n$ echo 1 2 |\n  cat\n1 ...\n$ %s\n%s\n.Ed\n' 'echo 3' 3 >good.7
	printf '.Bd -literal\n$ %s\n%s\n.Ed\n' 'false | cat' '' >fails.7
	printf '.Bd -literal\n$ %s\n%s\n.Ed\n' 'echo 3' 4 >wrong.7
	run -0 "$ROOT/tests/tools/run_examples.py" good.7
	contains "$output" "2 examples"
	run -1 "$ROOT/tests/tools/run_examples.py" fails.7
	run -1 "$ROOT/tests/tools/run_examples.py" wrong.7
}

@test "every option is on its command's page" {
	local name option missing=
	for name in "${STAGES[@]}" etm-profile; do
		for option in $("$name" --help | sed -En 's/^ {2,6}(-., )?--([a-z0-9-]+).*/\2/p'); do
			grep -qE -- "Fl (.* )?-$option( |$)" "$ROOT/man/$name.1" || missing+=" $name:$option"
		done
	done
	[ -z "$missing" ] || fail "not documented:$missing"
}

@test "every page of ours that is referred to exists" {
	local name section
	while read -r _ name section; do
		[ -f "$ROOT/man/$name.$section" ] || fail "there is no $name($section)"
	done < <(grep -ohE 'Xr (etm[-.][a-z]+|perf-split|va-resolve|fdo-aggregate) [0-9]' "$ROOT"/man/*.[157])
}
