"""Trace units, rings and chunks."""
import struct

import perfdata as pd
import perfforms

from .common import case, message, raw, traced

SYNC = bytes(11) + b"\x80"


@case
def units(path):
    ptm = pd.Unit(pd.ETM3_MAGIC, 3, [0x1000, 0x16, 0x34c01ac2, 0x411cf312])
    etm3 = pd.Unit(pd.ETM3_MAGIC, 4, [0x1000, 0x18, 0x344008f2, 0x410cf250])
    disguised = pd.ete(2)
    disguised.parameters[7] = 0x47704a13
    return traced([pd.etm4(0, extra=(0, 1, 2)), pd.ete(1), disguised, ptm, etm3])


@case
def version_0(path):
    return traced(version=0)


@case
def hw_ids(path):
    r = traced([pd.etm4(cpu) for cpu in range(3)], version=2)
    r.trace(7, pd.frames(5, b"late"), cpu=1)
    r.hw_id(0, 5, sink=100)
    r.hw_id(1, 5, sink=200)
    r.hw_id(1, 5, sink=200)
    return r


@case
def new_hw_id(path):
    r = traced([pd.etm4(0)], version=2)
    r.hw_id(0, 5)
    r.hw_id(0, 6)
    return r


@case
def ids_wrap(path):
    r = traced([pd.etm4(cpu) for cpu in range(128)])
    r.trace(7, pd.frames(0x10, b"ninety-six"), cpu=96)
    return r


def with_clock(sources):
    r = traced([pd.etm4(cpu, extra=(source,)) for cpu, source in enumerate(sources)])
    r.time_conv(shift=2, mult=3, zero=1000, cycles=0x10, mask=0xffff)
    return r


@case
def clock(path):
    return with_clock([1, 1])


@case
def clock_physical(path):
    return with_clock([1, 2])


@case
def clock_other(path):
    r = with_clock([1, 1])
    r.attrs[0].flags |= pd.USE_CLOCKID
    return r


def sessions(flags):
    r = traced()
    for time, cpu, event in ((10, 0, "start"), (20, 0, "a"), (30, 0, "b"), (40, 1, "start"),
                             (50, 0, "start"), (55, 0, ""), (60, 0, "c"), (70, 1, "d"),
                             (80, 1, "start"), (90, 1, "e")):
        if event == "start":
            r.itrace_start(7, cpu=cpu, time=time)
        else:
            r.trace(7, event.encode() * 16, flags, cpu=cpu, time=time)
    return r


@case
def sessions_raw(path):
    return sessions(pd.UNFRAMED)


@case
def sessions_framed(path):
    return sessions(0)


@case
def per_thread(path):
    r = traced()
    for tid, text in ((8, b"eight"), (9, b"nine")):
        r.aux(7, 0, len(text), pd.UNFRAMED, tid=tid, cpu=1)
        r.auxtrace(text, 0, cpu=-1, tid=tid)
    return r


@case
def per_thread_sink(path):
    """The thread never ran on CPU 0, and its chunk does not say where it did."""
    r = traced(version=2)
    r.hw_id(1, 5, sink=200)
    r.aux(7, 0, 16, cpu=-1)
    r.auxtrace(pd.frames(5, b"mine"), 0, cpu=-1, tid=7)
    return r


@case
def id_index(path):
    r = pd.Recording([pd.Attr(pd.PMU_TYPE, 0, pd.IDENTIFIER, ids=(1, 2))])
    r.trace_units([pd.ete(0), pd.ete(1)])
    r.add(pd.ID_INDEX, struct.pack("<9q", 2, 1, 0, 1, 7, 2, 1, 0, 7))
    r.auxtrace(b"", 0, cpu=0)
    raw(r, "on one", cpu=1)
    return r


@case
def losses(path):
    r = traced()
    r.aux(7, 0, 0)
    r.trace(7, b"cut", pd.UNFRAMED | pd.TRUNCATED)
    r.aux(7, 3, 1000, pd.UNFRAMED)
    r.heads[0] += 1000
    r.trace(7, b"after", pd.UNFRAMED | pd.COLLISION)
    r.auxtrace(b"\x70" * 8 + b"x" * 64, 2000)
    raw(r, "stray", cpu=9)
    r.add(pd.LOST, struct.pack("<QQ", 101, 12))
    r.add(pd.LOST_SAMPLES, struct.pack("<Q", 5))
    return r


@case
def overlap(path):
    r = traced()
    r.aux(7, 0, 2**40, pd.UNFRAMED)
    r.aux(7, 8, 8, pd.UNFRAMED)
    r.auxtrace(b"one.....two.....", 0)
    return r


@case
def hole(path):
    r = traced()
    r.aux(7, 0, 64)
    r.auxtrace(b"a" * 16, 0)
    r.auxtrace(b"x" * 8 + b"b" * 16, 40)
    return r


@case
def snapshots(path):
    r = traced(snapshot=True)
    for end, size in ((16, 16), (1024, 1008), (1040, 5000), (1056, 16)):
        r.aux(7, end, size, pd.OVERWRITE)
    r.auxtrace(b"a" * 16 + b"b" * 16, 1008)
    r.auxtrace(b"b" * 16 + b"c" * 16, 1024)
    return r


@case
def snapshot_not_taken(path):
    r = traced(snapshot=True)
    r.aux(7, 16, 16, pd.OVERWRITE)
    return r


@case
def unannounced(path):
    r = traced()
    r.auxtrace(pd.frames(0x10, b"framed"), 0)
    r.auxtrace(SYNC + b"raw.", 0, cpu=1)
    return r


@case
def bad_zstd_buffer(path):
    r = traced()
    raw(r, "lost")
    raw(r, "kept", cpu=1)
    perfforms.simpleperf_compressed(r)
    record = perfforms.of_kind(r, pd.AUXTRACE)[0]
    record.payload = record.payload[:4].ljust(len(record.payload), b"\xff")
    return r


@case
def spe(path):
    r = pd.Recording()
    r.add(pd.AUXTRACE_INFO, struct.pack("<QQ", 4, 0))
    r.mmap(7, 0x1000, 0x1000, 0, "/bin/app")
    r.trace(7, bytes(64))
    return r


@case
def undescribed(path):
    r = pd.Recording()
    r.trace(7, bytes(64))
    return r


@case
def no_trace(path):
    return traced()


@case
def no_records(path):
    return pd.Recording()


@case
def branch_list(path):
    r = pd.Recording()
    outcomes = message((1, b"\x05"), (2, 3), (3, 9))
    binary = message((1, b"/bin/app"), (2, b"abcd"), (3, message((1, 0x1000), (2, outcomes))))
    r.features[pd.ETM_BRANCH_LIST] = message((1, b"simpleperf:EtmBranchList"), (2, binary))
    return r


@case
def branch_list_and_trace(path):
    r = traced()
    raw(r, "the same")
    r.features = branch_list(path).features
    return r
