#!/usr/bin/env bats
# Every place where a library is looked for, and what is said when it is not there.

load ../helpers/common
load ../helpers/code

OTHER_ID=fedcba9876543210fedcba9876543210
LINK=.build-id/${ID:0:2}/${ID:2}

setup_file() {
	need aarch64-linux-gnu-gcc python3 jq
	cd "$BATS_FILE_TMPDIR" || return
	link_library libwork.so "0x$ID"
	link_library rebuilt.so "0x$OTHER_ID"
	aarch64-linux-gnu-strip -o stripped.so libwork.so
	aarch64-linux-gnu-objcopy --only-keep-debug libwork.so libwork.debug
	make_recordings library apk
	perf-split library.data | etm-frames >trace
}

setup() {
	enter_test_directory
	cp "$FILES/trace" .
}

teardown() {
	[[ -z ${server:-} ]] || { kill -KILL "$server" && wait "$server"; } 2>/dev/null || true
}

# remap ASSIGNMENT: changes the library's map.
remap() {
	jq -c "if .type == \"mmap\" then $1 else . end" "$FILES/trace" >trace
}

# finds FILE OPTION...: the trace decodes, from this file.
finds() {
	decode "${@:2}" <trace
	ran "work 3 1" "helper 2 1"
	shows 'of("image").file' "$1"
}

@test "under --symfs by path, with link-time addresses as nm has them" {
	put "$FILES/libwork.so" root/opt/lib/libwork.so
	finds root/opt/lib/libwork.so --symfs root
	shows 'of("branch") | select(.kind == "call") | [.path, .vaddr, .to_vaddr]' \
		"[\"/opt/lib/libwork.so\",\"$(address_of "$FILES/libwork.so" work 8)\",\"$(
			address_of "$FILES/libwork.so" helper)\"]"
}

@test "under --symfs by build id, whatever the file is called and whatever has its path" {
	put "$FILES/rebuilt.so" root/opt/lib/libwork.so
	put "$FILES/libwork.so" root/out/obj/unstripped
	finds root/out/obj/unstripped --symfs root
	put "$FILES/libwork.so" "root/$LINK"
	finds "root/$LINK" --symfs root
}

@test "under --symfs by base name, unless several files have it" {
	remap 'del(.build_id)'
	put "$FILES/libwork.so" root/a/libwork.so
	finds root/a/libwork.so --symfs root
	shows 'of("image").build_id' "$ID"
	put "$FILES/rebuilt.so" root/b/libwork.so
	decode --symfs root <trace
	ran "gap no_image"
	says "root has 2 files named libwork.so"
	put "$FILES/libwork.so" root/libwork.so
	finds root/libwork.so --symfs root
}

@test "in the first of several --symfs that has the right file" {
	put "$FILES/rebuilt.so" first/opt/lib/libwork.so
	put "$FILES/libwork.so" second/opt/lib/libwork.so
	put "$FILES/libwork.so" third/opt/lib/libwork.so
	finds second/opt/lib/libwork.so --symfs first --symfs second/ --symfs third
}

@test "an absolute link under --symfs leads inside it, and a loop of links nowhere" {
	remap 'del(.build_id)'
	put "$FILES/libwork.so" root/store/1/libwork.so.1
	mkdir -p root/opt loop/opt
	ln -s /store/../store/1 root/opt/lib
	ln -s libwork.so.1 root/store/1/libwork.so
	finds root/store/1/libwork.so.1 --symfs root
	ln -s /opt/lib loop/opt/lib
	decode --symfs loop <trace
	ran "gap no_image"
}

@test "at the recorded path, on the machine that made the recording" {
	remap ".path = \"$FILES/libwork.so\""
	finds "$FILES/libwork.so"
}

@test "in perf's ~/.debug, by path and id or through .build-id, or in PERF_BUILDID_DIR" {
	put "$FILES/libwork.so" "$HOME/.debug/opt/lib/libwork.so/$ID/elf"
	decode <trace
	ran "work 3 1" "helper 2 1"
	mv "$HOME/.debug/opt/lib/libwork.so" "$HOME/.debug/moved"
	mkdir -p "$HOME/.debug/${LINK%/*}"
	ln -s "../../moved/$ID" "$HOME/.debug/$LINK"
	finds "$HOME/.debug/$LINK/elf"
	mv "$HOME/.debug" cache
	PERF_BUILDID_DIR=cache finds "cache/$LINK/elf"
}

