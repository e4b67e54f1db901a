#!/usr/bin/env bats
# What perf-split refuses, and how it says so.

load ../helpers/common
load ../helpers/perf-split

setup_file() {
	make_cases
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "damage is an error with the file and the byte offset" {
	refuses short-record "short-record: byte 408: damaged: the MMAP record is too short"
	refuses unterminated-name "byte 408: damaged: the COMM record is too short"
	refuses long-chain "byte 408: damaged: the SAMPLE record is too short"
	refuses long-payload "byte 408: damaged: a record's payload runs past the end"
	refuses zero-size "byte 408: damaged: not a record header (type 70, size 0)"
	refuses garbled-pipe "byte 16: damaged: not a record header"
	refuses bad-attr-size "byte 16: damaged: an impossible size"
	refuses short-attr "byte 408: damaged: an event attribute"
	refuses bad-zstd "byte 408: cannot decompress"
	refuses long-zstd "byte 408: damaged: a payload longer than its record"
	refuses nested-zstd "byte 408: in compressed data: damaged"
	refuses empty-split "byte 408: damaged: SPLIT records"
	refuses few-registers "byte 408: damaged: the registers of trace unit 0"
	refuses stray-hw-id "damaged: a trace id for CPU 5"
	refuses bad-feature "damaged: an entry of the FILE2 feature"
}

@test "what is too new is refused by name" {
	refuses later-metadata "metadata of version 3 is not supported"
	refuses later-hw-id "trace ids of version 1 are not supported"
	refuses unknown-unit "unknown kind of trace unit, 0x60"
	refuses later-directory "a directory of version 2 is not supported"
}

@test "what is past a limit is refused in little memory" {
	[[ -n ${SANITIZE:-} ]] || ulimit -v 100000
	refuses many-units "limit of 65536 trace units"
	refuses many-events "limit of 65536 events"
	refuses many-ids "events with 4194304 ids"
	refuses vast-record "a record is larger than the limit of 128 MiB"
	refuses vast-feature "feature 2 is larger than the limit of 1024 MiB"
	refuses bomb "decompresses to more than the limit"
}

@test "part of a --threads directory is not taken for the whole" {
	refuses threads-directory/data "name the directory that holds it"
	cp -r threads-directory "$BATS_TEST_TMPDIR/part"
	rm "$BATS_TEST_TMPDIR/part/data.0"
	refuses "$BATS_TEST_TMPDIR/part" "its file data.0 is missing"
}

@test "a file cut anywhere fails, and a pipe cut inside a record has a gap" {
	local size cut=$BATS_TEST_TMPDIR/cut
	for size in 8 50 104 200 500 1000 $(($(wc -c <plain) - 1)); do
		head -c "$size" plain >"$cut"
		refuses "$cut" "byte $size: the file is cut short"
	done
	head -c 701 pipe-with-text >"$cut"
	gives "$cut" 'of("gap").reason' '"damaged"'
	says "the records are cut short"
}

@test "things that are not recordings say what to do" {
	cd "$BATS_TEST_TMPDIR"
	: >empty
	perf-split "$BATS_FILE_TMPDIR/plain" >stream
	zstd -q <stream >stream.zst
	printf BZh9 >plain.bz2
	echo hello >words
	echo 2ELIFREP >swapped
	refuses empty "check that the recorder ran"
	refuses stream "records go to etm-frames"
	refuses "$BUILD/bin/perf-split" "give binaries to etm-decode with --symfs"
	refuses stream.zst "not a recording inside"
	refuses plain.bz2 "bzip2 -dc"
	refuses swapped "big-endian"
	refuses words "not a perf.data"
	refuses . "name the recording itself"
	refuses /dev/zero "not a regular file"
	refuses absent "No such file"
}

@test "standard input on a terminal says what to do" {
	run -1 python3 -c 'import os, subprocess, sys
sys.exit(subprocess.call("perf-split", stdin=os.openpty()[1]))'
	contains "$output" "is a terminal: name a recording"
}
