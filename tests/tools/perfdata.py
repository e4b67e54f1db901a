"""Builds, reads and writes perf.data files. perfforms.py rewrites them into other forms.

    r = Recording()
    r.trace_units([etm4(0), etm4(1)])
    r.comm(7, "app", exec=True)
    r.mmap(7, 0x400000, 0x1000, 0, "/bin/app")
    r.itrace_start(7)
    r.trace(7, frames(0x10, packets))
    r.write("perf.data")

Each record takes tid= (default: the pid), cpu= (default 0) and time= (default: 1000 ns after
r.time, which it then advances).
"""
import collections
import dataclasses
import struct

MMAP, LOST, COMM, EXIT, FORK, SAMPLE, MMAP2, AUX, ITRACE_START = 1, 2, 3, 4, 7, 9, 10, 11, 12
LOST_SAMPLES, SWITCH, SWITCH_CPU_WIDE, KSYMBOL, TEXT_POKE, HW_ID = 13, 14, 15, 17, 20, 21
ATTR, TRACING_DATA, BUILD_ID, FINISHED_ROUND, ID_INDEX, AUXTRACE_INFO = 64, 66, 67, 68, 69, 70
AUXTRACE, TIME_CONV, FEATURE, COMPRESSED, COMPRESSED2 = 71, 79, 80, 81, 83
THREAD_MAP, FINISHED_INIT = 73, 82
KERNEL_SYMBOL, SPLIT, SPLIT_END = 32769, 32772, 32773

# sample_type
IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK = (
    1 << bit for bit in range(12))
REGS_USER, STACK_USER, IDENTIFIER = 1 << 12, 1 << 13, 1 << 16
# Attribute flags
EXCLUDE_KERNEL, SAMPLE_ID_ALL, USE_CLOCKID = 1 << 5, 1 << 18, 1 << 25
# AUX flags
TRUNCATED, OVERWRITE, PARTIAL, COLLISION, UNFRAMED = 1, 2, 4, 8, 0x100
# Markers in call chains
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
# Features
BUILD_IDS, ARCH, NRCPUS, AUXTRACE_INDEX, DIR_FORMAT, COMPRESSION = 2, 6, 7, 18, 24, 27
RELEASE = 4
FILE, META_INFO, FILE2, ETM_BRANCH_LIST, INIT_MAP = 128, 129, 132, 133, 134

ETM3_MAGIC, ETM4_MAGIC, ETE_MAGIC = (0x1010101010101010 * n for n in (3, 4, 5))
PMU_TYPE = 8
CONTEXT_IDS, TIMESTAMPS, RETURN_STACK = 1 << 6, 1 << 11, 1 << 12

Unit = collections.namedtuple("Unit", "magic cpu parameters")


def etm4(cpu, configr=CONTEXT_IDS, trace_id=None, extra=()):
    """`extra` parameters follow the registers; the first is the timestamp source."""
    trace_id = 0x10 + 2 * (cpu % 48) if trace_id is None else trace_id
    return Unit(ETM4_MAGIC, cpu,
                [configr, trace_id, 0x28000ea1, 0x4100f422, 0x20001088, 0, 0x8c, *extra])


def ete(cpu, configr=CONTEXT_IDS, trace_id=None, extra=()):
    trace_id = 0x10 + 2 * (cpu % 48) if trace_id is None else trace_id
    return Unit(ETE_MAGIC, cpu, [configr, trace_id, 0x28800ea1, 0x4100fff0, 0x40001088, 0, 0xcc,
                                 0x47705a13, *extra])


def padded(text, size=8):
    raw = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return raw + bytes(size - len(raw) % size)


def frames(trace_id, data):
    """One source's bytes in CoreSight frames, each of which opens with the id."""
    out = bytearray()
    for at in range(0, len(data), 14):
        cells = data[at:at + 14]
        frame = bytearray([trace_id << 1 | 1, *cells]).ljust(16, b"\0")
        for i in range(2, 15, 2):
            frame[15] |= (frame[i] & 1) << i // 2
            frame[i] &= 0xfe
        end = 1 + len(cells)
        if end < 15 and end % 2:
            frame[end - 1], frame[end] = 1, cells[-1]  # the null id, delayed by one byte
            frame[15] |= 1 << end // 2
        elif end < 15:
            frame[end] = 1
        out += frame
    return bytes(out)


