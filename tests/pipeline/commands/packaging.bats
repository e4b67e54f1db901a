#!/usr/bin/env bats
# Set-up, installation, packages and shell completion.
load ../helpers/common
load ../helpers/demo

setup() {
	enter_demo
}

make_here() {
	make -s -C "$ROOT" BUILD="${BUILD#"$ROOT/"}" "$@"
}

need_checkout() {
	git -C "$ROOT" rev-parse --verify -q HEAD >/dev/null || skip "not a git checkout"
}

# does_the_job PREFIX: with nothing else on PATH that we built.
does_the_job() {
	PATH=$1/bin:/usr/bin:/bin etm-profile --symfs root perf.data | is_demo_truth
	PATH=$1/bin:/usr/bin:/bin make -s -f "$1/include/etm.mk" \
		ETM_RECORDINGS=perf.data ETM_SYMFS=root etm/demo.autofdo
	is_demo_truth <etm/demo.autofdo
}

@test "install obeys PREFIX and DESTDIR, and uninstall leaves no file" {
	local stage
	make_here install DESTDIR="$PWD/a stage" PREFIX=/opt/etm
	does_the_job "$PWD/a stage/opt/etm"
	for stage in "${STAGES[@]}" etm-profile; do
		[ -f "a stage/opt/etm/share/man/man1/$stage.1" ]
		[ -f "a stage/opt/etm/share/bash-completion/completions/$stage" ]
	done
	make_here uninstall DESTDIR="$PWD/a stage" PREFIX=/opt/etm
	[ -z "$(find "a stage" ! -type d)" ]
}

@test "the Debian package works, and depends on the package of every library that it loads" {
	need_plain_build
	need dpkg-shlibdeps
	DEBEMAIL=tester@example.org make_here deb OUTPUT_DIR="$PWD"
	dpkg-deb --extract etm-tools_*.deb unpacked
	does_the_job "$PWD/unpacked/usr"

	local depends library package
	depends=$(dpkg-deb --field etm-tools_*.deb Depends Recommends)
	for library in $(readelf -d unpacked/usr/bin/* 2>/dev/null |
		sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | sort -u); do
		package=$(dpkg -S "*-linux-gnu/$library" | grep -v -- -cross | cut -d: -f1 | head -1)
		contains "$depends" "$package"
	done

	# dpkg itself finds the dependencies met, in a root that borrows this machine's list.
	mkdir -p system/var/lib/dpkg/{info,updates}
	cp /var/lib/dpkg/status system/var/lib/dpkg
	PATH=$PATH:/usr/sbin:/sbin dpkg --root="$PWD/system" --force-not-root --log=/dev/null \
		--install etm-tools_*.deb 2>dpkg.log || fail "$(tail dpkg.log)"
	system/usr/bin/etm-profile --symfs root perf.data | is_demo_truth
}

@test "built by clang in a clone of a git URL and installed, it works with the checkout gone" {
	need_plain_build
	need clang-19
	need_checkout
	git clone -q --depth 1 "file://$ROOT" checkout
	make -s -j2 -C checkout install BUILD=build PREFIX="$PWD/prefix" CC=clang-19 CFLAGS=-O0
	rm -rf checkout
	does_the_job "$PWD/prefix"
}

@test "the source archive holds the commit, under the release's name" {
	need_checkout
	local release
	release=etm-tools-$(perf-split --version | awk '{ print $NF }')
	make_here dist OUTPUT_DIR="$PWD"
	diff <(tar -tf "$release.tar.gz" | grep -v '/$' | sort) \
		<(git -C "$ROOT" ls-tree -r --name-only HEAD | sed "s|^|$release/|" | sort)
}

# A machine that lacks one package, and whose apt-get and sudo only take notes.
lack_a_package() {
	printf 'build\tpresent\tbash\nbuild\tabsent-dev\tabsent.pc\nlint\tother\t/absent\n' >packages
	mkdir bin
	printf '#!/bin/sh\necho "$@" >>%s/apt.log\n' "$PWD" >bin/apt-get
	printf '#!/bin/sh\nexec "$@"\n' >bin/sudo
	chmod +x bin/*
	export ETM_PACKAGE_TABLE=$PWD/packages PATH=$PWD/bin:$PATH
}

@test "set-up installs only what is missing for the target, and says so" {
	lack_a_package
	run -0 make_here setup
	contains "$output" "apt-get: absent-dev"
	grep -q 'install .* absent-dev$' apt.log
	run ! grep -E 'present|other' apt.log
}

@test "plain make installs nothing, and names what is missing" {
	lack_a_package
	run -2 make_here BUILD="$PWD/build"
	contains "$output" "apt-get install absent-dev"
	[ ! -e apt.log ]
}

# completions WORD...: what bash offers for the last word.
completions() {
	bash -c 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
		_etm_tools "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"' \
		"$ROOT/scripts/completion.bash" "$@"
}

@test "bash completes options, their values and directories" {
	[ "$(completions etm-decode --sym)" = --symfs ]
	[ "$(completions etm-profile --form)" = --format ]
	[ "$(completions etm-profile --format fla)" = flamegraph ]
	[ "$(completions fdo-aggregate --format = prop)" = "propeller propeller-order" ]
	[ "$(completions etm-profile --engine op)" = opencsd ]
	[ "$(completions etm-profile --ev)" = "--event --every" ]
	[ "$(completions va-resolve --symfs r)" = root ]
}
