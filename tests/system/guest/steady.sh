#!/bin/sh
# The kernel's code stays as it was when perf copied it.
/workload run 300
dd if=/bin/busybox of=/mnt/a bs=4k count=100 2>/dev/null
cp /mnt/a /mnt/b && sync
cat /proc/meminfo /proc/self/maps | sort | wc -l >/mnt/c
ls -l /mnt >/dev/null
