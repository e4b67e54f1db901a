#!/usr/bin/env bats
# What all the commands have in common, and the mistakes that people make in joining them.
load ../helpers/common
load ../helpers/demo

setup() {
	enter_demo
	save_stage_inputs
}

@test "every command has --help and one --version, and refuses an unknown option" {
	local name version
	version=$(perf-split --version | cut -d' ' -f2-)
	[[ $version =~ ^\(etm-tools\)\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
	for name in "${STAGES[@]}" etm-profile; do
		run -0 --separate-stderr "$name" --help
		contains "${lines[0]}" "$name [OPTION...]"
		run -0 "$name" --version
		[ "$output" = "$name $version" ]
		run -2 --separate-stderr "$name" --no-such-option
		[ -z "$output" ]
		contains "$stderr" "$name --help"
	done
}

@test "a recording fed to a later stage is sent to perf-split" {
	local name
	for name in "${STAGES[@]:1}"; do
		run -1 "$name" <perf.data
		contains "$output" perf-split
	done
	run -1 fdo-aggregate perf.data
	contains "$output" perf-split
}

@test "records fed to perf-split are sent on" {
	run -1 perf-split <etm-frames.in
	contains "$output" etm-frames
}

@test "a stage left out or out of order is named, and no profile is written" {
	local order missing
	while IFS=: read -r missing order; do
		run -1 --separate-stderr eval "perf-split perf.data | $order"
		[ -z "$output" ]
		contains "$stderr" "$missing"
	done <<'END'
etm-frames:stage etm-decode | va-resolve | fdo-aggregate
etm-frames:fdo-aggregate
etm-decode:etm-frames | va-resolve | fdo-aggregate
etm-decode:stage etm-decode | etm-frames | va-resolve | fdo-aggregate
va-resolve:etm-frames | va-resolve | stage etm-decode | fdo-aggregate --format bolt
--lines:etm-frames | stage etm-decode | va-resolve | fdo-aggregate --format llvm
--stacks:etm-frames | stage etm-decode | va-resolve | fdo-aggregate --format folded
END
}

@test "a stage given twice changes nothing" {
	etm-frames <etm-decode.in | stage etm-decode | stage etm-decode | va-resolve | va-resolve |
		fdo-aggregate | is_demo_truth
}

@test "a stage that would wait on a terminal says what to do" {
	local name
	for name in "${STAGES[@]}"; do
		run python3 -c 'import os, subprocess, sys
sys.exit(subprocess.call(sys.argv[1:], stdin=os.openpty()[1], timeout=60))' "$name"
		((status == 1 || status == 2))
		contains "$output" terminal
		contains "$output" perf-split
	done
}

@test "a stream of a later version is refused by name" {
	local name
	for name in "${STAGES[@]:1}"; do
		run -1 stage "$name" < <(jq -c 'if .type == "begin" then .version = 2 else . end' "$name.in")
		contains "$output" "version 2"
	done
}

@test "a filter that drops the framing is shown the idiom that keeps it" {
	jq -c 'select(.type != "begin" and .type != "end")' fdo-aggregate.in >bare
	run -1 fdo-aggregate bare
	contains "$output" jq
	contains "$output" --unframed
	fdo-aggregate --unframed bare | is_demo_truth
}

# through_all COMMAND...: the pipeline, with COMMAND between every pair of stages.
through_all() {
	"$@" <etm-frames.in | etm-frames | "$@" | stage etm-decode -q | "$@" | va-resolve | "$@" |
		fdo-aggregate
}

# Each is harmless on its own output, as a stage passes some lines on untouched.
crlf() { sed 's/\r*$/\r/'; }
byte_order_mark() { printf '\357\273\277' && sed '1s/^\xef\xbb\xbf//'; }
blank_lines() { sed 's/^/\n \t\n/'; }
spaces() { sed 's/^/  /; s/":/" : /g; s/,"/ ,\t"/g; s/$/ /'; }
no_final_newline() { head -c -1; }
upper_case_hex() { sed -E 's/"(0x[0-9a-f]+)"/"\U\1"/g; s/("build_id":")([0-9a-f]+)/\1\U\2/'; }
sorted_keys() { jq -cS .; }
escapes() { sed 's|/|\\/|g; s|\\\\/|\\/|g; s/"type"/"typ\\u0065"/'; }
unknown_fields() { jq -c '.later = {list: [1.5, null, "}"]}'; }
unknown_records() { sed '1a{"type":"later","count":"many"}'; }

@test "the ways that people and tools save a stream give the same profile" {
	local variant
	fdo-aggregate fdo-aggregate.in >expected
	is_demo_truth <expected
	for variant in crlf byte_order_mark blank_lines spaces no_final_newline upper_case_hex \
		sorted_keys escapes unknown_fields unknown_records; do
		through_all "$variant" | cmp - expected || fail "$variant"
	done
}

@test "a spelling that cannot be read gets a message that names it" {
	run -1 fdo-aggregate < <(jq . fdo-aggregate.in)
	contains "$output" "the -c option"
	run -1 fdo-aggregate < <(jq -cs . fdo-aggregate.in)
	contains "$output" "must be a JSON object, one to a line"
	run -1 fdo-aggregate < <(iconv -t UTF-16 fdo-aggregate.in)
	contains "$output" UTF-16
	run -1 fdo-aggregate < <(gzip <fdo-aggregate.in)
	contains "$output" compressed
	run -1 fdo-aggregate < <(sed -E 's/"start":"0x/"start":"/' fdo-aggregate.in)
	contains "$output" start
}

@test "a stream cut anywhere gives status 1 and no profile" {
	local size cut
	size=$(wc -c <fdo-aggregate.in)
	for cut in $(seq 0 $((size / 40)) $((size - 2))) $((size - 2)) \
		"$(head -n -1 fdo-aggregate.in | wc -c)"; do
		run -1 --separate-stderr fdo-aggregate < <(head -c "$cut" fdo-aggregate.in)
		[ -z "$output" ]
		[ -n "$stderr" ]
	done
}
