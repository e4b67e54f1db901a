"""Splices the plugin's trace into the file that perf wrote."""
import collections
import os
import shutil
import struct

PMU_TYPE, SYNC_SIZE, AUXTRACE_FEATURE = 11, 15, 18
AUX, ITRACE_START, FINISHED_ROUND, AUXTRACE_INFO, AUXTRACE, TIME_CONV = 11, 12, 68, 70, 71, 79
EXCLUDE_USER, EXCLUDE_KERNEL = 1 << 4, 1 << 5  # of perf_event_attr
View = collections.namedtuple("View", "ete exclude return_stack", defaults=(0, False))
VIEWS = {"trbe": View(True), "trbe-k": View(True, EXCLUDE_USER),
         "trbe-u": View(True, EXCLUDE_KERNEL), "trbe-rs": View(True, return_stack=True),
         "etr": View(False)}

# The magic number, and the registers that follow TRCTRACEIDR.
ETE = 0x5050505050505050, [0x28800ea1, 0x4100fff0, 0x40001088, 0, 0xcc, 0x47705a13, 1]
ETMV4 = 0x4040404040404040, [0x28000ea1, 0x4100f422, 0x20001088, 0, 0x8c]


def slices(path):
    with open(path, "rb") as f:
        for head in iter(lambda: f.read(16), b""):
            cpu, length, ticks = struct.unpack("<IIQ", head)
            yield cpu, ticks, f.read(length)


def trbe_chunks(path, limit):
    """A buffer for each CPU. Its unit stops when that is full, and starts again without loss."""
    buffers, last = collections.defaultdict(bytearray), {}
    for cpu, last[cpu], data in slices(path):
        if not buffers[cpu] and data[SYNC_SIZE] != 4:
            data = data[:SYNC_SIZE] + b"\4" + data[SYNC_SIZE:]  # Trace On
        buffers[cpu] += data
        if len(buffers[cpu]) >= limit:
            yield cpu, last[cpu], buffers.pop(cpu)
    yield from ((cpu, last[cpu], data) for cpu, data in buffers.items())


def etr_chunks(path):
    """One buffer of frames, which the last CPU to stop collects."""
    out, waiting, ticks = bytearray(), collections.defaultdict(bytes), 0

    def frame(cpu, data):
        cells = bytearray([(0x10 + 2 * cpu) << 1 | 1]) + data.ljust(14, b"\0") + b"\0"
        for i in range(2, 15, 2):
            cells[15] |= (cells[i] & 1) << i // 2
            cells[i] &= 0xfe
        out.extend(cells)

    for cpu, ticks, data in slices(path):
        data = waiting[cpu] + data
        whole = len(data) - len(data) % 14
        for at in range(0, whole, 14):
            frame(cpu, data[at:at + 14])
        waiting[cpu] = data[whole:]
    for cpu, data in waiting.items():
        frame(cpu, data + (b"\0" * 11 + b"\x80")[:14 - len(data)])
    yield max(waiting), ticks, out


def record(kind, body):
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def describe_units(args, view):
    """With ETE, the timestamps are said to count the virtual counter, as perf 6.3 can say."""
    configr = 1 << 11 | view.return_stack << 12 | (1 << 7 | 1 << 15 if args.el2 else 1 << 6)
    words = [1, PMU_TYPE << 32 | args.cpus, 0]
    for cpu in range(args.cpus):
        magic, rest = ETE if view.ete else ETMV4
        words += [magic, cpu, 2 + len(rest), configr, 0x10 + 2 * cpu, *rest]
    return record(AUXTRACE_INFO, struct.pack(f"<II{len(words)}Q", 3, 0, *words))


class PerfData:
    def __init__(self, path):
        self.bytes = data = path.read_bytes()
        self.attr_size, self.attr, _, self.start, size = struct.unpack_from("<5Q", data, 16)
        self.records, at = [], self.start
        while at < self.start + size:
            kind, _, length = struct.unpack_from("<IHH", data, at)
            self.records.append((kind, data[at:at + length]))
            at += length
        bits = [b for b in range(256) if int.from_bytes(data[72:104], "little") >> b & 1]
        places = struct.iter_unpack("<QQ", data[at:at + 16 * len(bits)])
        self.features = {bit: data[start:start + n] for bit, (start, n) in zip(bits, places)}
        ids_at, ids_size = struct.unpack_from("<QQ", data, self.attr + self.attr_size - 16)
        self.ids = struct.unpack_from(f"<{ids_size // 8}Q", data, ids_at)
        conversion = next(body for kind, body in self.records if kind == TIME_CONV)
        self.clock = struct.unpack_from("<5QBB", conversion, 8)

    def time(self, ticks):
        shift, mult, zero, cycles, mask, _, short = self.clock
        ticks = cycles + (ticks - cycles & mask) if short else ticks
        return zero + (ticks * mult >> shift) & 2**64 - 1

    def event(self, kind, body, cpu, time):
        return record(kind, body + struct.pack("<IIQIIQ", 0, 0, time, cpu, 0, self.ids[cpu]))


def splice(args, perf, view, chunks, path):
    out, index, offsets = bytearray(perf.bytes[:perf.start]), [], collections.Counter()
    struct.pack_into("<I", out, perf.attr, PMU_TYPE)
    struct.pack_into("<Q", out, perf.attr + 8,
                     1 << 28 | view.return_stack << 29 | 1 << (15 if args.el2 else 14))
    out[perf.attr + 40] |= view.exclude
    pending = collections.deque(sorted((perf.time(ticks), cpu, data)
                                       for cpu, ticks, data in chunks))

    def add_trace(until):
        while pending and pending[0][0] <= until:
            time, cpu, data = pending.popleft()
            announced = struct.pack("<3Q", offsets[cpu], len(data), 0x100 * view.ete)
            out.extend(perf.event(AUX, announced, cpu, time))
            data += bytes(-len(data) % 8)
            index.append(len(out))
            header = struct.pack("<3QIiII", len(data), offsets[cpu], time, cpu, -1, cpu, 0)
            out.extend(record(AUXTRACE, header) + data)
            offsets[cpu] += len(data)

    latest = 0
    for kind, body in perf.records:
        time = struct.unpack_from("<Q", body, len(body) - 24)[0] if kind < 64 else 0
        for cpu in range(args.cpus if time and not latest else 0):
            out += perf.event(ITRACE_START, bytes(8), cpu, time)
        latest = max(latest, time)
        if kind == FINISHED_ROUND:
            add_trace(latest)
        out += body + (describe_units(args, view) if kind == TIME_CONV else b"")
    add_trace(2**64)
    struct.pack_into("<Q", out, 48, len(out) - perf.start)
    listing = struct.pack("<Q", len(index)) + b"".join(struct.pack("<QQ", at, 48) for at in index)
    features = sorted({**perf.features, AUXTRACE_FEATURE: listing}.items())
    out[72:104] = sum(1 << bit for bit, _ in features).to_bytes(32, "little")
    at = len(out) + 16 * len(features)
    for _, body in features:
        out += struct.pack("<QQ", at, len(body))
        at += len(body)
    path.write_bytes(out + b"".join(body for _, body in features))


def write_recordings(args, raw):
    perf = PerfData(raw / "perf.data/data")
    for name, view in VIEWS.items():
        to, source = args.out / f"{name}.data", raw / f"{name}.slices"
        shutil.rmtree(to, ignore_errors=True)
        shutil.copytree(raw / "perf.data/kcore_dir", to / "kcore_dir", copy_function=os.link)
        chunks = trbe_chunks(source, args.chunk) if view.ete else etr_chunks(source)
        splice(args, perf, view, chunks, to / "data")