@dataclasses.dataclass
class Repeat:
    """A payload too big for memory. Zeros become a hole in the file."""
    data: bytes
    times: int

    def __len__(self):
        return len(self.data) * self.times


@dataclasses.dataclass
class Attr:
    kind: int = 1
    config: int = 0
    sample_type: int = IP | TID | TIME | CPU | IDENTIFIER
    flags: int = EXCLUDE_KERNEL | SAMPLE_ID_ALL
    ids: tuple = ()
    period: int = 1
    read_format: int = 0
    branch_sample_type: int = 0
    user_regs: int = 0
    config1: int = 0
    config2: int = 0

    def pack(self):
        return struct.pack("<IIQQQQQ8xQQQQ40x", self.kind, 128, self.config, self.period,
                           self.sample_type, self.read_format, self.flags, self.config1,
                           self.config2, self.branch_sample_type, self.user_regs)

    def pack_ids(self):
        return struct.pack(f"<{len(self.ids)}Q", *self.ids)

    def trailer_fields(self):
        order = (TID, TIME, ID, STREAM_ID, CPU, IDENTIFIER) if self.flags & SAMPLE_ID_ALL else ()
        return [field for field in order if self.sample_type & field]


@dataclasses.dataclass
class Record:
    """`body` lacks the header and the trailer, which is made from the fields after it."""
    kind: int
    body: bytes
    misc: int = 0
    pid: int = 0
    tid: int = 0
    time: int = 0
    cpu: int = 0
    event: int = 0
    payload: bytes = b""

    def has_trailer(self):
        return self.kind < 64 and self.kind != SAMPLE

    def pack(self, attrs):
        body, misc = self.body, self.misc
        if self.has_trailer():
            attr = attrs[self.event]
            known = {TID: self.pid % 2**32 | self.tid % 2**32 << 32, TIME: self.time,
                     CPU: self.cpu % 2**32}
            for field in attr.trailer_fields():
                body += struct.pack("<Q", known.get(field, attr.ids[0]))
        size = 8 + len(body)
        if self.kind > 32768:
            misc, size = divmod(size, 65536)
        return struct.pack("<IHH", self.kind, misc, size) + body