@test "in simpleperf's binary_cache, old and new, named or in the current directory" {
	put "$FILES/libwork.so" "binary_cache/${ID}00000000/libwork.so"
	echo "0x${ID}00000000=${ID}00000000/libwork.so" >binary_cache/build_id_list
	finds "binary_cache/${ID}00000000/libwork.so" --symfs binary_cache
	finds "binary_cache/${ID}00000000/libwork.so"
	rm -r binary_cache
	put "$FILES/libwork.so" binary_cache/opt/lib/libwork.so
	finds binary_cache/opt/lib/libwork.so
}

@test "a file that only its name vouches for gets one remark" {
	remap 'del(.build_id)'
	put "$FILES/libwork.so" root/elsewhere/libwork.so
	finds root/elsewhere/libwork.so --symfs root
	says "using root/elsewhere/libwork.so for /opt/lib/libwork.so: only its name matches"
	cat trace trace | decode --symfs root
	[ "$(grep -c 'only its name matches' remarks)" -eq 1 ]
}

@test "a debug file that is damaged is named, with the reason" {
	local damage debug=root/usr/lib/debug/$LINK.debug
	put "$FILES/stripped.so" root/opt/lib/libwork.so
	for damage in 'head -c 600:is cut short' 'od:is not an ELF file'; do
		put "$FILES/libwork.debug" "$debug"
		${damage%:*} "$FILES/libwork.debug" >"$debug"
		etm-decode --symfs root <trace | va-resolve --lines >records 2>remarks
		shows 'of("debug").problem' "$debug ${damage#*:}; put a good copy under --symfs"
		says "lacks its symbol table: $debug ${damage#*:}"
	done
}

@test "a file that cannot be read is named even when another serves" {
	mkdir -p root/opt/lib
	mkfifo root/opt/lib/libwork.so
	put "$FILES/libwork.so" root/libwork.so
	finds root/libwork.so --symfs root
	says "root/opt/lib/libwork.so: not a regular file; using root/libwork.so instead"
}

@test "the message names the cache that was really searched" {
	PERF_BUILDID_DIR=$PWD/cache decode <trace
	says "$PWD/cache, "
	run ! grep -F '/.debug,' remarks
}

@test "symbols in usr/lib/debug of the root where etm-decode found a stripped library" {
	put "$FILES/stripped.so" root/opt/lib/libwork.so
	decode --symfs root <trace
	ran "work 3 1" "null 2 1"
	put "$FILES/libwork.debug" "root/usr/lib/debug/$LINK.debug"
	finds root/opt/lib/libwork.so --symfs root
	mv "root/usr/lib/debug/$LINK.debug" root/usr/libwork.so.debug
	finds root/opt/lib/libwork.so --symfs root
	mv root/usr/libwork.so.debug root/any-name
	finds root/opt/lib/libwork.so --symfs root
	touch root/{1..100}
	va-resolve --lines <decoded >records
	shows 'of("debug").units' 1
}

@test "symbols in this machine's /usr/lib/debug" {
	local libc id debug address
	libc=$(realpath "$(cc -print-file-name=libc.so.6)")
	id=$(readelf -n "$libc" | awk '/Build ID/ { print $3 }')
	debug=/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
	[[ -f $debug ]] || skip "libc6-dbg is not installed"
	address=$(nm "$debug" | awk '$3 == "_int_malloc" { print $1 }')
	framed "{\"type\":\"image\",\"id\":0,\"path\":\"$libc\"}" \
		"{\"type\":\"call\",\"image\":0,\"offset\":\"0x$address\"}" | va-resolve >records
	shows 'of("call").symbol' _int_malloc
}

@test "from debuginfod: the library, and its symbols" {
	local port tries
	need debuginfod
	put "$FILES/stripped.so" served/libwork.so
	put "$FILES/libwork.debug" served/libwork.debug
	port=$(python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 0))
