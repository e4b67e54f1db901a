#!/usr/bin/env python3
"""Rewrites a recording into other forms that hold the same trace.

usage: perfforms.py IN DIRECTORY [FORM...]

Writes DIRECTORY/FORM for each form, by default all. Forms combine, as in snapshot+timeless+pipe.
The zstd forms need the zstd command. per-thread suits a recording of one thread, and raw one
without a shared sink.
"""
import collections
import copy
import dataclasses
import gzip
import itertools
import os
import pathlib
import struct
import subprocess
import sys

import perfdata as pd

Buffer = collections.namedtuple("Buffer", "size offset reference idx tid cpu")


def of_kind(recording, *kinds):
    return [record for record in recording.records if record.kind in kinds]


def buffer_of(record):
    return Buffer(*struct.unpack_from("<QQQiii", record.body))


def change_buffer(record, **fields):
    record.body = struct.pack("<QQQiii4x", *buffer_of(record)._replace(**fields))


def units_of(recording):
    body = of_kind(recording, pd.AUXTRACE_INFO)[0].body
    words = iter(struct.unpack_from(f"<{len(body) // 8 - 1}Q", body, 8))
    version, count, _ = itertools.islice(words, 3)
    return [pd.Unit(next(words), next(words),
                    list(itertools.islice(words, next(words) if version else 7)))
            for _ in range(count % 2**32)]


def replace_units(recording, units, **settings):
    at = recording.records.index(of_kind(recording, pd.AUXTRACE_INFO)[0])
    recording.trace_units(units, **settings)
    recording.records[at] = recording.records.pop()


def take_chunks(recording):
    """Removes the buffers, and returns each AUX record with its bytes."""
    buffers = [(buffer_of(record), record.payload) for record in of_kind(recording, pd.AUXTRACE)]
    chunks = []
    for record in of_kind(recording, pd.AUX):
        offset, size, _ = struct.unpack("<QQQ", record.body)
        start, payload = max(((buffer.offset, payload) for buffer, payload in buffers
                              if buffer.cpu == record.cpu and buffer.offset <= offset),
                             default=(0, b""))
        chunks.append((record, payload[offset - start:offset - start + size]))
    recording.records = [record for record in recording.records if record.kind != pd.AUXTRACE]
    return chunks


def place_chunk(record, offset, size, flags=0):
    record.body = struct.pack("<QQQ", offset, size, flags | struct.unpack("<16xQ", record.body)[0])


def zstd(data):
    return subprocess.run(["zstd", "-q", "--no-check"], input=data, stdout=subprocess.PIPE,
                          check=True).stdout


def compress_records(recording, wrap):
    """Moves the kernel's records to the end, into one stream cut without regard to them."""
    inner = b"".join(r.pack(recording.attrs) for r in recording.records if r.kind < 64)
    stream = zstd(inner)
    recording.records = [record for record in recording.records if record.kind >= 64]
    recording.records += [wrap(stream[at:at + 101]) for at in range(0, len(stream), 101)]


def compressed(recording):
    compress_records(recording, lambda piece: pd.Record(pd.COMPRESSED, piece))
    recording.features[pd.COMPRESSION] = struct.pack("<5I", 0, 1, 1, 2, 528384)


def compressed2(recording):
    compress_records(recording, lambda piece: pd.Record(
        pd.COMPRESSED2, struct.pack("<Q", len(piece)) + piece + bytes(-len(piece) % 8)))
    recording.features[pd.COMPRESSION] = struct.pack("<5I", 0, 1, 1, 2, 528384)


def simpleperf_compressed(recording, alignment=1):
    recording.simpleperf()
    compress_records(recording, lambda piece: pd.Record(pd.COMPRESSED, piece))
    for record in of_kind(recording, pd.AUXTRACE):
        record.payload = zstd(record.payload)
        record.payload += bytes(-len(record.payload) % alignment)
        change_buffer(record, size=len(record.payload))


def padded_zstd(recording):
    simpleperf_compressed(recording, alignment=8)


def init_map(recording, encode=lambda records: records):
    recording.simpleperf()
    kinds = (pd.MMAP, pd.MMAP2, pd.COMM)
    recording.features[pd.INIT_MAP] = encode(b"".join(
        record.pack(recording.attrs) for record in of_kind(recording, *kinds)))
    recording.records = [record for record in recording.records if record.kind not in kinds]


def init_map_compressed(recording):
    init_map(recording, lambda records: pd.Record(pd.COMPRESSED, zstd(records)).pack([]))


def split_records(recording):
    def pieces(record):
        if record.kind != pd.MMAP2:
            return [record]
        whole = record.pack(recording.attrs)
        return [*(pd.Record(pd.SPLIT, whole[at:at + 50]) for at in range(0, len(whole), 50)),
                pd.Record(pd.SPLIT_END, b"")]
    recording.records = [piece for record in recording.records for piece in pieces(record)]