class Recording:
    """By default event 0 is cs_etm and event 1 is perf's dummy, which owns the sideband."""

    def __init__(self, attrs=None, arch="aarch64"):
        self.attrs = attrs or [Attr(PMU_TYPE, 1 << 14, ids=(101,)), Attr(1, 9, ids=(102,))]
        self.records, self.time = [], 10**9
        self.features = {BUILD_IDS: b"", ARCH: struct.pack("<I", 64) + padded(arch, 64)}
        self.heads = collections.Counter()

    def add(self, kind, body=b"", misc=0, pid=0, tid=None, cpu=0, time=None, event=-1):
        if time is None and kind < 64:
            time = self.time = self.time + 1000
        record = Record(kind, body, misc, pid, pid if tid is None else tid, time or 0, cpu, event)
        self.records.append(record)
        return record

    def add_for_task(self, kind, body, misc, pid, tid=None, **where):
        tid = pid if tid is None else tid
        return self.add(kind, struct.pack("<ii", pid, tid) + body, misc, pid, tid, **where)

    def comm(self, pid, name, exec=False, **where):
        return self.add_for_task(COMM, padded(name), exec << 13, pid, **where)

    def fork(self, pid, parent, parent_tid=None, synthetic=False, kind=FORK, **where):
        record = self.add(kind, b"", synthetic << 13, pid, **where)
        record.body = struct.pack("<iiiiQ", pid, parent, record.tid, parent_tid or parent,
                                  record.time)
        return record

    def exit(self, pid, parent=1, **where):
        return self.fork(pid, parent, kind=EXIT, **where)

    def mmap(self, pid, addr, size, offset, path, prot=5, build_id=None, **where):
        identity = struct.pack("<B3x20s", len(build_id), build_id) if build_id else bytes(24)
        body = struct.pack("<QQQ24sII", addr, size, offset, identity, prot, 2) + padded(path)
        return self.add_for_task(MMAP2, body, 2 | bool(build_id) << 14, pid, **where)

    def kernel_mmap(self, addr, size, offset, path):
        """The kernel is "[kernel.kallsyms]_text", with that symbol's address as the offset."""
        body = struct.pack("<QQQ", addr, size, offset) + padded(path)
        return self.add_for_task(MMAP, body, 1, -1, tid=0, time=0)

    def poke(self, addr, old, new, **where):
        body = struct.pack("<QHH", addr, len(old), len(new)) + old + new
        return self.add(TEXT_POKE, body + bytes(-len(body) % 8), 1, **where)

    def switch(self, pid, out=False, **where):
        return self.add(SWITCH, b"", out << 13, pid, **where)

    def sample(self, pid, ip, chain=(), branches=(), period=1, event=0, **where):
        """`chain` may hold IN_KERNEL and IN_USER; `branches` are (from, to), newest first."""
        record = self.add(SAMPLE, b"", 1 if ip >> 63 else 2, pid, event=event, **where)
        attr = self.attrs[event]
        words = {IDENTIFIER: [attr.ids[0]], IP: [ip], TID: [pid | record.tid << 32],
                 TIME: [record.time], ADDR: [0], ID: [attr.ids[0]], STREAM_ID: [attr.ids[0]],
                 CPU: [record.cpu], PERIOD: [period], READ: [0], CALLCHAIN: [len(chain), *chain],
                 RAW: [4], BRANCH_STACK: [len(branches), *[0] * (attr.branch_sample_type >> 17 & 1),
                                          *(word for pair in branches for word in (*pair, 0))]}
        flat = [word for field in words if attr.sample_type & field for word in words[field]]
        record.body = struct.pack(f"<{len(flat)}Q", *flat)
        return record

    def build_id(self, path, raw):
        in_kernel = path.startswith("[kernel") or path.endswith(".ko")
        name, misc = padded(path, 64), (1 if in_kernel else 2) | 1 << 15
        self.features[BUILD_IDS] += struct.pack("<IHHi20sB3x", 0, misc, 36 + len(name), -1, raw,
                                                len(raw)) + name

    def simpleperf(self, **meta):
        """Marks the recording as simpleperf's."""
        meta = {"simpleperf_version": "1", **meta}
        self.features[META_INFO] = "".join(f"{k}\0{v}\0" for k, v in meta.items()).encode()

    def trace_units(self, units, version=1, snapshot=False):
        words = [version, PMU_TYPE << 32 | len(units), int(snapshot)]
        for magic, cpu, parameters in units:
            words += [magic, cpu, *[len(parameters)] * (version > 0), *parameters]
        self.features[NRCPUS] = struct.pack("<II", len(units), len(units))
        return self.add(AUXTRACE_INFO, struct.pack(f"<II{len(words)}Q", 3, 0, *words))

    def hw_id(self, cpu, trace_id, sink=None, **where):
        word = trace_id if sink is None else trace_id | sink << 8 | 1 << 56
        return self.add(HW_ID, struct.pack("<Q", word), cpu=cpu, event=0, **where)

    def time_conv(self, shift=0, mult=1, zero=0, cycles=0, mask=0):
        return self.add(TIME_CONV, struct.pack("<5QBB6x", shift, mult, zero, cycles, mask, 1,
                                               mask != 0))

    def itrace_start(self, pid, **where):
        return self.add_for_task(ITRACE_START, b"", 0, pid, event=0, **where)

    def aux(self, pid, offset, size, flags=0, **where):
        return self.add(AUX, struct.pack("<QQQ", offset, size, flags), 0, pid, event=0, **where)

    def auxtrace(self, data, offset, cpu=0, tid=-1, idx=None):
        """A per-thread ring has cpu -1 and a tid."""
        if len(data) % 8:
            data += bytes(-len(data) % 8)
        record = self.add(AUXTRACE, struct.pack("<QQQiiiI", len(data), offset, self.time,
                                                max(cpu, 0) if idx is None else idx, tid, cpu, 0))
        record.payload = data
        return record

    def trace(self, pid, data, flags=0, cpu=0, **where):
        """One chunk in a CPU's ring: its AUX record, its bytes and the end of a round."""
        self.aux(pid, self.heads[cpu], len(data), flags, cpu=cpu, **where)
        self.auxtrace(data, self.heads[cpu], cpu)
        self.add(FINISHED_ROUND)
        self.heads[cpu] += len(data)

    def write_records(self, file, records=None):
        """Returns where the AUXTRACE records went."""
        index = []
        for record in self.records if records is None else records:
            if record.kind == AUXTRACE:
                index.append(file.tell())
            file.write(record.pack(self.attrs))
            if not isinstance(record.payload, Repeat):
                file.write(record.payload)
            elif any(record.payload.data):
                file.writelines([record.payload.data] * record.payload.times)
            else:
                file.truncate(file.seek(len(record.payload), 1))
        return index

    def write(self, path, finished=True):
        """A recorder that was killed leaves a file that is not `finished`."""
        with open(path, "wb") as file:
            file.seek(104)
            entries = b""
            for attr in self.attrs:
                entries += attr.pack() + struct.pack("<QQ", file.tell(), 8 * len(attr.ids))
                file.write(attr.pack_ids())
            attrs_at = file.tell()
            data_at = attrs_at + file.write(entries)
            index, features = self.write_records(file), dict(self.features)
            if index:
                count = b"" if META_INFO in features else struct.pack("<Q", len(index))
                features[AUXTRACE_INDEX] = count + b"".join(struct.pack("<QQ", at, 48)
                                                            for at in index)
            data_size = file.tell() - data_at if finished else 0
            if finished:
                write_features(file, [features[bit] for bit in sorted(features)])
            file.seek(0)
            file.write(struct.pack("<8s8Q", b"PERFILE2", 104, 144, attrs_at, len(entries), data_at,
                                   data_size, 0, 0))
            file.write(sum(1 << bit for bit in features).to_bytes(32, "little"))

    def write_pipe(self, path):
        head = [Record(ATTR, attr.pack() + attr.pack_ids()) for attr in self.attrs]
        head += [Record(FEATURE, struct.pack("<Q", bit) + body)
                 for bit, body in self.features.items() if bit != BUILD_IDS]
        tail = [Record(BUILD_ID, entry.body, entry.misc)
                for entry in parse_records(self.features.get(BUILD_IDS, b""))]
        with open(path, "wb") as file:
            file.write(struct.pack("<8sQ", b"PERFILE2", 16))
            self.write_records(file, head + self.records + tail)