print(s.getsockname()[1])')
	cc -D_GNU_SOURCE -shared -fPIC -o loopback.so "$CODE/loopback.c"
	LD_PRELOAD=$PWD/loopback.so debuginfod -F -p "$port" -d :memory: -c 1 served >log 2>&1 3>&- &
	server=$!
	export DEBUGINFOD_URLS=http://127.0.0.1:$port no_proxy=127.0.0.1
	for ((tries = 0; tries < 300; tries++)); do
		export DEBUGINFOD_CACHE_PATH=$PWD/cache$tries
		decode <trace
		! grep -q '"helper"' records || break
		sleep 0.1
	done
	finds "$DEBUGINFOD_CACHE_PATH/$ID/executable"
	grep -q "0100007F:$(printf %04X "$port") .* 0A " /proc/net/tcp*
	remap ".build_id = \"$OTHER_ID\""
	decode <trace
	ran "gap no_image"
	says "debuginfod"
}

@test "the vdso, from perf's cache or as vdso.so" {
	remap '.path = "[vdso]" | .offset = .addr'
	put "$FILES/libwork.so" "$HOME/.debug/[vdso]/$ID/vdso"
	finds "$HOME/.debug/[vdso]/$ID/vdso"
	remap '.path = "[vdso]" | del(.build_id)'
	put "$FILES/libwork.so" root/vdso.so
	finds root/vdso.so --symfs root
}

@test "inside an APK by name, with the offset counted from the entry or from the APK" {
	local entry='/data/app/base.apk!/lib/arm64-v8a/libwork.so'
	put "$FILES/base.apk" root/data/app/base.apk
	remap ".path = \"$entry\""
	finds "root$entry" --symfs root
	remap ".path = \"$entry\" | .offset = \"0x2000\""
	finds "root$entry" --symfs root
	remap ".path = \"${entry/work/packed}\""
	finds "root${entry/work/packed}" --symfs root
}

@test "inside an APK by offset alone" {
	remap '.path = "/data/app/base.apk" | .offset = "0x2000" | del(.build_id)'
	finds "$FILES/base.apk!/lib/arm64-v8a/libwork.so" --symfs "$FILES"
	shows 'of("image") | .path, .build_id' '/data/app/base.apk!/lib/arm64-v8a/libwork.so' "$ID"
	remap '.path = "/data/app/base.apk" | del(.build_id)'
	decode --symfs "$FILES" <trace
	ran "gap no_image"
}

@test "inside an APK that is anywhere under --symfs, also as Android's unwinder names it" {
	local entry='root/out/base.apk!/lib/arm64-v8a/libwork.so'
	put "$FILES/base.apk" root/out/base.apk
	for change in '"/app/base.apk!/lib/arm64-v8a/libwork.so"' '"/app/base.apk!libwork.so"' \
		'"/app/base.apk" | .offset = "0x2000"'; do
		remap ".path = $change"
		finds "$entry" --symfs root
	done
}

@test "taken out of its APK, under the recorded path or its own name" {
	local entry='/app/base.apk!/lib/arm64-v8a/libwork.so'
	put "$FILES/libwork.so" "root$entry"
	remap ".path = \"$entry\""
	finds "root$entry" --symfs root
	remap '.path = "/app/base.apk!libwork.so" | del(.build_id)'
	finds "root$entry" --symfs root
}

@test "an APK that lacks the entry, or is damaged, is named" {
	remap '.path = "/base.apk!/lib/x.so"'
	put "$FILES/base.apk" root/base.apk
	decode --symfs root <trace
	says "root/base.apk!/lib/x.so: the archive has no such entry"
	truncate -s 9000 root/base.apk
	decode --symfs root <trace
	says "not a zip archive"
}

@test "a library of the corpus inside its APK" {
	need_corpus
	perf-split "$CORPUS/simpleperf/samples/perf_unwind_embedded_lib_in_apk.data" |
		va-resolve --symfs "$CORPUS/simpleperf/samples/symfs" >records
	# The recording names no symbols, and readelf has the library's code at offset 0x4b000.
	shows 'of("sample").frames[0] | .vaddr, .symbol' 0x4b1a4 _Z14BusyThreadFuncPv
}

