# Small record streams for the tests of fdo-aggregate. Addresses are hex without 0x, and MORE is
# further fields, as JSON.

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# stream [MORE of the end record]: frames the records on standard input.
# shellcheck disable=SC2120 # the tests pass it
stream() {
	echo '{"type":"begin","version":1}'
	cat
	echo "{\"type\":\"end\"${1:+,$1}}"
}

# image ID PATH [MORE]
image() {
	echo "{\"type\":\"image\",\"id\":$1,\"path\":\"$2\"${3:+,$3}}"
}

# range IMAGE START LAST COUNT [MORE]
range() {
	printf '{"type":"range","image":%s,"start":"0x%s","last":"0x%s","count":%s%s}\n' \
		"${@:1:4}" "${5:+,$5}"
}

# branch IMAGE FROM TO_IMAGE TO KIND COUNT [MORE]
branch() {
	printf '{"type":"branch","image":%s,"from":"0x%s","to_image":%s,"to":"0x%s",' "${@:1:4}"
	printf '"kind":"%s","count":%s%s}\n' "$5" "$6" "${7:+,$7}"
}

# ran PATH COUNT [MORE of the image]: a whole stream in which one range ran.
ran() {
	{ image 0 "$1" "${3-}" && range 0 10 1c "$2"; } | stream
}

# frame ID PARENT|- OFFSET SYMBOL CALLS COUNT [MORE]: a stack record of image 0.
frame() {
	printf '{"type":"stack","id":%s,"parent":%s,"image":0,"offset":"0x%s","vaddr":"0x%s",' \
		"$1" "${2/-/null}" "$3" "$3"
	printf '"symbol":"%s","calls":%s,"count":%s%s}\n' "${@:4:3}" "${7:+,$7}"
}

# sample MORE SYMBOL...: one resolved sample in /bin/app, leaf first.
sample() {
	local name frames=
	for name in "${@:2}"; do
		frames+=",{\"path\":\"/bin/app\",\"offset\":\"0x10\",\"symbol\":\"$name\"}"
	done
	printf '{"type":"sample","stack":[],"count":1,"frames":[%s]%s}\n' "${frames#,}" "${1:+,$1}"
}

# refuses PART ARGUMENT...: fdo-aggregate exits 1, writes nothing, and says PART.
# shellcheck disable=SC2154 # set by run
refuses() {
	run -1 --separate-stderr fdo-aggregate "${@:2}"
	[[ -z $output ]] || fail "a refusal wrote: $output"
	contains "$stderr" "$1"
}

# same TEXT EXPECTED: a failure shows the difference.
same() {
	[[ $1 == "$2" ]] || diff -u <(printf '%s\n' "$2") <(printf '%s\n' "$1")
}
