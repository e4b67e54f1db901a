"""Schedules the logs of executions on CPUs, and packs them as Linux perf would."""
import dataclasses
import itertools
import os
import random
import re
import subprocess

import perfdata
from execution import EXEC, EXIT, FORK, MAP, SLICE, inside

BLANK_TIMESTAMP = bytes.fromhex("80" * 8 + "00")  # the payload that opens each slice
HIGH_TICKS_MARKER = bytes.fromhex("8f8f8f8f8f7f")  # the same for the top of a dense timestamp
RELATIVE_TIMESTAMP = re.compile(rb"[\x80-\xff]{4}\x8e{4}\x7e")  # 28 bits, from the slice's start
SLICE_TICKS = 1 << 21  # that the dense timestamps of a slice may span
SLICE_NANOSECONDS = 10**5
CYCLE_COUNTS = 1 << 4  # in TRCCONFIGR
TICK_NANOSECONDS, TIME_SHIFT, TIME_ZERO = 40, 10, 10**8  # a 25 MHz counter


@dataclasses.dataclass
class Turn:
    """A slice of one thread's trace, and the entries that come before it."""
    tid: int
    data: bytes
    sideband: list
    replaces_code: bool


def read_map(entry):
    *numbers, path = entry.payload.decode().split(" ", 3)
    return *(int(number, 16) for number in numbers), path


def split_turns(log, leftovers):
    """Entries after the last slice go to `leftovers`."""
    sideband, replaces_code, spans = [], False, []
    for index, entry in enumerate(log):
        if entry.kind == SLICE:
            yield Turn(entry.tid, entry.payload, sideband, replaces_code)
            sideband, replaces_code = [], False
            continue
        sideband.append(entry)
        replaces_code |= entry.kind == EXEC and index > 0
        if entry.kind == MAP:
            start, end, *_ = read_map(entry)
            replaces_code |= any(start < high and low < end for low, high in spans)
            spans.append((start, end))
    leftovers += sideband


def round_robin(iterables):
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*iterables)))


