#!/usr/bin/env python3
"""Writes DIRECTORY/NAME for each small recording that the tests of perf-split read.

usage: perfcases.py DIRECTORY [NAME...]
"""
import os
import struct
import sys

import perfdata as pd
import perfforms

CASES = {}
KERNEL, MODULE = 0xffff800010000000, 0xffff800008000000
SAMPLED = pd.IP | pd.TID | pd.TIME | pd.CPU | pd.IDENTIFIER | pd.PERIOD | pd.CALLCHAIN
SYNC = bytes(11) + b"\x80"


def case(build):
    """`build` returns a recording, or writes the path itself."""
    CASES[build.__name__.replace("_", "-")] = build
    return build


def traced(units=None, **settings):
    r = pd.Recording()
    r.trace_units(units or [pd.etm4(0), pd.etm4(1)], **settings)
    return r


def sampled(sample_type=SAMPLED, **attr):
    return pd.Recording([pd.Attr(0, 0, sample_type, pd.SAMPLE_ID_ALL, (1,), **attr)])


def raw(r, text, pid=7, **where):
    r.trace(pid, text.encode(), pd.UNFRAMED, **where)


def patch(path, at, data):
    with open(path, "r+b") as file:
        file.seek(at)
        file.write(data)


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """A protobuf message of (number, int or bytes)."""
    return b"".join(varint(n << 3) + varint(v) if isinstance(v, int)
                    else varint(n << 3 | 2) + varint(len(v)) + v for n, v in fields)


def sized(data):
    return struct.pack("<I", len(data)) + data


@case
def plain(path):
    r = traced()
    r.comm(7, "app", exec=True, time=10)
    r.itrace_start(7, time=20)
    raw(r, "first", time=50)
    r.mmap(7, 0x400000, 0x2000, 0x1000, "/bin/app", time=30)
    r.mmap(7, 0x500000, 0x1000, 0x3000, "/bin/app", prot=3, time=31)
    r.mmap(7, 0x600000, 0x1000, 0, "/lib/\udcff.so", build_id=b"\xab\xcd", time=32)
    r.fork(7, 7, tid=8, time=40)
    r.poke(KERNEL, b"old!", b"new!", time=45)
    r.exit(7, time=60)
    r.build_id("/bin/app", bytes(range(1, 17)))
    return r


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
    raw(r, "after")
    r.auxtrace(bytes(64), 2000)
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
def threads(path):
    r = traced()
    r.itrace_start(7, tid=8, time=10)
    r.switch(7, tid=9, time=20)
    r.add(pd.SWITCH_CPU_WIDE, struct.pack("<ii", 7, 10), time=30)
    r.mmap(7, 0x1000, 0x1000, 0, "/bin/app", tid=11, time=40)
    r.fork(7, 7, tid=12, time=50)
    r.switch(7, tid=12, time=60)
    r.switch(20, tid=9, time=70)
    r.switch(30, time=80)
    return r


def replaced(cpus):
    r = traced()
    r.mmap(7, 0x1000, 0x2000, 0, "/lib/old.so")
    raw(r, "old")
    r.mmap(7, 0x2000, 0x1000, 0, "/lib/new.so")
    raw(r, "new", cpu=cpus - 1)
    perfforms.timeless(r)
    return r


@case
def replaced_one_ring(path):
    return replaced(1)


@case
def replaced_two_rings(path):
    return replaced(2)


@case
def kernel(path):
    r = traced()
    r.kernel_mmap(MODULE, 0x4000, 0, "/lib/modules/a.ko.xz")
    r.kernel_mmap(KERNEL, 0x1000000, KERNEL + 0x800, "[kernel.kallsyms]_stext")
    r.kernel_mmap(0, 2**64 - 1, 0, "[bpf]")
    r.add(pd.KSYMBOL, struct.pack("<QIHH", MODULE - 64, 64, 1, 0) + pd.padded("bpf_prog"), time=5)
    r.add(pd.KSYMBOL, struct.pack("<QIHH", MODULE - 64, 64, 1, 1) + pd.padded("bpf_prog"), time=6)
    r.build_id("[kernel.kallsyms]", b"\x01")
    r.build_id("/lib/modules/a.ko.xz", b"\x02")
    return r


