#!/usr/bin/env bats
# The files that fdo-aggregate reads and writes.
# shellcheck disable=SC2154 # $stderr is set by run
load ../helpers/common
load ../helpers/aggregate

@test "-o leaves an old file untouched by any failure, and nothing beside it" {
	mkdir out
	echo old >out/profile
	ran /a 1 >good
	sed '$d' good >short
	stream </dev/null >empty
	{ cat good && echo '{"type":"gap","reason":"overflow"}' | stream; } >lossy
	for arguments in short empty absent 'good short' '--strict lossy' '--format bolt good' \
		'--binary b good' '--format timeline short'; do
		# shellcheck disable=SC2086 # several words
		run -1 fdo-aggregate -o out/profile $arguments
		same "$(ls -A out) $(<out/profile)" "profile old"
	done
	fdo-aggregate -o out/profile good
	grep -x 10-1c:1 out/profile
}

@test "a partial profile may be merged into itself" {
	ran /a 1 | fdo-aggregate --format ndjson -o sum
	ran /a 2 | fdo-aggregate --format ndjson -o sum sum -
	fdo-aggregate sum | grep -x 10-1c:3
}

@test "an output that cannot be written is an error" {
	ran /a 1 >in
	refuses "cannot write absent/profile" -o absent/profile in
	refuses "No space left" -o /dev/full in
	refuses "cannot make the directory in/d" --output-dir in/d in
}

@test "a format that is not text is not written to a terminal" {
	{ image 0 /a && frame 0 - 10 f 1 1; } | stream >in
	on_terminal() {
		python3 -c 'import os, pty, sys; sys.exit(os.WEXITSTATUS(pty.spawn(sys.argv[1:])))' \
			fdo-aggregate "$@" in
	}
	for format in pprof branch-list; do
		run -2 on_terminal --format $format
		contains "$output" "give -o FILE"
	done
	run -0 on_terminal --format pprof -o profile
	run -0 on_terminal --format folded
}

