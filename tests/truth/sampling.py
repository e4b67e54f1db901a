"""Packs the samples in the logs of executions as Linux perf would: SPE, PCs or stacks."""
import itertools
import struct

import perfdata
import spe
from execution import SAMPLE
from packer import TICK_NANOSECONDS, TIME_SHIFT, TIME_ZERO, Packer

TURN_SAMPLES, CHUNK_BYTES = 200, 1 << 16
IDLE = (0, 0)
L1_MISS, TLB_MISS, LAST_LEVEL_MISS = 1 << 3, 1 << 5, 1 << 9
FROM_L1, FROM_SYSTEM_CACHE, FROM_DRAM = 0, 11, 14
FRAME_POINTER, LR, SP, PC, REGISTERS = 29, 30, 31, 32, 33
STACK_COPY_SIZE = 8192
SAMPLED = perfdata.IP | perfdata.TID | perfdata.TIME | perfdata.IDENTIFIER | perfdata.PERIOD


class SamplePacker(Packer):
    """Takes the maps, tasks and build ids from the packer of trace."""

    def __init__(self, args, recording):
        self.args, self.recording, self.pids, self.paths = args, recording, {}, set()

    def add_logs(self, logs):
        cpus = itertools.cycle(range(self.args.cpus))
        for (kind, tid), entries in itertools.groupby(itertools.chain(*logs), lambda e: e[:2]):
            while turn := list(itertools.islice(entries, TURN_SAMPLES if kind == SAMPLE else 1)):
                if kind == SAMPLE:
                    self.add_turn(tid, next(cpus), [entry.payload for entry in turn])
                else:
                    self.announce(turn[0], 0)


class SpePacker(SamplePacker):
    """As `perf record -a` does, with a buffer for each CPU that many threads share."""

    def __init__(self, args):
        config = spe.JITTER | spe.BRANCH_FILTER * (args.sample == "spe-branches")
        midrs = [spe.NEOVERSE_N1] * args.cpus * args.new_spe_header
        clock = (TIME_SHIFT, TICK_NANOSECONDS << TIME_SHIFT, TIME_ZERO)
        super().__init__(args, spe.recording(args.period, config, midrs, clock))
        self.buffers = [b""] * args.cpus

    def packets(self, tid, payload):
        pc, address, events, latency, kind, subclass = struct.unpack("<QQIHBB", payload)
        self.recording.time += 2 * TICK_NANOSECONDS
        yield spe.address(spe.PC, pc)
        yield b"" if self.args.spe_switches else spe.context(tid)
        yield spe.operation(kind, subclass) + spe.events(events)
        yield spe.counter(1, latency // 3) + spe.counter(0, latency)
        if kind == spe.BRANCH:
            yield spe.address(spe.TARGET, 0 if events & spe.NOT_TAKEN else address)
        if kind == spe.LOAD_OR_STORE:
            yield spe.address(spe.DATA, address) + spe.counter(2, 20 if events & TLB_MISS else 1)
            yield spe.address(spe.PHYSICAL, 1 << 63 | address % 2**32) + bytes(3)
        if kind == spe.LOAD_OR_STORE and not subclass:
            yield spe.data_source(FROM_DRAM if events & LAST_LEVEL_MISS else
                                  FROM_SYSTEM_CACHE if events & L1_MISS else FROM_L1)
        yield spe.timestamp((self.recording.time - TIME_ZERO) // TICK_NANOSECONDS)

    def add_turn(self, tid, cpu, payloads):
        task = (self.pids[tid], tid)
        if self.args.spe_switches:
            spe.switch_cpu(self.recording, cpu, IDLE, task)
        self.buffers[cpu] += b"".join(b"".join(self.packets(tid, each)) for each in payloads)
        if self.args.spe_switches:
            spe.switch_cpu(self.recording, cpu, task, IDLE)
        if len(self.buffers[cpu]) >= CHUNK_BYTES:
            self.flush(cpu)

    def flush(self, cpu):
        data, self.buffers[cpu] = self.buffers[cpu], b""
        if data:
            self.recording.trace(0, data + bytes(-len(data) % 64), cpu=cpu)

    def write(self, path):
        for cpu in range(self.args.cpus):
            self.flush(cpu)
        super().write(path)


class PcPacker(SamplePacker):
    def __init__(self, args):
        attr = perfdata.Attr(0, int(args.sample == "instructions"), SAMPLED, ids=(101,))
        super().__init__(args, perfdata.Recording([attr]))

    def announce(self, entry, cpu):
        super().announce(entry, cpu)
        if self.recording.records[-1].kind == perfdata.ITRACE_START:
            self.recording.records.pop()

    def add_turn(self, tid, cpu, payloads):
        for payload in payloads:
            pc, = struct.unpack_from("<Q", payload)
            self.recording.sample(self.pids[tid], pc, period=self.args.period, tid=tid)
        self.recording.add(perfdata.FINISHED_ROUND)


def frame_pointer_chain(registers, stack):
    """What the kernel finds by following the frame records."""
    at, chain = registers[FRAME_POINTER] - registers[SP], []
    while 0 <= at <= len(stack) - 16:
        record, address = struct.unpack_from("<QQ", stack, at)
        chain.append(address % 2**48)
        at = record - registers[SP] if record - registers[SP] > at else -1
    return chain


class StackPacker(PcPacker):
    """Each sample is there twice: as --call-graph dwarf records it, in the event `cycles`, and as
    --call-graph fp does, in `instructions`."""

    def __init__(self, args):
        fields = SAMPLED | perfdata.CALLCHAIN | perfdata.REGS_USER
        SamplePacker.__init__(self, args, perfdata.Recording([
            perfdata.Attr(0, 0, fields | perfdata.STACK_USER, ids=(101,),
                          user_regs=2**REGISTERS - 1),
            perfdata.Attr(0, 1, fields, ids=(102,), user_regs=1 << LR)]))
        self.true_stacks = []

    def add_turn(self, tid, cpu, payloads):
        for payload in payloads:
            *registers, depth = struct.unpack_from(f"<{REGISTERS + 1}Q", payload)
            callers = struct.unpack_from(f"<{depth}Q", payload, 8 * (REGISTERS + 1))
            stack, pc = payload[8 * (REGISTERS + 1 + depth):], registers[PC]
            self.true_stacks.append(" ".join(map(hex, (pc, *callers))))
            self.recording.sample(self.pids[tid], pc, tid=tid).body += struct.pack(
                f"<{REGISTERS + 2}Q{STACK_COPY_SIZE}sQ", 2, *registers, STACK_COPY_SIZE, stack,
                len(stack))
            chain = [perfdata.IN_USER, pc, *frame_pointer_chain(registers, stack)]
            self.recording.sample(self.pids[tid], pc, chain, event=1, tid=tid).body += struct.pack(
                "<QQ", 2, registers[LR])

    def write(self, path):
        super().write(path)
        with open(path.removesuffix(".data") + ".stacks", "w") as out:
            out.writelines(f"{stack}\n" for stack in self.true_stacks)


def thin(logs, most):
    """Keeps that many of the samples, evenly spread."""
    total, numbers = sum(entry.kind == SAMPLE for log in logs for entry in log), itertools.count()
    return [[entry for entry in log if entry.kind != SAMPLE or next(numbers) * most % total < most]
            for log in logs]


def write_samples(args, logs):
    by_kind = {"spe": SpePacker, "spe-branches": SpePacker, "stacks": StackPacker}
    packer = by_kind.get(args.sample, PcPacker)(args)
    packer.add_logs(thin(logs, args.most_samples) if args.most_samples else logs)
    packer.write(f"{args.out}.samples.data")
