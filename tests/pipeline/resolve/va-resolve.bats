#!/usr/bin/env bats
# What va-resolve does to each record, and what it leaves alone.

load ../helpers/common
load ../helpers/code

setup_file() {
	need aarch64-linux-gnu-gcc jq
	cd "$BATS_FILE_TMPDIR" || return
	link_library libwork.so "0x$ID"
}

setup() {
	enter_test_directory
	WORK=$(address_of "$FILES/libwork.so" work -0x10000)
	HELPER=$(address_of "$FILES/libwork.so" helper -0x10000)
	IMAGE="{\"type\":\"image\",\"id\":3,\"path\":\"/lib/a.so\",\"file\":\"$FILES/libwork.so\"}"
	RANGE="{\"type\":\"range\",\"image\":3,\"start\":\"$WORK\",\"last\":\"$WORK\",\"insns\":1,\"count\":2}"
	BRANCH="{\"type\":\"branch\",\"image\":3,\"from\":\"$WORK\",\"to_image\":3,\"to\":\"$HELPER\",\"kind\":\"call\",\"count\":2}"
}

resolve() {
	framed "$@" | va-resolve >records 2>remarks
}

linked() {
	printf '0x%x' $(($1 + 0x10000))
}

map() {
	printf '{"type":"mmap","time":"%s","pid":%s,"addr":"%s","size":%s,"offset":"0x0","path":"%s"}' "$@"
}

task() {
	printf '{"type":"task","time":"%s","event":"%s","pid":%s,"tid":%s%s}' "$1" "$2" "$3" "$4" "${5:+,$5}"
}

sample() {
	printf '{"type":"sample","time":"%s","tid":%s,"stack":["%s"],"count":1}' "$@"
}

@test "a range and a branch get paths, link-time addresses and symbols" {
	resolve "$IMAGE" '{"type":"image","id":4,"path":"/gone"}' "$RANGE" "$BRANCH" \
		"${BRANCH/'"to_image":3'/'"to_image":4'}"
	shows 'of("range") | [.path, .vaddr, .symbol]' "[\"/lib/a.so\",\"$(linked "$WORK")\",\"work\"]"
	shows 'of("branch") | [.symbol, .to_path, .to_vaddr, .to_symbol]' \
		"[\"work\",null,\"$(linked "$HELPER")\",\"helper\"]" '["work","/gone",null,null]'
	shows 'of("image") | .segments[0] | [.offset, .vaddr, .exec]' '["0x0","0x10000",true]' \
		'[null,null,null]'
}

@test "stack and call records are named, and a call's site is placed in the caller's image" {
	resolve "$IMAGE" '{"type":"image","id":4,"path":"/gone"}' \
		'{"type":"stack","id":0,"unknown":true,"count":0}' \
		"{\"type\":\"stack\",\"id\":1,\"parent\":0,\"image\":3,\"offset\":\"$WORK\",\"site\":\"0x8\",\"count\":1}" \
		'{"type":"stack","id":2,"parent":1,"image":4,"offset":"0x0","site":"0x8","count":1}' \
		"{\"type\":\"call\",\"event\":\"enter\",\"image\":3,\"offset\":\"$HELPER\"}"
	shows 'of("stack", "call") | [.path, .symbol, .site_vaddr]' '[null,null,null]' \
		'["/lib/a.so","work",null]' '["/gone",null,"0x10008"]' '["/lib/a.so","helper",null]'
	says "/gone: binary not found, 1 address: looked in /gone"
}

@test "any spelling gives the same records, and a second pass changes nothing" {
	framed "$IMAGE" "$RANGE" "$BRANCH" '{"type":"stack","id":0,"image":3,"offset":"0x4","count":1}' \
		"{\"type\":\"stack\",\"id\":1,\"parent\":0,\"image\":3,\"offset\":\"$WORK\",\"site\":\"0x8\",\"calls\":1,\"count\":1}" \
		"$(map 1 7 0x1000 4096 "$FILES/libwork.so")" \
		"$(sample 2 7 "$(printf 0x%x $((WORK + 0x1000)))")" >stream
	va-resolve <stream >once
	va-resolve <once >twice
	cmp once twice
	jq -cS 'if .type == "range" then .symbol = null else . end' stream | sed 's/,"/, "/g; s/$/\r/' |
		va-resolve >respelled
	diff <(jq -cS . respelled) <(jq -cS . once)
	run -1 grep null respelled
}

