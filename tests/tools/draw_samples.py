#!/usr/bin/env python3
"""usage: draw_samples.py pc|spe COUNT TRUTH OUT
Draws samples from the true counts of a workload, for recordings too long to emulate. An SPE record
has its true PC, and an operation, events and latencies that are made up."""
import random
import re
import struct
import sys

import perfdata
import spe

PID, BATCH, BINARY_SPAN = 1000, 20_000, 1 << 32
L1_ACCESS, L1_MISS, MISPREDICTED = 1 << 2, 1 << 3, 1 << 7


def map_binaries(recording, truth):
    """Returns the address of each instruction that ran, and the running total of the counts."""
    addresses, totals = [], [0]
    binaries = re.findall(r"(.*?)// (\S+)\n", truth, re.DOTALL)
    recording.comm(PID, "workload", exec=True)
    for number, (counts, path) in enumerate(binaries, 1):
        recording.mmap(PID, number * BINARY_SPAN, BINARY_SPAN // 2, 0, path)
        for first, last, count in re.findall(r"^(\w+)-(\w+):(\d+)$", counts, re.MULTILINE):
            for offset in range(int(first, 16), int(last, 16) + 4, 4):
                addresses.append(number * BINARY_SPAN + offset)
                totals.append(totals[-1] + int(count))
    return addresses, totals[1:]


def spe_record(pc, ticks, rare):
    """Of every eight instructions, two are loads and one is a branch."""
    head = spe.address(spe.PC, pc) + spe.context(PID) + spe.counter(0, 3 + 90 * rare)
    if pc // 4 % 8 < 2:
        body = (spe.operation(spe.LOAD_OR_STORE) + spe.address(spe.DATA, 8 * ticks) +
                spe.events(spe.RETIRED | L1_ACCESS | L1_MISS * rare) + spe.data_source(11 * rare))
    elif pc // 4 % 8 == 2:
        body = (spe.operation(spe.BRANCH, 1) + spe.address(spe.TARGET, pc + 64) +
                spe.events(spe.RETIRED | MISPREDICTED * rare))
    else:
        body = spe.operation(spe.OTHER) + spe.events(spe.RETIRED)
    return head + body + spe.timestamp(ticks)


def add_batch(recording, kind, pcs):
    times = range(recording.time + 100, recording.time + 100 * (len(pcs) + 1), 100)
    recording.time = times[-1]
    if kind == "spe":
        recording.trace(PID, b"".join(spe_record(pc, time, random.random() < 0.05)
                                      for pc, time in zip(pcs, times)))
    else:
        layout = struct.Struct("<IHHQiiQQ")
        recording.add(perfdata.FINISHED_ROUND).payload = b"".join(
            layout.pack(perfdata.SAMPLE, 2, layout.size, pc, PID, PID, time, 1000)
            for pc, time in zip(pcs, times))


def main():
    kind, count, truth, out = sys.argv[1:]
    fields = perfdata.IP | perfdata.TID | perfdata.TIME | perfdata.PERIOD
    recording = (spe.recording(1024) if kind == "spe"
                 else perfdata.Recording([perfdata.Attr(0, 0, fields, ids=(1,))]))
    random.seed(1)
    with open(truth) as text:
        addresses, totals = map_binaries(recording, text.read())
    for done in range(0, int(count), BATCH):
        add_batch(recording, kind,
                  random.choices(addresses, cum_weights=totals, k=min(BATCH, int(count) - done)))
    recording.write(out)


main()