@case
def kcore(path):
    perfforms.write_directory(kernel(path), path)
    os.makedirs(f"{path}/kcore_dir", exist_ok=True)
    open(f"{path}/kcore_dir/kcore", "w").close()


def everything_mapped(arch):
    r = pd.Recording(arch=arch)
    r.kernel_mmap(0, 2**64 - 1, 0, "[kernel.kallsyms]")
    r.mmap(7, 2**63, 2**64 - 1, 0, "/bin/vast")
    return r


@case
def vast(path):
    return everything_mapped("aarch64")


@case
def vast_32(path):
    return everything_mapped("armv7l")


@case
def two_ids(path):
    r = plain(path)
    r.build_id("/bin/app", b"\xff")
    return r


@case
def symbols(path):
    def old(name, kind, min_vaddr, vaddr, tail=b""):
        return sized(name + b"\0" + struct.pack("<IQIQI", kind, min_vaddr, 1, vaddr, 16) + b"f\0"
                     + tail)

    def new(name, kind, min_vaddr, vaddr, *more):
        return sized(message((1, name), (2, kind), (3, min_vaddr),
                             (4, message((1, vaddr), (2, 16), (3, b"f"))), *more))

    r = sampled()
    r.kernel_mmap(KERNEL, 0x10000, 0, "[kernel.kallsyms]_stext")
    r.kernel_mmap(MODULE, 0x4000, 0, "/a.ko")
    r.mmap(7, 0x10000, 0x1000, 0x3000, "/oldest")
    r.mmap(7, 0x20000, 0x1000, 0x77, "/jit", prot=0x4000)
    r.features[pd.FILE] = (old(b"/oldest", 2, 0x8000, 0x8010) + old(b"/dex", 3, 0, 0x44, bytes(4))
                           + old(b"/old", 2, 0x8000, 0x8010, struct.pack("<Q", 0x1000)))
    r.features[pd.FILE2] = (new(b"/new", 2, 0x8000, 0x8010, (6, message((1, 0x2000))))
                            + new(b"/jit", 2, 0, 0x20040, (6, b"")) + new(b"/map", 4, 0, 0x30000)
                            + new(b"/a.ko", 1, 0x10, 0x30, (7, message((1, 0x1010)))))
    r.add(pd.KERNEL_SYMBOL, sized(f"{KERNEL:x} T _stext\n{KERNEL + 8:x} d data\n0 t hidden\n"
                                  f"{MODULE:x} t in_module\t[a]\n".encode()))
    r.sample(7, KERNEL)
    return r


@case
def symbols_unneeded(path):
    r = symbols(path)
    r.records.pop()
    r.sample(7, 0x10000)
    return r


@case
def samples(path):
    r = sampled(SAMPLED | pd.ADDR | pd.ID | pd.STREAM_ID | pd.READ | pd.RAW)
    r.comm(5, "perf", time=0)
    r.sample(7, KERNEL, [pd.IN_KERNEL, KERNEL, KERNEL + 8, pd.IN_USER, 0x10, 0x20], period=9,
             time=10**9)
    r.sample(7, 0x14, [pd.IN_USER, 0x10, 0x20], tid=8, cpu=2, time=2 * 10**9)
    r.sample(5, 0x30, cpu=3, time=3 * 10**9)
    r.sample(9, 0x40, time=4 * 10**9).misc = 4
    return r


@case
def samples_simpleperf(path):
    r = samples(path)
    r.simpleperf(recording_process=7, event_type_info="other,1,0\ncpu-cycles,0,0")
    return r


@case
def two_events(path):
    r = pd.Recording([pd.Attr(1, 0, pd.IDENTIFIER | pd.IP, ids=(1,), period=50),
                      pd.Attr(0, 1, SAMPLED | 1 << 13, ids=(2,))])
    r.sample(7, 0x10)
    r.sample(7, 0x20, period=3, event=1, time=5)
    return r


def branches(kinds):
    r = sampled(SAMPLED | pd.BRANCH_STACK, branch_sample_type=kinds)
    r.sample(7, 0x50, [pd.IN_USER, 0x50, 0xbad], [(0x30, 0x40), (0x10, 0x20), (0, 0)])
    return r