@test "other records and fields pass untouched, and so does a name that is there" {
	local others=('{"type":"later", "x":[1,{"y":2.5}]}' '{"type":"gap","reason":"overflow"}'
		"$(map 1 7 0x1000 4096 /a)" "${RANGE%\}},\"path\":\"p\",\"vaddr\":\"0x1\",\"symbol\":\"mine\",\"z\":1}")
	resolve "$IMAGE" "${others[@]}"
	diff <(sed -n 3,6p records) <(printf '%s\n' "${others[@]}")
}

@test "names keep whatever bytes they have" {
	aarch64-linux-gnu-objcopy --redefine-sym work=$'a"b\\\e[\xff' "$FILES/libwork.so" odd.so
	resolve '{"type":"image","id":3,"path":"odd.so"}' "$RANGE"
	shows 'of("range").symbol | explode' '[97,34,98,92,27,91,61439]'
}

@test "ids, maps and source lines belong to one stream" {
	{
		framed "$IMAGE" "$RANGE" "$(map 1 7 0x1000 4096 /first)"
		framed '{"type":"image","id":3,"path":"/gone"}' "$RANGE" "$(sample 2 7 0x1000)"
		framed "$IMAGE" "$RANGE"
	} | va-resolve -q --lines >records
	shows 'of("range").symbol' work null work
	shows 'of("sample").frames' '[{}]'
	shows 'of("debug").units' 1 0 1
	run -1 va-resolve < <(framed "$IMAGE" && framed "$RANGE")
	contains "$output" 'line 5: field "image": no image record with id 3 came before it'
}

@test "etm-decode's --symfs serves samples too, and only in its own stream" {
	put "$FILES/libwork.so" a/lib.so
	mkdir b
	aarch64-linux-gnu-objcopy --redefine-sym work=play a/lib.so b/lib.so
	framed "$(map 1 7 0x0 4096 /lib.so)" "$(sample 2 7 "$WORK")" >stream
	for root in a a b; do etm-decode -q --symfs "$root" <stream; done | cat - stream >decoded
	va-resolve -q <decoded >records
	shows 'of("sample").frames[].symbol' work work play null
	va-resolve --symfs b <decoded >records
	shows 'of("sample").frames[].symbol' play play play play
}

@test "--lines describes only images that ran, and --all-lines every one" {
	framed "$IMAGE" | va-resolve --lines >records
	shows 'of("debug", "function")'
	framed "$IMAGE" | va-resolve --all-lines >records
	shows 'of("debug").units' 1
	framed "$IMAGE" "$RANGE" "$RANGE" "$BRANCH" | va-resolve --lines >records
	shows 'of("debug").units' 1
}

@test "a partial profile is resolved before or after merging, with the same result" {
	framed "$IMAGE" "$RANGE" "$BRANCH" >stream
	va-resolve <stream | fdo-aggregate --format ndjson >before
	fdo-aggregate --format ndjson <stream | va-resolve | fdo-aggregate --format ndjson | cmp - before
	grep -q helper before
}

@test "without the file, link-time addresses come from the segments of an earlier pass" {
	resolve "$IMAGE"
	resolve "$(jq -c 'select(.type == "image") | del(.file)' records)" "$RANGE"
	shows 'of("range") | [.vaddr, .symbol]' "[\"$(linked "$WORK")\",null]"
}

@test "a sample sees the maps of its thread's process at its time" {
	resolve "$(task 1 comm 7 7 '"comm":"app"')" "$(map 10 7 0x1000 8192 /old)" \
		"$(task 20 fork 7 8 '"parent_pid":7,"parent_tid":7')" \
		"$(task 30 fork 9 9 '"parent_pid":7,"parent_tid":8')" "$(map 40 7 0x2000 16 /new)" \
		"$(task 50 exec 9 9 '"comm":"child"')" "$(task 60 exit 7 7)" \
		"$(task 70 fork 7 7 '"parent_pid":9,"parent_tid":9')" \
		"$(sample 5 7 0x2004)" "$(sample 35 8 0x2004)" "$(sample 45 8 0x2004)" \
		"$(sample 45 8 0x2010)" "$(sample 45 9 0x2004)" "$(sample 55 9 0x2004)" \
		"$(sample 65 7 0x2004)" "$(sample 75 7 0x2004)"
	shows 'of("sample") | "\(.comm) \(.frames[0] | "\(.path) \(.offset)")"' "app null null" \
		"app /old 0x1004" "app /new 0x4" "app /old 0x1010" "app /old 0x1004" "child null null" \
		"app /new 0x4" "child null null"
	shows 'of("end").unmapped_frames' 3
}