def drop_field(recording, field):
    for attr in recording.attrs:
        attr.sample_type &= ~field


def timeless(recording):
    drop_field(recording, pd.TIME)


def late_maps(recording):
    recording.records.sort(key=lambda record: record.kind in (pd.MMAP, pd.MMAP2))


def tail_synthesize(recording):
    """The maps are read from /proc at the end, and have no time."""
    late_maps(recording)
    for record in of_kind(recording, pd.MMAP, pd.MMAP2):
        record.time = 0


def buffers_first(recording):
    recording.records.sort(key=lambda record: record.kind not in (pd.AUXTRACE_INFO, pd.AUXTRACE))


def odd_index(recording):
    for record in of_kind(recording, pd.AUXTRACE):
        change_buffer(record, idx=buffer_of(record).cpu ^ 1)


def extra_registers(recording):
    units = [unit._replace(parameters=unit.parameters + [0, 0xdead, 0xbeef])
             for unit in units_of(recording)]
    replace_units(recording, units, version=2)


def many_cpus(recording):
    """Moves the trace to CPUs 128 and up; other sinks use the same trace ids."""
    units = units_of(recording)
    ids = {unit.cpu: unit.parameters[1] & 0x7f for unit in units}
    ids.update((record.cpu, record.body[0]) for record in of_kind(recording, pd.HW_ID))
    recording.records = [record for record in recording.records if record.kind != pd.HW_ID]
    for record in recording.records:
        record.cpu += 128
        if record.kind == pd.AUXTRACE:
            change_buffer(record, cpu=buffer_of(record).cpu + 128)
    # The idle units read context ids of another size, so a mix-up cannot go unseen.
    idle = [pd.Unit(pd.ETM4_MAGIC, cpu, [0, 0x10, 0, 0x4100f422, 0, 0, 0, 0])
            for cpu in (*range(128), *range(129 + max(ids), 192))]
    replace_units(recording, idle + [unit._replace(cpu=unit.cpu + 128) for unit in units],
                  version=2)
    for cpu, trace_id in ids.items():
        recording.hw_id(cpu + 128, trace_id, sink=0xc0ffee00, time=1)
    for unit, trace_id in zip(idle, itertools.cycle(ids.values())):
        recording.hw_id(unit.cpu, trace_id, sink=unit.cpu, time=2)


def gather(recording, ring_of, overwrite=False):
    """Lays the chunks end to end in the rings that `ring_of` names, and returns those."""
    rings = collections.defaultdict(bytes)
    for record, data in take_chunks(recording):
        ring = ring_of(record)
        place_chunk(record, len(rings[ring]) + overwrite * len(data), len(data),
                    overwrite * pd.OVERWRITE)
        rings[ring] += data
    return rings.items()


def per_thread(recording):
    for tid, data in gather(recording, lambda record: record.tid):
        recording.auxtrace(data, 0, cpu=-1, tid=tid)
    if not of_kind(recording, pd.HW_ID):
        drop_field(recording, pd.CPU)


def ids_without_cpus(recording):
    """Only the kernel knows the trace ids, and no record names a CPU."""
    units = units_of(recording)
    for unit in units:
        recording.hw_id(unit.cpu, unit.parameters[1])
        unit.parameters[1] = 1
    replace_units(recording, units, version=2)
    drop_field(recording, pd.CPU)


def snapshot(recording):
    """Two snapshots of each ring, which overlap."""
    replace_units(recording, units_of(recording), snapshot=True)
    for cpu, data in gather(recording, lambda record: record.cpu, overwrite=True):
        third = len(data) // 48 * 16
        recording.auxtrace(data[:2 * third], 0, cpu)
        recording.auxtrace(data[third:], third, cpu)


def small_buffers(recording):
    """Chunks straddle buffers, whose padding overlaps the next."""
    for cpu, data in gather(recording, lambda record: record.cpu):
        for at in range(0, len(data), 1001):
            recording.auxtrace(data[at:at + 1001], at, cpu)


