# --format lcov, against gcov and through lcov.

load ../helpers/common
load ../helpers/truth
load ../helpers/source

setup_file() {
	need_compilers
	need lcov genhtml
	cd "$BATS_FILE_TMPDIR" || return
	with_gcc covered -g "$SOURCES"/{covered,unused}.c
	count covered
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

coverage() {
	va-resolve --all-lines <"$1.counts" | fdo-aggregate --format lcov "${@:2}"
}

# of_line FILE TEXT KIND: the entries of the tracefile on stdin for the line that holds TEXT.
of_line() {
	sed -n "\|^SF:.*/$1|,/^end/s/^$3:$(line_of "$1" "$2"),//p" | xargs
}

# A label has no instruction, so only the compiler knows its line.
@test "lines and functions are gcov's on an unoptimised build, count for count, labels apart" {
	"${GCC[@]}" --coverage -o counting "$SOURCES"/{covered,unused}.c
	qemu-aarch64 -L root counting
	labels=$(grep -nE '^\s*(case .*|default):$' "$SOURCES/covered.c" | cut -d: -f1 | jq -s .)
	aarch64-linux-gnu-gcov --json-format --stdout counting-{covered,unused}.gcno 2>/dev/null |
		jq -r --argjson labels "$labels" '.files[] | "SF:\(.file)",
			(.functions[] | "FNDA:\(.execution_count),\(.name)"),
			(.lines[] | select(.line_number | IN($labels[]) | not) | "DA:\(.line_number),\(.count)")' >theirs
	coverage covered | grep -E '^(SF|FNDA|DA):' >ours
	grep -q '^DA:.*,0$' theirs
	diff <(sort ours) <(sort theirs)
}

@test "each conditional branch has both its ways, also where nothing ran" {
	coverage covered >all.info
	[[ $(of_line covered.c 'i < 10' BRDA <all.info) == "0,0,1 0,1,10" ]]
	[[ $(of_line covered.c 'x % 2 == 0' BRDA <all.info) == "0,0,5 0,1,4 0,2,2 0,3,3" ]]
	[[ $(of_line unused.c 'x > 3' BRDA <all.info) == "0,0,- 0,1,-" ]]
}

@test "lcov sums it up, and genhtml finds the sources after --source-map" {
	cp -r "$SOURCES" moved
	coverage covered --source-map /no/such=/place --source-map "$SOURCES/=$PWD/moved" -o moved.info
	grep -Fx "SF:$PWD/moved/unused.c" moved.info
	run -0 lcov --summary --rc lcov_branch_coverage=1 moved.info
	contains "$output" "(4 of 6 functions)"
	contains "$output" "(22 of 35 lines)"
	contains "$output" "of 20 branches)"
	genhtml -q --branch-coverage -o html moved.info
}

@test "--source-map matches whole directories, and must have both sides" {
	coverage covered --source-map "${SOURCES%?}=/wrong" --source-map "${SOURCES%/*}=" |
		grep -Fx SF:source/covered.c
	run -2 fdo-aggregate --format lcov --source-map /only covered.counts
	contains "$output" OLD=NEW
}

@test "--lines is enough for a small program, and a unit that is missing is an error" {
	[[ $(profile covered lcov) == "$(coverage covered)" ]]
	va-resolve --lines <covered.counts | jq -c 'select(.type != "function" or .unit != 1)' >part
	run -1 fdo-aggregate --format lcov part
	contains "$output" "1 of its 2 compilation units that never ran: give va-resolve --all-lines"
}

@test "optimised code: inlined functions are counted, and a hoisted instruction covers no line" {
	with_gcc optimised -O2 -g "$SOURCES/work.c"
	with_gcc hoisted -O2 -g "$SOURCES/hoisted.c"
	count optimised
	count hoisted
	coverage optimised >optimised.info
	grep -x FNDA:1000,middle optimised.info
	grep -x FNDA:2000,leaf optimised.info
	grep -x FNDA:0,never optimised.info
	[[ $(coverage hoisted | of_line hoisted.c 123456789 DA) == 0 ]]
}
