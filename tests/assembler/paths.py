"""Walks random programs, and writes a case that expects exactly the path that was walked."""
import collections
import dataclasses
from random import Random

from programs import CALL_KINDS, ENDINGS, Block, make_image
from tracer import Tracer

SIDEBAND = """task event=exec pid=7 tid=7
task event=fork pid=7 tid=8 parent_pid=7 parent_tid=7
task event=exec pid=9 tid=9
map one pid=7
map near pid=7
map far pid=7
map two pid=9
map far pid=9
map kernel"""
ADDRESSES = {"one": 0x400000, "two": 0x400000, "near": 0x7000000, "far": 0x7f8899aa0000,
             "kernel": 0xffff800008010000}
IMAGES_OF_THREAD = {7: ("one", "near", "far"), 8: ("one", "near", "far"), 9: ("two", "far")}


@dataclasses.dataclass
class Thread:
    """Is at instruction `index` of `block`."""
    tid: int
    blocks: list
    block: Block
    index: int = 0
    calls: list = dataclasses.field(default_factory=list)

    @property
    def address(self):
        return self.block.address + 4 * self.index


class Walk:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.per_thread = random.random() < 0.3
        self.lines = [f"case seed {seed}"]
        self.counts, self.not_taken, self.gaps = collections.Counter(), collections.Counter(), set()
        blocks = {}
        for name, address in ADDRESSES.items():
            endings = ["cbz", "b.eq", "isb", "eret"] if name == "kernel" else ENDINGS
            lines, blocks[name] = make_image(random, name, address, endings)
            self.lines += lines
        self.kernel, self.threads = blocks["kernel"], []
        for tid, names in IMAGES_OF_THREAD.items():
            reachable = [block for name in names for block in blocks[name]]
            self.threads.append(Thread(tid, reachable, random.choice(reachable)))
        self.units = [self.add_unit(number) for number in range(2)]
        self.lines.append(SIDEBAND)

    def add_unit(self, number):
        random = self.random
        features = [random.choice(["etmv4", "ete"])]
        features += random.sample(["return_stack", "cycle_counts", "vmid"], random.randint(0, 3))
        if "return_stack" not in features and random.random() < 0.3:
            features.append("branch_broadcast")
        depth = random.choice([0, 0, 4, 32])
        if depth and "cycle_counts" in features and random.random() < 0.5:
            features.append("commit_in_cycle_counts")
        self.lines.append(f"unit {' '.join(features)} id={number} speculation={depth}")
        return features, depth

    def context(self, thread, in_kernel=False):
        """The VMID names the thread when the kernel runs at EL2."""
        field, level = ("vmid", 2) if "vmid" in self.tracer.features else ("id", 1)
        return f"{field}={thread.tid} el={level * in_kernel}"

    def count(self, thread, text, not_taken=False):
        key = f"{text} tid={thread.tid}" if self.per_thread else text
        self.counts[key] += 1
        self.not_taken[key] += not_taken

    def choose_target(self, thread):
        block = thread.block
        if block.kind == "return" and thread.calls and self.random.random() < 0.9:
            return thread.calls.pop()
        if block.kind == "indirect_call" and thread.calls and self.random.random() < 0.2:
            return thread.calls.pop()
        return block.target or self.random.choice(thread.blocks)

    def run_block(self, thread, resumed=None):
        """A kernel's way out leads to the thread that is `resumed`."""
        block, last = thread.block, thread.block.at(thread.block.length - 1)
        taken = block.kind != "conditional" or self.random.random() < 0.6
        self.count(thread, f"range {block.at(thread.index)} {last}", not taken)
        if resumed and block.kind in ("return", "exception_return"):
            self.count(thread, f"branch {last} {resumed.block.at(resumed.index)} {block.kind}")
            self.tracer.branch(block, True, resumed.address, self.context(resumed))
            return False
        thread.block = self.choose_target(thread) if taken and block.kind else block.next
        thread.index = 0
        if taken and block.kind:
            self.count(thread, f"branch {last} {thread.block.label} {block.kind}")
        if block.kind in CALL_KINDS:
            thread.calls.append(block.next)
        self.tracer.branch(block, taken, thread.address)
        return True

    def interrupt(self, thread):
        block = thread.block
        index = self.random.randrange(thread.index, block.length)
        if index > thread.index:
            self.count(thread, f"range {block.at(thread.index)} {block.at(index - 1)}")
        thread.index = index
        self.tracer.exception(thread.address)

    def run_kernel(self, thread):
        handler = Thread(thread.tid, self.kernel, self.random.choice(self.kernel))
        self.tracer.locate(handler.address, self.context(thread, in_kernel=True))
        while self.run_block(handler, resumed=thread):
            pass

    def disturb(self, thread):
        """Returns the thread that runs next."""
        event = self.random.choice(["sync", "kernel", "kernel", "switch", "switch", "overflow"])
        if event == "sync":
            self.tracer.synchronise(thread.address, self.context(thread))
            return thread
        self.interrupt(thread)
        if event == "kernel":
            self.run_kernel(thread)
            return thread
        thread = self.random.choice(self.threads)
        if event == "switch":
            self.tracer.resume(thread.address, self.context(thread))
        else:
            self.gaps.add("gap overflow")
            self.tracer.finish("overflow")
            self.tracer.synchronise(thread.address, self.context(thread), trace_on=True)
        return thread

    def add_chunk(self):
        unit, thread = self.random.randrange(2), self.random.choice(self.threads)
        self.tracer = Tracer(self.random, *self.units[unit])
        self.tracer.synchronise(thread.address, self.context(thread), trace_on=True)
        for _ in range(self.random.choice([3, 60, 300])):
            self.run_block(thread)
            if self.random.random() < 0.05:
                thread = self.disturb(thread)
        self.interrupt(thread)
        self.tracer.finish()
        self.lines += [f"trace unit={unit}", *self.tracer.lines]


def make_case(seed):
    walk = Walk(seed)
    for _ in range(walk.random.randint(1, 10)):
        walk.add_chunk()
    wanted = [f"{key} count={count} not_taken={walk.not_taken[key]}"
              for key, count in walk.counts.items()]
    return "\n".join([*walk.lines, "expect" + " --per-thread" * walk.per_thread,
                      *(f"\t{line}" for line in [*wanted, *walk.gaps])]) + "\n"
