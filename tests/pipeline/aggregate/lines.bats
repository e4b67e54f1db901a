# The source formats on `function` records written out here, so no compiler decides the case.

load ../helpers/common

# stream RECORD...: image 1 has one unit and these records.
stream() {
	printf '%s\n' '{"type":"begin","version":1}' '{"type":"image","id":1,"path":"/app"}' \
		'{"type":"debug","image":1,"units":1,"instruction_size":4}' "$@" '{"type":"end"}'
}

# func NAME START [JQ]: four instructions on lines 11 to 14 of a function declared at line 10.
func() {
	jq -nc --arg name "$1" --arg start "$2" '{type: "function", image: 1, $name, file: 1, line: 10,
		entry: $start, $start, size: 16, files: ["src/a.c"],
		rows: [range(4) | [4 * ., 4, 0, 1, 11 + ., 0, 1]]} | '"${3:-.}"
}

# ran START LAST COUNT
ran() {
	printf '{"type":"range","image":1,"start":"%s","last":"%s","count":%d}' "$@"
}

# took FROM TO KIND COUNT
took() {
	printf '{"type":"branch","image":1,"from":"%s","to_image":1,"to":"%s","kind":"%s","count":%d}' "$@"
}

# as FORMAT [OPTION...]: the profile of standard input, on one line.
as() {
	fdo-aggregate -q --format "$@" | xargs
}

@test "a statement without code that falls on a hotter block does not heat its line" {
	rows='.rows = [[0,4,0,1,11,0,1], [4,4,0,1,12,0,0], [8,0,0,1,12,0,1], [8,0,0,1,13,0,1], [8,8,0,1,14,0,1]]'
	records=$(stream "$(func f 0x10 "$rows")" "$(ran 0x10 0x10 9)" "$(ran 0x14 0x14 2)" "$(ran 0x18 0x1c 9)")
	[[ $(as llvm <<<"$records") == "f:116:9 1: 9 2: 2 3: 9 4: 9" ]]
	[[ $(as llvm --line-count max <<<"$records") == "f:116:9 1: 9 2: 2 4: 9" ]]
}

@test "a statement whose instruction sank out of a loop counts the passes that are sure" {
	rows='.rows = [[0,4,0,1,11,0,1], [4,0,0,1,12,0,1], [4,8,0,1,13,0,1], [12,4,0,1,12,0,0]]'
	loop=("$(func f 0x10 "$rows")" "$(ran 0x10 0x10 2)" "$(ran 0x14 0x18 9)")
	contains "$(stream "${loop[@]}" | as llvm)" " 2: 2 "
	contains "$(stream "${loop[@]}" "$(took 0x10 0x18 jump 2)" | as llvm)" " 2: 9 "
	contains "$(stream "${loop[@]}" "$(took 0x10 0x18 conditional 2)" | as llvm)" " 2: 0 "
}

@test "lcov tells apart the functions of one file that share a name" {
	stream "$(func f 0x10)" "$(func f 0x20 '.line = 20')" "$(func g 0x30)" "$(ran 0x10 0x1c 3)" |
		as lcov | grep -F "FNDA:3,f@10 FNDA:0,g FNDA:0,f@20 "
}

@test "lcov takes the calls of an inlined function from its own first line, not a stray one" {
	inlined='.inlined = [{id: 1, name: "g", file: 1, line: 5, call_file: 1, call_line: 11}] |
		.rows = [[0,4,1,1,6,0,1], [4,12,1,1,2,0,1]]'
	stream "$(func f 0x10 "$inlined")" "$(ran 0x10 0x10 2)" "$(ran 0x14 0x1c 9)" |
		as lcov | grep -F "FNDA:2,g "
}

@test "clones add up, and going on to a part that GCC split off is no call" {
	records=$(stream "$(func f 0x10 '.gcc = true')" "$(func f 0x20 '.gcc = true | .symbol = "f.constprop.0"')" \
		"$(func f 0x30 '.gcc = true | .symbol = "f.part.0" | .rows[][4] += 4')" \
		"$(ran 0x10 0x1c 5)" "$(ran 0x20 0x2c 2)" "$(took 0x1c 0x30 jump 5)" "$(ran 0x30 0x30 5)")
	[[ $(as llvm <<<"$records") == "f:132:7 1: 7 2: 7 3: 7 4: 7 5: 5 6: 0 7: 0 8: 0" ]]
}

@test "a range that runs on through several functions counts in each" {
	records=$(stream "$(func f 0x10)" "$(func g 0x20)" "$(func h 0x30)" "$(ran 0x1c 0x30 3)")
	[[ $(fdo-aggregate -q --format llvm <<<"$records" | grep '^[a-z]' | xargs) == "g:48:3 f:12:0 h:12:3" ]]
}

@test "initialisers that every unit names alike are left out, but keep their weight" {
	inline='.inlined = [{id: 1, name: "__tls_init", call_line: 12}] | .rows[1][2] = 1'
	records=$(stream "$(func f 0x10 "$inline")" "$(func __cxx_global_var_init.1 0x20)" "$(ran 0x10 0x2c 1)")
	[[ $(as llvm <<<"$records") == "f:16:1 1: 1 3: 1 4: 1" ]]
}

@test "of two records for one place the fuller is kept, in either order" {
	full=$(func f 0x10) bare=$(func f 0x10 'del(.name, .line)')
	for pair in "$full"$'\n'"$bare" "$bare"$'\n'"$full"; do
		[[ $(stream "$pair" "$(ran 0x10 0x1c 1)" | as llvm) == "f:16:1 1: 1 2: 1 3: 1 4: 1" ]]
	done
}

@test "lcov maps relative paths, and keeps a name with a comma or a newline in one field" {
	records=$(stream "$(func $'f<a,\nb>' 0x10)" "$(ran 0x10 0x1c 1)")
	contains "$(as lcov --source-map .=/top <<<"$records")" "SF:/top/src/a.c "
	contains "$(as lcov --source-map ./src=/top <<<"$records")" "SF:/top/a.c "
	fdo-aggregate -q --format lcov <<<"$records" | grep -Ex 'FNDA:1,f<a;[^,]*b>'
}

@test "pseudo-probes, code without DWARF and DWARF without lines each get their advice" {
	probes='{"type":"debug","image":1,"units":1,"pseudo_probes":true}'
	run -0 fdo-aggregate --format llvm <(stream "$probes" "$(func f 0x10)" "$(ran 0x10 0x1c 1)")
	contains "$output" "--format llvm-probe"
	run -1 fdo-aggregate --format gcc <(stream "$(ran 0x10 0x1c 1)")
	contains "$output" "build all of it with -g"
	run -1 fdo-aggregate --format lcov <(stream "$(func f 0x10 '{type, image, entry, start, size}')" "$(ran 0x10 0x1c 1)")
	contains "$output" "no line table"
}

@test "a function record that contradicts itself is refused by field" {
	while read -r field change; do
		run -1 fdo-aggregate --format llvm <(stream "$(func f 0x10 "$change")" "$(ran 0x10 0x1c 1)")
		contains "$output" "line 4"
		contains "$output" "$field"
	done <<-'END'
		file .file = 2
		line .line = 4294967296
		size .start = "0xfffffffffffffff8"
		rows .rows[0] |= .[:6]
		rows .rows |= reverse
		rows .rows[3][1] = 8
		rows .rows[0][2] = 5
		parent .inlined = [{id: 1, parent: 1}]
		inlined .inlined = [{id: 2}, {id: 1}]
		inlined .inlined = [range(256) | {id: (. + 1), parent: .}]
		conditionals .conditionals = [16]
	END
}