@test "samples that come before all their maps are told so" {
	resolve "$(sample 9 1 0x1000)" "$(map 5 1 0x1000 4096 /a)"
	says "no sampled address lies in a map"
	shows 'of("end").unmapped_frames' 1
}

@test "the binaries most missed come first, and --quiet says nothing" {
	local records=() i
	for i in 1 2 3 4 5 6 7; do
		records+=("$(map 1 7 "0x${i}000" 16 "/lib$i\\u001b")" "$(sample 2 7 "0x${i}000")")
	done
	resolve "${records[@]}" "$(sample 2 7 0x7000)"
	contains "$(sed -n 2p remarks)" '/lib7\x1b: binary not found, 2 addresses'
	says "and 4 more"
	[[ -z $(framed "${records[@]}" | va-resolve --quiet 2>&1 >/dev/null) ]]
}

@test "a bad record fails with its line and field, and no end is written" {
	local record field
	while read -r field record; do
		run -1 va-resolve < <(framed "$IMAGE" "$record")
		contains "$output" "line 3: field \"$field\""
		[[ $output != *'"end"'* && $output != *'"frames"'* ]]
	done <<-END
		start ${RANGE/\"$WORK\"/12}
		to_image ${BRANCH/'"to_image":3'/'"to_image":9'}
		image {"type":"call","image":9,"offset":"0x0"}
		offset {"type":"stack","id":0,"image":3}
		path {"type":"image","id":1}
		stack {"type":"sample","stack":["0x1",2]}
		stack {"type":"sample","count":1}
		size {"type":"mmap","pid":1,"addr":"0x0","offset":"0x0","path":"/a"}
	END
	run -1 va-resolve < <(framed | sed '1s/}/,"arch":1}/')
	contains "$output" 'line 1: field "arch"'
}

@test "unframed records that a filter kept need --unframed" {
	resolve "$IMAGE" "$RANGE"
	grep '"range"' records >kept
	va-resolve --unframed <kept >again
	cmp kept again
	run -1 va-resolve <kept
}

@test "10,000 processes and 300 binaries need no more than a few descriptors" {
	mkdir root
	tee root/lib{0..299}.so <"$FILES/libwork.so" >/dev/null
	awk -v at="$(printf %x $((WORK + 0x1000)))" 'BEGIN {
		print "{\"type\":\"begin\",\"version\":1}"
		for (pid = 1; pid <= 10000; pid++) {
			printf "{\"type\":\"mmap\",\"pid\":%d,\"addr\":\"0x1000\",\"size\":4096,", pid
			printf "\"offset\":\"0x0\",\"path\":\"/lib%d.so\"}\n", pid % 300
			printf "{\"type\":\"sample\",\"pid\":%d,\"stack\":[\"0x%s\"]}\n", pid, at
		}
		print "{\"type\":\"end\"}" }' >stream
	(ulimit -n 16 && va-resolve --symfs root <stream >records)
	(($(grep -c '"symbol":"work","file":".*library.S"' records) == 10000))
}

@test "the last of a chain of 10,000 forks has the maps and the name of all before it" {
	awk 'BEGIN {
		print "{\"type\":\"task\",\"event\":\"comm\",\"pid\":1,\"comm\":\"first\"}"
		for (pid = 1; pid <= 10000; pid++) {
			printf "{\"type\":\"mmap\",\"pid\":%d,\"addr\":\"0x%x000\",", pid, pid * 7919 % 10007
			printf "\"size\":4096,\"offset\":\"0x0\",\"path\":\"[%d]\"}\n", pid
			printf "{\"type\":\"task\",\"event\":\"fork\",\"pid\":%d,\"parent_pid\":%d}\n", pid + 1, pid
		}
		for (pid = 1; pid <= 10000; pid++)
			printf "{\"type\":\"sample\",\"tid\":10001,\"stack\":[\"0x%x004\"]}\n", pid * 7919 % 10007
	}' | va-resolve --unframed | grep '"sample"' >records
	shows '[., inputs | .comm + .frames[0].path] == [range(1; 10001) | "first[\(.)]"]' true
}

@test "a name that comes late reaches the children that had inherited another" {
	resolve "$(task 1 comm 1 1 '"comm":"old"')" "$(task 5 fork 2 2 '"parent_pid":1')" \
		"$(sample 9 2 0x0)" "$(task 3 comm 1 1 '"comm":"new"')" "$(sample 9 2 0x0)"
	shows 'of("sample").comm' old new
}