def frames(trace_id, data):
    """CoreSight frames for one source, in runs of 16 that each open with its id."""
    run = 15 * 16 - 1
    data += bytes(-len(data) % run)  # the padding reads as the start of an A-sync
    marked = b"".join(b"\0" + data[i:i + run] for i in range(0, len(data), run))
    count = len(marked) // 15
    out, low_bits = bytearray(16 * count), 0
    for column in range(15):
        cells = marked[column::15]
        if column % 2 == 0:
            bit = bytes((v & 1) << column // 2 for v in range(256))
            low_bits |= int.from_bytes(cells.translate(bit), "little")
            cells = cells.translate(bytes(v & 0xfe for v in range(256)))
        out[column::16] = cells
    out[15::16] = low_bits.to_bytes(count, "little")
    out[0::256] = bytes([trace_id << 1 | 1]) * (count // 16)
    return [bytes(out[i:i + 256]) for i in range(0, len(out), 256)]


def timestamp_payload(ticks):
    return bytes(0x80 | ticks >> 7 * i & 0x7f for i in range(8)) + b"\0"


def build_id(path):
    notes = subprocess.run(["readelf", "-n", path], capture_output=True, text=True).stdout
    return bytes.fromhex(notes.partition("Build ID: ")[2].partition("\n")[0])


def attributes(args):
    """cs_etm with context ids and timestamps; a dummy event for maps, names and tasks."""
    flags = perfdata.EXCLUDE_KERNEL | 1 << 6 | perfdata.SAMPLE_ID_ALL
    config = bool(args.cycles) << 12 | 1 << 14 | 1 << 28 | args.return_stack << 29
    tracking = 1 << 8 | 1 << 9 | 1 << 13 | 1 << 23 | 1 << 24
    return [perfdata.Attr(perfdata.PMU_TYPE, config, flags=flags, ids=(101,), read_format=4),
            perfdata.Attr(1, 9, flags=flags | tracking, ids=(102,), read_format=4)]


class Packer:
    def __init__(self, args):
        self.args, self.recording = args, perfdata.Recording(attributes(args))
        self.pids, self.paths = {}, set()
        self.time_zero, self.tick = (TIME_ZERO, TICK_NANOSECONDS) if args.perf_time else (0, 1)
        self.describe_trace_units()

    def trace_id(self, cpu):
        return 0x31 + 3 * (self.args.cpus - cpu) if self.args.hw_id else 0x10 + 2 * cpu

    def describe_trace_units(self):
        args = self.args
        configr = perfdata.CONTEXT_IDS | perfdata.TIMESTAMPS
        configr |= perfdata.RETURN_STACK * args.return_stack | CYCLE_COUNTS * bool(args.cycles)
        time_source = [int(args.perf_time)] * (args.hw_id or args.perf_time)
        unit = perfdata.ete if args.ete else perfdata.etm4
        if args.perf_time:
            self.recording.time_conv(TIME_SHIFT, TICK_NANOSECONDS << TIME_SHIFT, TIME_ZERO)
        units = [unit(cpu, configr, 0x10 + 2 * cpu | args.hw_id << 31, time_source)
                 for cpu in range(args.cpus)]
        self.recording.trace_units(units, version=1 + args.hw_id)
        for cpu in range(args.cpus * args.hw_id):
            self.recording.hw_id(cpu, self.trace_id(cpu))

    def announce(self, entry, cpu):
        recording, tid = self.recording, entry.tid
        if entry.kind == EXEC:
            is_new, self.pids[tid] = tid not in self.pids, tid
            recording.comm(tid, os.path.basename(entry.payload)[:15], exec=True, cpu=cpu)
            if is_new and not self.args.sessions:
                recording.itrace_start(tid, cpu=cpu)
        elif entry.kind == MAP:
            start, end, offset, host_path = read_map(entry)
            path = inside(self.args.root, host_path)
            self.paths.add(path)
            recording.mmap(tid, start, end - start, offset, path, cpu=cpu)
        elif entry.kind == FORK:
            self.pids[tid], parent = map(int, entry.payload.split())
            recording.fork(self.pids[tid], self.pids.get(parent, parent), parent, tid=tid, cpu=cpu)
        elif entry.kind == EXIT:
            recording.exit(self.pids[tid], tid=tid, cpu=cpu)

    def advance_time(self, pause, span=1):
        """Time moves on to a multiple of `span` ticks, which is returned, and then to its end."""
        self.recording.time += pause
        now = (self.recording.time - self.time_zero) // self.tick
        ticks = now + -now % span
        self.recording.time += (ticks + span - 1 - now) * self.tick
        return ticks

    def date_by_cycles(self, data):
        """The slice lasts as long as its own timestamps say."""
        start = end = self.advance_time(self.tick)

        def whole(match):
            nonlocal end
            end = start + sum((byte & 0x7f) << 7 * i for i, byte in enumerate(match[0][:4]))
            return timestamp_payload(end)

        data = RELATIVE_TIMESTAMP.sub(whole, data)
        self.recording.time += (end - start) * self.tick
        return data.replace(BLANK_TIMESTAMP, timestamp_payload(start), 1)

    def date(self, data):
        """A timestamp dates what came before it, so on perf's clock one also ends the slice."""
        span = SLICE_TICKS if self.args.dense_timestamps else 1
        stamp = timestamp_payload(self.advance_time(SLICE_NANOSECONDS, span))
        data = data.replace(BLANK_TIMESTAMP, stamp, 1)
        if self.args.dense_timestamps:
            data = data.replace(HIGH_TICKS_MARKER, stamp[-len(HIGH_TICKS_MARKER):])
        if self.args.perf_time:
            data += b"\2" + timestamp_payload(self.advance_time(SLICE_NANOSECONDS))
        return data

    def run_turn(self, turn, cpu, opens_session_on):
        for entry in turn.sideband:
            self.announce(entry, cpu)
        if opens_session_on is not None:
            self.recording.itrace_start(self.pids[turn.tid], tid=turn.tid, cpu=opens_session_on)
        if self.args.cycles and not self.args.dense_timestamps:
            return self.date_by_cycles(turn.data)
        return self.date(turn.data)

    def add_chunk(self, turns, cpus):
        """With a shared sink the chunk spans CPUs, and lies in the buffer of the last."""
        per_cpu, streams = self.args.slices_per_aux, {}
        schedule = [cpu for _, cpu in zip(range(0, len(turns), per_cpu), cpus)]
        for index, turn in enumerate(turns):
            cpu, opens_session = schedule[index // per_cpu], self.args.sessions and index == 0
            data = self.run_turn(turn, cpu, schedule[-1] if opens_session else None)
            streams.setdefault(cpu, []).append(data)
        if self.args.ete:
            parts = streams[cpu]
        else:
            parts = round_robin(frames(self.trace_id(c), b"".join(s)) for c, s in streams.items())
        flags = perfdata.UNFRAMED * self.args.ete
        self.recording.trace(self.pids[turn.tid], b"".join(parts), flags, cpu, tid=turn.tid)

    def add_chunks_in_turn(self, turns):
        args, chunk = self.args, []
        cpus = itertools.cycle(range(args.cpus))
        capacity = args.slices_per_aux * (args.cpus if args.shared_sink else 1)
        for turn in turns:
            if len(chunk) == capacity or chunk and args.sessions and turn.replaces_code:
                self.add_chunk(chunk, cpus)
                chunk = []
            chunk.append(turn)
        self.add_chunk(chunk, cpus)

    def add_chunk_per_cpu(self, turns):
        """As when a wide machine's buffers are drained only at the end."""
        streams, draw = {}, random.Random(1)
        for turn in turns:
            cpu = draw.randrange(self.args.cpus)
            streams.setdefault(cpu, bytearray()).extend(self.run_turn(turn, cpu, None))
        for cpu in sorted(streams):
            data = bytes(streams.pop(cpu))
            data = data if self.args.ete else b"".join(frames(self.trace_id(cpu), data))
            self.recording.trace(self.pids[turn.tid], data, perfdata.UNFRAMED * self.args.ete, cpu,
                                 tid=turn.tid)

    def add_logs(self, logs):
        leftovers = [[] for _ in logs]
        turns = list(round_robin(map(split_turns, logs, leftovers)))
        turns += [Turn(turn.tid, turn.data, [], False) for turn in turns] * (self.args.repeat - 1)
        (self.add_chunk_per_cpu if self.args.chunk_per_cpu else self.add_chunks_in_turn)(turns)
        for entry in itertools.chain(*leftovers):
            self.announce(entry, 0)

    def write(self, path):
        for binary in sorted(self.paths):
            if raw := build_id(f"{self.args.root}{binary}"):
                self.recording.build_id(binary, raw)
        self.recording.write(path)
