#!/usr/bin/env python3
"""usage: perf-split RECORDING | va-resolve | stacks_like_perf.py RECORDING
Compares the user frames of each sample with those that `perf script` unwinds."""
import collections
import json
import re
import subprocess
import sys


def perf_stacks(recording):
    """Offsets in their files. A caller's is one byte before its return address."""
    text = subprocess.run(["perf", "script", "-i", recording, "--no-inline", "--ns", "--max-stack",
                           "1024", "-F", "tid,time,ip,dso"], check=True, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout
    for head, body in re.findall(r"^ *(\d+ +[\d.]+): *\n((?:\t.*\n)*)", text, re.M):
        tid, time = head.replace(".", "").split()
        frames = [(path, int(ip, 16)) for ip, path in re.findall(r"(\w+) \((.*)\)", body)]
        yield (int(tid), time), [frame for frame in frames if frame[1] < 2**63]


def verdict(ours, theirs):
    if any(path != other or not 0 <= offset - at <= 1
           for (path, offset), (other, at) in zip(ours, theirs)):
        return "different"
    if len(ours) == len(theirs):
        return "equal"
    return "longer" if len(ours) > len(theirs) else "shorter"


def main():
    theirs, verdicts = dict(perf_stacks(sys.argv[1])), collections.Counter()
    for sample in map(json.loads, sys.stdin):
        if sample["type"] != "sample":
            continue
        ours = [(frame.get("path"), int(frame.get("offset", "0"), 16))
                for frame in sample["frames"][sample.get("kernel_frames", 0):]]
        perfs = theirs[sample["tid"], sample["time"]]
        verdicts[result := verdict(ours, perfs)] += 1
        if result != "equal" and verdicts[result] <= 3:
            print(result, sample["time"], ours, perfs, sep="\n  ")
    print(", ".join(f"{count} {name}" for name, count in verdicts.most_common()))
    sys.exit(not verdicts["equal"] or verdicts["different"] + verdicts["shorter"] > 0)


main()
