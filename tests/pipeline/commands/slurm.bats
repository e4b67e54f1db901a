#!/usr/bin/env bats
# scripts/etm.mk through a real Slurm of one node.
load ../helpers/common
load ../helpers/demo

setup() {
	PATH=$PATH:/usr/sbin command -v munged slurmctld slurmd srun | grep -c . | grep -qx 4 ||
		skip "Slurm is not installed; 'make check-slurm' installs it"
	need_plain_build
	enter_demo
	mkdir traces bin
	# Each is cut at another length, so that no part can stand in for another.
	python3 "$ROOT/tests/tools/perfforms.py" perf.data . small-buffers+pipe
	for number in {01..20}; do
		head -c $((10#$number * 5000 + 15000)) small-buffers+pipe >"traces/$number.data"
	done
	mv traces/20.data "traces/20>'x.data"
	cat >Makefile <<END
ETM_RECORDINGS = \$(wildcard traces/*.data)
ETM_SYMFS = root
include $ROOT/scripts/etm.mk
END
	make -s ETM_DIR=local local/merged.ndjson 2>local.log
	(($(instructions_in local/merged.ndjson) > 5 * $(true_instructions)))

	# Notes each job. The first for recording 07 is given half of it, and waits for the rest.
	cat >bin/etm-profile <<END
#!/bin/bash
echo "\${*: -1} \${SLURM_JOB_ID:?}" >>started
[[ \${*: -1} == traces/07.data && ! -e victim ]] || exec $BUILD/bin/etm-profile "\$@"
{
	head -c 9000 traces/07.data
	echo "\${SLURM_ARRAY_JOB_ID:-\$SLURM_JOB_ID}\${SLURM_ARRAY_TASK_ID:+_\$SLURM_ARRAY_TASK_ID}" >victim
	sleep 100
} | $BUILD/bin/etm-profile "\${@:1:\$#-1}" -
END
	chmod +x bin/etm-profile
	PATH=$PWD/bin:$PATH
}

# Runs inside the cluster.
kill_one_job_and_run_again() {
	set -eux
	make -k -j8 ETM_RUN="$1" etm/merged.ndjson &
	wait_until test -s victim
	scancel "$(<victim)"
	wait $! && exit 1

	[ "$(wc -l <started)" -eq 20 ]
	[ "$(find etm/parts -type f | wc -l)" -eq 19 ]
	[ ! -e etm/parts/traces/07.data.ndjson ]
	[ ! -e etm/merged.ndjson ]

	rm started
	make -j8 ETM_RUN="$1" etm/merged.ndjson
	[ "$(cut -d' ' -f1 started)" = traces/07.data ]
}

through_slurm() {
	export -f kill_one_job_and_run_again wait_until fail
	with-slurm bash -c "kill_one_job_and_run_again $1"
	cmp etm/merged.ndjson local/merged.ndjson
}

@test "srun: of twenty jobs the killed one is redone, and the profile is a local run's" {
	through_slurm srun
}

@test "job array: of twenty tasks the killed one is redone, and the profile is a local run's" {
	through_slurm array
}
