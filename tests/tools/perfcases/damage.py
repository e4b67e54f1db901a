"""Recordings that are damaged, too new or too large."""
import os
import struct

import perfdata as pd
import perfforms

from .common import CASES, case, sized, traced
from .sideband import plain


def patch(path, at, data):
    with open(path, "r+b") as file:
        file.seek(at)
        file.write(data)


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
def bad_branch_list(path):
    r = pd.Recording()
    r.features[pd.ETM_BRANCH_LIST] = b"simpleperf:EtmBranchList" + struct.pack("<IB", 9, 0)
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


@case
def vast_record(path):
    plain(path).write(path)
    patch(path, 408, struct.pack("<IHH", pd.KERNEL_SYMBOL, 0xffff, 0))


def with_hole(path, size_at):
    """A section of 2 GiB, which the file is long enough to hold."""
    pd.Recording().write(path)
    patch(path, size_at, struct.pack("<Q", 2**31))
    os.truncate(path, 2**32)


@case
def vast_feature(path):
    with_hole(path, 408 + 8)


@case
def many_ids(path):
    with_hole(path, 120 + 128 + 8)


@case
def many_events(path):
    attr = pd.Record(pd.ATTR, struct.pack("<II56x", 0, 64)).pack([])
    return broken(pd.COMPRESSED, perfforms.zstd(attr * 65536))


@case
def later_directory(path):
    r = pd.Recording()
    r.features[pd.DIR_FORMAT] = struct.pack("<Q", 2)
    perfforms.write_directory(r, path)


@case
def threads_directory(path):
    perfforms.write_threads_directory(plain(path), path)
