# Small sampled recordings and streams. Load it after common.bash.

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# recording CODE: runs Python that has the modules pd and spe, and op(PC, PACKET...) for an SPE
# record. It leaves its `r` in the files perf.data and pipe.data.
recording() {
	need python3 jq
	PYTHONPATH=$ROOT/tests/tools python3 -c "
import struct, perfdata as pd, spe
def op(pc, *packets, end=spe.END): return spe.address(spe.PC, pc) + b''.join(packets) + end
$1
r.write('perf.data')
r.write_pipe('pipe.data')"
}

# picks FILTER: what jq makes of each record on standard input, on one line.
picks() {
	jq -c "def of(t): select(.type == t); $1" | paste -sd ' '
}

# is TEXT EXPECTED
is() {
	[[ $1 == "$2" ]] || fail "got:      $1"$'\n'"expected: $2"
}

# Builds root/bin/app from tests/programs/code/leaves.S, and sets MAP to its mmap record for pid 7.
build_leaves() {
	need aarch64-linux-gnu-gcc jq
	mkdir -p root/bin
	aarch64-linux-gnu-gcc -g -nostdlib -static -Wl,--build-id,-e,top,-Ttext=0x401000 \
		"$ROOT/tests/programs/code/leaves.S" -o root/bin/app
	TEXT=0x$(readelf -SW root/bin/app | sed -n 's/.*\.text *PROGBITS *[0-9a-f]* 0*\([0-9a-f]*\).*/\1/p')
	# shellcheck disable=SC2034 # for the tests
	MAP='{"type":"mmap","pid":7,"time":"1","addr":"0x401000","size":4096,"offset":"'$TEXT'","path":"/bin/app"}'
}

# sample ADDRESS COUNT [MORE]
sample() {
	echo "{\"type\":\"sample\",\"pid\":7,\"tid\":7,\"time\":\"5\",\"stack\":[\"$1\"],\"count\":$2${3:+,$3}}"
}

# stream RECORD...
stream() {
	printf '%s\n' '{"type":"begin","version":1,"arch":"aarch64"}' "$@" '{"type":"end"}'
}
