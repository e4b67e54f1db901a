# Loaded by every pipeline test: where things are, and how to skip.
#
#   $ROOT    the checkout            $CORPUS    public recordings, if they lie beside it
#   $BUILD   the build under test    $SANITIZE  set when that build has sanitizers
#
# The built commands and scripts/ come first on PATH.

bats_require_minimum_version 1.5.0

ROOT=$(cd "${BASH_SOURCE[0]%/*}/../../.." && pwd)
BUILD=${BUILD:-build}
[[ $BUILD == /* ]] || BUILD=$ROOT/$BUILD
CORPUS=${CORPUS:-$ROOT/../shared/corpus}
PATH=$BUILD/bin:$ROOT/scripts:$ROOT/scripts/build:$PATH
export ROOT BUILD CORPUS PATH

# No test may depend on the user's locale, symbol server or enclosing make.
export LC_ALL=C.UTF-8 PYTHONDONTWRITEBYTECODE=1
unset DEBUGINFOD_URLS MAKEFLAGS MAKELEVEL MFLAGS

need_corpus() {
	[[ -d $CORPUS ]] || skip "the corpus of public recordings is not at $CORPUS"
}

# need TOOL...: `make check-all` installs every tool, and there a skip is a failure.
need() {
	local tool reason
	for tool; do
		command -v "$tool" >/dev/null && continue
		reason="$tool is not installed; 'make check-all' installs it"
		# bats 1.8 cannot skip from setup_file, so tests/run does it on seeing this.
		[[ ${BATS_TEST_NAME:-} ]] || fail "skip the whole file: $reason"
		skip "$reason"
	done
}

# For tests that limit memory or replace the allocator, which sanitizers do not survive.
need_plain_build() {
	[[ -z ${SANITIZE:-} ]] || skip "not under sanitizers"
}

fail() {
	printf '%s\n' "$*" >&2
	return 1
}

# contains TEXT PART: like [[ TEXT == *PART* ]], but a failure shows both.
contains() {
	[[ $1 == *"$2"* ]] || fail "expected \"$2\" in: $1"
}