@test "binary not found: the message has the build id and where we looked" {
	mkdir root
	decode --symfs root --symfs typo <trace
	ran "gap no_image"
	says "binary not found"
	says "/opt/lib/libwork.so (once, build id $ID"
	says "looked in root, typo (which does not exist), /opt/lib/libwork.so, ~/.debug, /usr/lib/debug"
}

@test "a --symfs that is absent or is a file is told, though nothing needs it" {
	framed | va-resolve --symfs typo --symfs trace --symfs . >records 2>remarks
	says "--symfs is not used: typo: No such file"
	says "--symfs is not used: trace is a file"
	(($(wc -l <remarks) == 2))
}

@test "this machine's file is used with a remark, if --symfs lacks it and no build id vouches" {
	remap ".path = \"$FILES/libwork.so\" | del(.build_id)"
	finds "$FILES/libwork.so" --symfs .
	says "using this machine's $FILES/libwork.so"
}

@test "build id differs: the file is named and not used, unless that is allowed" {
	put "$FILES/rebuilt.so" root/opt/lib/libwork.so
	decode --symfs root <trace
	ran "gap wrong_build_id"
	says "build id differs"
	says "build id $ID"
	says "root/opt/lib/libwork.so has build id $OTHER_ID"
	finds root/opt/lib/libwork.so --symfs root --allow-mismatched-build-id
	says "using root/opt/lib/libwork.so for /opt/lib/libwork.so, though its build id is not $ID"
	shows 'of("image").build_id' "$OTHER_ID"
}

@test "the right file wins over a mismatched one that is allowed" {
	put "$FILES/rebuilt.so" root/opt/lib/libwork.so
	put "$FILES/libwork.so" root/old/libwork.so
	finds root/old/libwork.so --symfs root --allow-mismatched-build-id
}

@test "a binary that was rebuilt after decoding gives no names" {
	put "$FILES/libwork.so" root/opt/lib/libwork.so
	etm-decode -q --symfs root <trace >decoded
	cp "$FILES/rebuilt.so" root/opt/lib/libwork.so
	va-resolve <decoded >records 2>remarks
	ran "null 3 1" "null 2 1"
	says "/opt/lib/libwork.so (build id $ID): build id differs"
}

@test "a file that cannot be the binary is passed over, with the reason" {
	remap 'del(.build_id)'
	put "$BUILD/bin/va-resolve" foreign/libwork.so
	put "$FILES/libwork.debug" debug/libwork.so
	put "$CODE/library.S" text/libwork.so
	decode --symfs debug --symfs text <trace
	ran "gap no_image"
	says "debug/libwork.so has debug information but no code"
	says "text/libwork.so is not an ELF file"
	[[ $(uname -m) != @(aarch64|arm*) ]] || return 0
	decode --symfs foreign <trace
	says "foreign/libwork.so is for another architecture"
}

@test "a FIFO, a device or a directory is never read" {
	mkdir -p root/opt/lib "root/$LINK"
	mkfifo root/opt/lib/libwork.so root/other.so root/base.apk
	ln -s /dev/zero root/libwork.so
	timeout 20 etm-decode --symfs root <trace >records 2>remarks
	ran "gap no_image"
	says "root/opt/lib/libwork.so: not a regular file"
	for path in /dev/null "$PWD/root/base.apk" "$PWD/root/base.apk!/x.so"; do
		remap ".path = \"$path\" | .file = .path"
		timeout 20 etm-decode -q <trace >records
		ran "gap no_image"
	done
}

@test "a binary that is truncated while in use ends the stage with a message" {
	local status=0 stage
	put "$FILES/libwork.so" libwork.so
	mkfifo input
	va-resolve <input >records 2>remarks 3>&- &
	stage=$!
	{
		framed "{\"type\":\"image\",\"id\":0,\"path\":\"$PWD/libwork.so\"}" | head -2
		timeout 20 sh -c "until grep -q libwork.so /proc/$stage/maps; do sleep 0.02; done"
		truncate -s 0 libwork.so
		framed '{"type":"call","image":0,"offset":"0x200"}' | tail -2
	} >input || true
	wait "$stage" || status=$?
	((status == 1))
	says "libwork.so was truncated or became unreadable while in use"
	shows 'of("end")'
}