def write_features(file, bodies):
    at = file.tell() + 16 * len(bodies)
    for body in bodies:
        file.write(struct.pack("<QQ", at, len(body)))
        at += len(body)
    file.writelines(bodies)


def parse_records(data):
    at = 0
    while at < len(data):
        kind, misc, size = struct.unpack_from("<IHH", data, at)
        if kind > 32768:
            misc, size = 0, misc << 16 | size
        record = Record(kind, data[at + 8:at + size], misc)
        at += size
        if kind == AUXTRACE:
            record.payload = data[at:at + struct.unpack_from("<Q", record.body)[0]]
            at += len(record.payload)
        yield record


def take_trailer(record, attrs):
    if attrs[0].sample_type & IDENTIFIER:
        identifier, = struct.unpack("<Q", record.body[-8:])
        record.event = next((i for i, attr in enumerate(attrs) if identifier in attr.ids), 0)
    fields = attrs[record.event].trailer_fields()
    size = len(record.body) - 8 * len(fields)
    values = dict(zip(fields, struct.unpack_from(f"<{len(fields)}Q", record.body, size)))
    record.tid, record.pid = divmod(values.get(TID, 0), 2**32)
    record.time, record.cpu = values.get(TIME, 0), values.get(CPU, 0) % 2**32
    record.body = record.body[:size]


def read(path):
    """A finished, uncompressed file."""
    with open(path, "rb") as file:
        data = file.read()
    entry, attrs_at, attrs_size, data_at, data_size = struct.unpack_from("<5Q", data, 16)
    attrs = []
    for at in range(attrs_at, attrs_at + attrs_size, entry):
        kind, config, period, sample_type, read_format, flags, branches = struct.unpack_from(
            "<I4x5Q24xQ", data, at)
        ids_at, ids_size = struct.unpack_from("<QQ", data, at + entry - 16)
        ids = struct.unpack_from(f"<{ids_size // 8}Q", data, ids_at)
        attrs.append(Attr(kind, config, sample_type, flags, ids, period, read_format, branches))
    recording = Recording(attrs)
    recording.records = list(parse_records(data[data_at:data_at + data_size]))
    for record in filter(Record.has_trailer, recording.records):
        take_trailer(record, attrs)
    recording.time = max(record.time for record in recording.records)
    present = int.from_bytes(data[72:104], "little")
    for i, bit in enumerate(bit for bit in range(256) if present >> bit & 1):
        at, size = struct.unpack_from("<QQ", data, data_at + data_size + 16 * i)
        if bit != AUXTRACE_INDEX:
            recording.features[bit] = data[at:at + size]
    return recording