def without_frames(data):
    """The bytes of frames that hold one source and no padding."""
    out = bytearray()
    for frame in (data[at:at + 16] for at in range(0, len(data), 16)):
        for i, byte in enumerate(frame[:15]):
            if i % 2:
                out.append(byte)
            elif not byte & 1:
                out.append(byte | frame[15] >> i // 2 & 1)
    return bytes(out)


def raw(recording, every=1, alignment=1):
    heads = collections.Counter()
    for number, (record, data) in enumerate(take_chunks(recording)):
        flags, = struct.unpack("<16xQ", record.body)
        if not flags & pd.UNFRAMED and number % every == 0:
            data, flags = without_frames(data), flags | pd.UNFRAMED
        record.body = struct.pack("<QQQ", heads[record.cpu], len(data), flags)
        data += b"\x70" * (-len(data) % alignment)
        recording.auxtrace(data, heads[record.cpu], record.cpu)
        heads[record.cpu] += len(data)


def mixed_framing(recording):
    raw(recording, every=3)


def trbe(recording):
    """Its driver aligns each chunk with Ignore packets, which no AUX record covers."""
    raw(recording, alignment=8192)


def version_0(recording):
    replace_units(recording, units_of(recording), version=0)


def unannounced(recording):
    recording.records = [record for record in recording.records if record.kind != pd.AUX]


def empty_chunks(recording):
    for record in of_kind(recording, pd.AUX):
        offset, _, flags = struct.unpack("<QQQ", record.body)
        empty = dataclasses.replace(record, body=struct.pack("<QQQ", offset, 0, flags))
        recording.records.insert(recording.records.index(record), empty)


def start_before_exec(recording):
    """As the kernel has it for a command that perf starts."""
    start, name = of_kind(recording, pd.ITRACE_START)[0], of_kind(recording, pd.COMM)[0]
    recording.records.remove(start)
    start.time = name.time - 1
    recording.comm(name.pid, "perf-exec", time=0)
    at = recording.records.index(name)
    recording.records[at:at] = [recording.records.pop(), start]


def write_directory(recording, path):
    os.makedirs(path, exist_ok=True)
    recording.write(f"{path}/data")


def write_threads_directory(recording, path):
    maps = of_kind(recording, pd.MMAP, pd.MMAP2)
    recording.records = [r for r in recording.records if r.kind not in (pd.MMAP, pd.MMAP2)]
    recording.features[pd.DIR_FORMAT] = struct.pack("<Q", 1)
    write_directory(recording, path)
    for number, part in enumerate((maps[:len(maps) // 2], maps[len(maps) // 2:])):
        with open(f"{path}/data.{number}", "wb") as file:
            recording.write_records(file, part)


def write_kcore_directory(recording, path):
    write_directory(recording, path)
    os.makedirs(f"{path}/kcore_dir", exist_ok=True)
    for name in "kcore", "kallsyms", "modules":
        pathlib.Path(path, "kcore_dir", name).touch()


def packed_with(compress):
    def write(recording, path):
        recording.write(path)
        file = pathlib.Path(path)
        file.write_bytes(compress(file.read_bytes()))
    return write


def write_killed(recording, path):
    """The recorder died in the middle of a last record."""
    recording.write(path, finished=False)
    with open(path, "ab") as file:
        file.write(struct.pack("<IHH", pd.COMM, 0, 64))


def write_killed_late(recording, path):
    """The recorder wrote the features, but not yet the size of the records."""
    recording.write(path)
    with open(path, "r+b") as file:
        file.seek(48)
        file.write(bytes(8))


def write_killed_simpleperf(recording, path):
    """simpleperf writes its header last."""
    write_killed(recording, path)
    with open(path, "r+b") as file:
        file.write(bytes(104))


CHANGES = {change.__name__.replace("_", "-"): change for change in (
    compressed, compressed2, simpleperf_compressed, init_map, init_map_compressed, split_records,
    timeless, late_maps, buffers_first, odd_index, extra_registers, many_cpus, per_thread, snapshot,
    small_buffers, raw, mixed_framing, version_0, unannounced, empty_chunks, start_before_exec,
    padded_zstd, tail_synthesize, ids_without_cpus, trbe)}
WRITERS = {"file": pd.Recording.write, "pipe": pd.Recording.write_pipe,
           "kcore-directory": write_kcore_directory, "threads-directory": write_threads_directory,
           "gzip": packed_with(gzip.compress), "zstd": packed_with(zstd),
           "killed": write_killed, "killed-late": write_killed_late,
           "killed-simpleperf": write_killed_simpleperf}


def write_form(recording, form, path):
    recording, steps = copy.deepcopy(recording), form.split("+")
    writer = WRITERS[steps.pop() if steps[-1] in WRITERS else "file"]
    for step in steps:
        CHANGES[step](recording)
    writer(recording, path)


def main():
    if len(sys.argv) < 3:
        raise SystemExit(f"{__doc__}\nForms: {' '.join([*CHANGES, *WRITERS])}")
    source, directory, *forms = sys.argv[1:]
    recording = pd.read(source)
    os.makedirs(directory, exist_ok=True)
    for form in forms or [*CHANGES, *WRITERS]:
        write_form(recording, form, f"{directory}/{form}")


if __name__ == "__main__":
    main()
