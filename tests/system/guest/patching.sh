#!/bin/sh
# The kernel's code changes during the recording: a static key, a module and a seccomp filter.
/workload run 50
echo 1 >/proc/sys/kernel/sched_schedstats
modprobe loop
dd if=/bin/busybox of=/tmp/disk bs=4k count=64 2>/dev/null
losetup /dev/loop0 /tmp/disk && cat /dev/loop0 >/dev/null
/workload seccomp 100