@test "--output-dir writes each binary as --binary would, with no warning" {
	{ ran /bin/app 1 && ran /lib/libz.so.1 2; } >in
	run -0 fdo-aggregate --output-dir new/out in
	same "$output" ""
	same "$(ls -A new/out)" $'app.autofdo\nlibz.so.1.autofdo'
	fdo-aggregate --binary libz in | cmp - new/out/libz.so.1.autofdo
	fdo-aggregate --format ndjson --output-dir parts in
	cmp <(fdo-aggregate --quiet parts/*) <(fdo-aggregate --quiet in)
}

@test "binaries of one base name get a file each" {
	{
		ran /a/app 1 && ran /b/app 2 && ran /c/APP 3 && ran '/c/a p' 4 && ran '/c/a*p' 5
		ran /a/app 6 '"build_id":"0123456789abcdef01"'
		ran /a/app 7 '"build_id":"0123456789abcdef02"'
		ran '/d/app@0123456789abcdef' 8
	} >in
	fdo-aggregate --output-dir out in
	same "$(cat out/* | sed -n 's/^10-1c://p' | sort | xargs)" "1 2 3 4 5 6 7 8"
	same "$(find out -type f | sort -uf | wc -l)" 8
	grep -x 10-1c:6 out/app@0123456789abcdef.autofdo
}

@test "no path leads a write out of --output-dir, nor does a link or a FIFO there" {
	mkdir -p box/out
	echo mine >box/target
	ln -s ../target box/out/link.autofdo
	mkfifo box/out/fifo.autofdo
	for path in ../../up .. . / '' /x/ '..\\up' -rf .hidden 'a\nb' /link /fifo \
		"$PWD/box/target" "$(printf '%0999d' 0)"; do
		ran "$path" 1
	done >in
	timeout 20 fdo-aggregate --output-dir box/out in
	same "$(ls -A box) $(<box/target)" $'out\ntarget mine'
	same "$(find box/out -mindepth 1 | wc -l)" 14
	same "$(find box/out -type f -regex 'box/out/\w[-+.@a-z0-9_]*' | wc -l)" 14
}

@test "--output-dir changes no file unless it can write them all" {
	{ ran /a 1 && ran /b 1; } >in
	mkdir -p out/b.autofdo
	echo old >out/a.autofdo
	refuses "out/b.autofdo: it is a directory" --output-dir out in
	same "$(ls -A out) $(<out/a.autofdo)" $'a.autofdo\nb.autofdo old'
}

@test "--output-dir passes over a binary that the format cannot take, unless it was asked for" {
	{ ran /light 1 && ran /heavy 9 && ran /other 2; } >unresolved
	{ image 0 /app && range 0 10 1c 1 '"vaddr":"0x10"'; } | stream >resolved
	refuses "addresses of /heavy" --format bolt --output-dir out unresolved
	refuses "addresses of /light" --format bolt --output-dir out --binary 'app|light' ./*resolved
	same "$(ls -A out)" ""
	run -0 fdo-aggregate --format bolt --output-dir out ./*resolved
	contains "$output" "no file for 3 of 4 binaries"
	contains "$output" "addresses of /heavy"
	same "$(ls -A out) $(<out/app.bolt)" "app.bolt F 10 1c 1"
}

@test "a list reads the same however it was saved" {
	ran /a 1 >one
	ran /a 2 >'t w o'
	for list in 'one\nt w o\n' 'one\nt w o' 'one\r\nt w o\r\n' 'one\rt w o\r' \
		'\xef\xbb\xbfone\nt w o\n' '\n\none\n \t\nt w o\n\n' '  one \t\n\tt w o  \n' \
		'# today\none\n"t w o"\n' "./one\n'$PWD/t w o'\n"; do
		printf %b "$list" >list
		fdo-aggregate @list | grep -x 10-1c:3
	done
	fdo-aggregate one @- @list <list | grep -x 10-1c:7
}

@test "a name that exists is taken as it is, though it looks like a comment or has spaces" {
	ran /a 1 >'#one'
	ran /a 2 >'two '
	ran /a 4 >two
	printf '%s\n' '#one' 'two ' | fdo-aggregate @- | grep -x 10-1c:3
}

@test "a list that cannot be followed names the line and the cause" {
	ran /a 1 >one
	printf 'one\n\ntwo\n' >list
	refuses "list: line 3: two: No such file" @list
	refuses "absent: No such file" @absent
	refuses "one: line 1: a record, not a file name; leave out the @" @one
	iconv -t UTF-16 list >wide
	refuses "not UTF-16" @wide
	printf '%09999d' 0 >long
	refuses "too long for a file name" @long
	: >none
	refuses "none lists no files" @none
	refuses "put @ before its name" list
}

@test "1,000 partial profiles take the memory of their sum, and give its bytes as a tree" {
	need_plain_build
	need /usr/bin/time
	# Each holds a different 500 of 2,000 ranges: 50 MB in all.
	awk 'BEGIN { for (part = 0; part < 1000; part++) {
		file = "part" part
		print "{\"type\":\"begin\",\"version\":1}" >file
		print "{\"type\":\"image\",\"id\":" part ",\"path\":\"/a\"}" >file
		for (i = 0; i < 500; i++) {
			at = (part * 2 + i * 3) % 2000
			if (!(at in tail))
				tail[at] = sprintf(",\"start\":\"0x%x\",\"last\":\"0x%x\",\"count\":1," \
					"\"symbol\":\"f%d\"}", at * 8, at * 8 + 4, at)
			print "{\"type\":\"range\",\"image\":" part tail[at] >file
		}
		print "{\"type\":\"end\"}" >file
		close(file)
	} }'
	printf '%s\n' part* >list
	(ulimit -n 32 && /usr/bin/time -f %M -o many fdo-aggregate --format ndjson -o sum @list)
	/usr/bin/time -f %M -o one fdo-aggregate --format ndjson sum | cmp - sum
	(($(<many) < $(<one) + 1024)) || fail "$(<many) kB for all, $(<one) kB for their sum"
	same "$(fdo-aggregate sum | awk -F: '/-/ { n++; sum += $2 } END { print n, sum }')" "2000 500000"
	tac list | split -l 77 --filter 'fdo-aggregate --format ndjson @-' |
		fdo-aggregate --format ndjson | cmp - sum
}