@case
def branches_any(path):
    return branches(1 << 3 | 1 << 17)


@case
def branches_calls_only(path):
    return branches(1 << 4)


@case
def branches_call_stack(path):
    r = sampled(SAMPLED | pd.BRANCH_STACK, branch_sample_type=1 << 11)
    r.sample(7, 0x50, [pd.IN_USER, 0x50, 0xbad], [(0x30, 0x40), (0x10, 0x20)])
    return r


@case
def branch_list(path):
    r = pd.Recording()
    outcomes = message((1, b"\x05"), (2, 3), (3, 9))
    binary = message((1, b"/bin/app"), (2, b"abcd"), (3, message((1, 0x1000), (2, outcomes))))
    r.features[pd.ETM_BRANCH_LIST] = message((1, b"simpleperf:EtmBranchList"), (2, binary))
    return r


@case
def pipe_with_text(path):
    r = plain(path)
    r.add(pd.TRACING_DATA, struct.pack("<II", 16, 0)).payload = b"\xff" * 16
    r.write_pipe(path)
    with open(path, "ab") as file:
        file.write(b"[ perf record: Woken up 1 times to write data ]\n")


def broken(kind, body):
    """The record is the first, at byte 408."""
    r = pd.Recording()
    r.attrs[0].flags = r.attrs[1].flags = 0
    r.add(kind, body)
    return r


def info(*words):
    return broken(pd.AUXTRACE_INFO, struct.pack(f"<{1 + len(words)}Q", 3, *words))


def bomb():
    """A gibibyte of FINISHED_ROUND records, in a few kilobytes."""
    frame = perfforms.zstd(struct.pack("<IHH", pd.FINISHED_ROUND, 0, 65528).ljust(65528) * 256)
    r = pd.Recording()
    for _ in range(64):
        r.add(pd.COMPRESSED, frame)
    return r


CASES.update({
    "short-record": lambda path: broken(pd.MMAP, bytes(16)),
    "unterminated-name": lambda path: broken(pd.COMM, b"12345678name...."),
    "long-chain": lambda path: broken(pd.SAMPLE, bytes(8)),
    "long-payload": lambda path: broken(pd.AUXTRACE, struct.pack("<Q32x", 2**63)),
    "bad-zstd": lambda path: broken(pd.COMPRESSED, b"not zstd"),
    "long-zstd": lambda path: broken(pd.COMPRESSED2, struct.pack("<QQ", 9, 0)),
    "nested-zstd": lambda path: broken(pd.COMPRESSED, perfforms.zstd(
        struct.pack("<IHH", pd.COMPRESSED, 0, 8))),
    "empty-split": lambda path: broken(pd.SPLIT_END, b""),
    "short-attr": lambda path: broken(pd.ATTR, bytes(8)),
    "later-metadata": lambda path: info(3, 0, 0),
    "many-units": lambda path: info(1, 2**31, 0),
    "few-registers": lambda path: info(1, 1, 0, pd.ETM4_MAGIC, 0, 2, 0, 0),
    "unknown-unit": lambda path: info(1, 1, 0, 0x60, 0, 7, *[0] * 7),
    "bomb": lambda path: bomb(),
})


@case
def later_hw_id(path):
    r = traced(version=2)
    r.hw_id(0, 1 << 60)
    return r


@case
def stray_hw_id(path):
    r = traced(version=2)
    r.hw_id(5, 0x10)
    return r


@case
def bad_feature(path):
    r = pd.Recording()
    r.features[pd.FILE2] = sized(b"\xff")
    return r


@case
def zero_size(path):
    plain(path).write(path)
    patch(path, 408 + 6, bytes(2))


@case
def garbled_pipe(path):
    plain(path).write_pipe(path)
    patch(path, 16, b"\xff" * 4)


@case
def bad_attr_size(path):
    plain(path).write(path)
    patch(path, 16, bytes(8))


def main():
    directory, *names = sys.argv[1:]
    os.makedirs(directory, exist_ok=True)
    for name in names or CASES:
        recording = CASES[name](f"{directory}/{name}")
        if recording:
            recording.write(f"{directory}/{name}")


if __name__ == "__main__":
    main()
