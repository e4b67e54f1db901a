"""Arm SPE packets, and the perf.data records that describe them."""
import struct

import perfdata

OTHER, LOAD_OR_STORE, BRANCH = range(3)
RETIRED, NOT_TAKEN = 1 << 1, 1 << 6
PC, TARGET, DATA, PHYSICAL, PREVIOUS_TARGET = range(5)
END = b"\1"
NEOVERSE_N1 = 0x410fd0c0
TIMESTAMPS, JITTER, BRANCH_FILTER, LOAD_FILTER = 1, 1 << 16, 1 << 32, 1 << 33
CPUID = 9  # the feature


def address(index, value):
    """An instruction's is non-secure, and at EL2 if it is the kernel's."""
    if index in (PC, TARGET, PREVIOUS_TARGET):
        value = value % 2**56 | 1 << 63 | (value >> 63) << 62
    return struct.pack("<BQ", 0xb0 | index, value)


def counter(index, value):
    return struct.pack("<BH", 0x98 | index, value)


def events(bits):
    return struct.pack("<BH", 0x52, bits) if bits < 2**16 else struct.pack("<BQ", 0x72, bits)


def operation(kind, subclass=0):
    return bytes([0x48 | kind, subclass])


def context(tid, level=2):
    return struct.pack("<BI", 0x63 + level, tid)


def data_source(code):
    return struct.pack("<BH", 0x53, code)


def timestamp(ticks):
    return struct.pack("<BQ", 0x71, ticks)


def recording(period=1, config=0, midrs=None, clock=(), **more):
    """With `midrs`, one for each CPU, it has the new header; else the one that perf 6.1 reads."""
    attr = perfdata.Attr(perfdata.PMU_TYPE, TIMESTAMPS | config, period=period, ids=(101,), **more)
    made = perfdata.Recording([attr, perfdata.Attr(1, 9, ids=(102,))])
    words = [perfdata.PMU_TYPE, 1]
    if midrs:
        words = [2, 4, perfdata.PMU_TYPE, len(midrs)]
        for cpu, midr in enumerate(midrs):
            words += [0x1010101010101010, cpu, 3, midr, perfdata.PMU_TYPE, 256]
    made.features[CPUID] = struct.pack("<I", 64) + perfdata.padded(f"{NEOVERSE_N1:#018x}", 64)
    made.features[perfdata.NRCPUS] = struct.pack("<II", 64, 64)
    made.time_conv(*clock)
    made.add(perfdata.AUXTRACE_INFO, struct.pack(f"<II{len(words)}Q", 4, 0, *words))
    return made


def switch_cpu(made, cpu, old, new):
    """Both tasks are (pid, tid)."""
    for own, other, misc in ((old, new, 1 << 13), (new, old, 0)):
        made.add(perfdata.SWITCH_CPU_WIDE, struct.pack("<ii", *other), misc, *own, cpu=cpu)
