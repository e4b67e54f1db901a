"""Tasks, maps, build ids and symbols."""
import struct

import perfdata as pd
import perfforms

from .common import KERNEL, MODULE, case, message, raw, sampled, sized, traced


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


def timeless_exec(forked):
    """The kernel starts the tracer, and then reports the exec."""
    r = traced()
    if forked:
        r.fork(7, 1)
    r.comm(7, "perf-exec")
    r.itrace_start(7)
    r.comm(7, "app", exec=True)
    r.mmap(7, 0x1000, 0x2000, 0, "/bin/app")
    raw(r, "app")
    perfforms.timeless(r)
    return r


@case
def first_exec(path):
    return timeless_exec(forked=False)


@case
def later_exec(path):
    return timeless_exec(forked=True)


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
    perfforms.write_kcore_directory(kernel(path), path)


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
