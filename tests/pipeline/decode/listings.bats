#!/usr/bin/env bats
# --emit packets and --emit elements against OpenCSD's trc_pkt_lister.

load ../helpers/common
load ../helpers/truth

setup() {
	set -o pipefail
	need trc_pkt_lister python3
	cd "$BATS_TEST_TMPDIR" || return
}

# agree packets|elements SNAPSHOT...
agree() {
	local what=$1 snapshot
	shift
	for snapshot; do
		"$TRUTH/check-listing" "$what" "$snapshot" || fail "in $snapshot"
	done
}

# But for instrumentation, which the lister does not know.
@test "packets of every kind that a random path has" {
	local assembler=$ROOT/tests/assembler seed
	for seed in 2 12; do
		"$assembler/run-random" $seed $seed --print | grep -v instrumentation >path.case
		"$assembler/run-cases" --keep root path.case
		"$TRUTH/make-snapshot" root $seed <root/stream.ndjson
	done
	agree packets 2 12
	"$TRUTH/check-listing" packets 2 --engine opencsd
}

@test "packets and elements of a program, with the return stack and interrupts" {
	need_recorder
	ln -s "$ROOT/tests/demo/root" root
	record_program out --return-stack --interrupt-period 50 --limit 4000 --slice 1000 \
		--slices-per-aux 2 /bin/demo
	perf-split out.data | etm-frames | "$TRUTH/make-snapshot" root snapshot
	agree packets snapshot
	agree elements snapshot
	"$TRUTH/check-listing" elements snapshot --engine opencsd
	run -1 "$TRUTH/check-listing" elements snapshot --cpu 1
}

@test "packets of real captures" {
	need_corpus
	agree packets "$CORPUS"/opencsd/ete/{ete_ip,ete_spec_1,maxspec78_commopt0,q_elem,ts_marker} \
		"$CORPUS"/opencsd/ete/tme_{simple,tcancel} "$CORPUS"/csal/juno
}

# OpenCSD 1.3.3 misreads the captures that the corpus has newer listings for.
@test "elements of real captures" {
	need_corpus
	agree elements "$CORPUS"/opencsd/ete/{ete_spec_{1,2},ete-wfet,rme_test,src_addr,ts_marker} \
		"$CORPUS"/opencsd/ete/{tme_simple,trace_file_cid_vmid} "$CORPUS"/csal/juno
}

@test "packets of Linux perf's recording on a Neoverse N1 are those of perf report -D" {
	need_corpus
	need perf
	HOME=$PWD run -0 "$TRUTH/check-listing" packets "$CORPUS/linux-perf/cs-etm/perf.data"
	[[ $output =~ ^18[0-9]{3}\ packets\ in\ 1\ streams,\ 0\ differ$ ]]
}
