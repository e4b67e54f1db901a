"""Makes up a kernel and a module that patch themselves, runs a model of them, and writes the trace
and the true counts. The model never reads the tables that the files get.

usage: patched_kernel.py SEED [kcore] [flip] [return-stack]

Leaves vmlinux, patched.ko, truth and the directory perf.data. With `kcore` that has one, and the
module does not run. With `flip`, a static key changes half way.
"""
import collections
import pathlib
import random
import struct
import subprocess
import sys

import perfdata as pd
from code_cases import SLIDE, Encoder, core_file, symbols

TEXT, MODULE, KEYS, CAPABILITIES, ROUNDS = 0xffff800010000000, 0xffff800013000000, 4, 4, 200
OUTSIDE = TEXT - 0x1000
SPELLINGS = {"cbz": "cbz x0, {}", "b": "b {}", "bl": "bl {}", "blr": "blr x1"}
NOP = ("nop", None)

# `other` replaces `compiled` while the switch is on.
Slot = collections.namedtuple("Slot", "labels compiled switch other", defaults=(None, None))


class Program:
    def __init__(self, prefix, callees):
        self.slots, self.labels, self.prefix, self.names = [], [], prefix, 0
        self.functions = list(callees)
        self.add(*NOP)
        for number in range(8):
            self.add_function(f"{prefix}{number}")

    def add(self, op, target=None, switch=None, other=None):
        self.slots.append(Slot(self.labels, (op, target), switch, other))
        self.labels = []

    def label(self):
        self.names += 1
        return f".L{self.prefix}{self.names}"

    def add_call(self):
        if self.functions:
            self.add(random.choice(["bl", "blr"]), random.choice(self.functions))

    def add_piece(self, slow_paths):
        after, kind = self.label(), random.randrange(6)
        capability = f"capability{random.randrange(CAPABILITIES)}"
        if kind == 0:
            self.add(*NOP, capability, ("isb", None))
        elif kind == 1:
            self.add("b", after, f"callback{random.randrange(2)}", NOP)
            self.add("isb")
            self.add("cbz", after)
        elif kind == 2:
            self.add("cbz", after)
            self.add_call()
        else:
            slow, key = self.label(), random.randrange(KEYS)
            slow_paths.append((slow, after))
            branch = "b", slow
            if kind == 3:
                self.add(*NOP, capability, branch)
            else:  # an odd key is compiled as on
                self.add(*(branch if key % 2 else NOP), f"key{key}", NOP if key % 2 else branch)
        self.labels.append(after)
        self.add(*NOP)

    def add_function(self, name):
        slow_paths = []
        self.labels.append(name)
        for _ in range(random.randint(1, 4)):
            self.add_piece(slow_paths)
        self.add("ret")
        for slow, back in slow_paths:
            self.labels.append(slow)
            self.add("cbz", back)
            self.add("isb")
            self.add("b", back)
        self.functions.append(name)

    def source(self, on=()):
        lines = [".text", f"{self.prefix}_text:"]
        for slot in self.slots:
            lines += [f"{'' if '.' in name else f'.globl {name}; '}{name}:" for name in slot.labels]
            lines.append("1: " + spell(slot.other if slot.switch in on else slot.compiled))
            lines += table_entry(slot) if slot.switch else []
        return "\n".join(lines) + "\n"


def spell(instruction):
    op, target = instruction
    return SPELLINGS.get(op, op).format(target)


def table_entry(slot):
    number = int(slot.switch[-1])
    if slot.switch.startswith("key"):
        target = slot.compiled[1] or slot.other[1]
        return ['.pushsection __jump_table, "aw"', f".long 1b - ., {target} - .",
                f".quad {slot.switch} + {number % 2} - .", ".popsection"]
    if slot.switch.startswith("callback"):
        entry = f".long 1b - ., patch_nops - .; .short {0x8000 | number}; .byte 4, 0"
    else:
        entry = f".long 1b - ., 2f - .; .short {number}; .byte 4, 4"
    return ['.pushsection .altinstructions, "a"', entry, ".popsection",
            ".subsection 1", "2: " + spell(slot.other), ".previous"]


def link_kernel(kernel, path, on=()):
    ends = ".globl _stext, patch_nops; .text; _stext:\n", ".text; patch_nops: ret\n"
    data = "".join(f".data; .balign 8; .globl key{n}; key{n}: .quad 0\n" for n in range(KEYS))
    subprocess.run(["aarch64-linux-gnu-gcc", "-static", "-nostdlib", "-o", path, "-xassembler", "-",
                    f"-Wl,-e,_stext,-Ttext={TEXT:#x},--build-id=none,-z,max-page-size=4096"],
                   input=kernel.source(on).join(ends) + data, text=True, check=True)


def text_of(path):
    """Its offset and its bytes. It is the first section."""
    elf = pathlib.Path(path).read_bytes()
    offset, size = struct.unpack_from("<QQ", elf, struct.unpack_from("<Q", elf, 40)[0] + 64 + 24)
    return offset, elf[offset:offset + size]


class Machine:
    def __init__(self, parts, on, return_stack):
        self.on, self.return_stack, self.code, self.addresses = on, return_stack, {}, {}
        self.counts = collections.defaultdict(lambda: collections.defaultdict(collections.Counter))
        for name, program, base in parts:
            offset = text_of(name)[0]
            for i, slot in enumerate(program.slots):
                self.code[base + 4 * i] = slot, name, offset + 4 * i
                self.addresses.update(dict.fromkeys(slot.labels, base + 4 * i))

    def run(self, packets, at):
        """From a function's entry until it returns, to where the trace does not go."""
        links, atoms = [], ""
        packets.resume(at, el=1, id=7)
        while at != OUTSIDE:
            slot, name, offset = self.code[at]
            op, target = slot.other if slot.switch in self.on else slot.compiled
            taken = op not in ("nop", "isb") and (op != "cbz" or random.random() < 0.5)
            to = (links.pop() if links else OUTSIDE) if op == "ret" else self.addresses.get(target)
            self.counts[name]["-"][offset, offset] += 1
            atoms += "" if op == "nop" else "E" if taken or op == "isb" else "N"
            if taken:
                inside = to != OUTSIDE and self.code[to][1] == name
                self.counts[name]["->"][offset, self.code[to][2] if inside else 0] += 1
            links += [at + 4] if op in ("bl", "blr") else []
            if op == "blr" or op == "ret" and not (self.return_stack and to != OUTSIDE):
                packets.atoms(atoms)
                packets.address(to)
                atoms = ""
            at = to if taken else at + 4

    def write_truth(self):
        with open("truth", "w") as out:
            for name, tables in self.counts.items():
                for arrow, table in tables.items():
                    out.writelines(f"{a:x}{arrow}{b:x}:{n}\n" for (a, b), n in table.items())
                out.write(f"// /{name}\n")


def record(machine, entries, flips):
    r = pd.Recording()
    r.trace_units([pd.ete(0, pd.CONTEXT_IDS | machine.return_stack << 12)])
    r.kernel_mmap(TEXT + SLIDE, 0x10000, TEXT + SLIDE, "[kernel.kallsyms]_stext")
    r.kernel_mmap(MODULE, 0x4000, 0, "/lib/modules/patched.ko")
    r.comm(7, "app", exec=True)
    r.itrace_start(7)
    for chunk in range(4):
        packets = Encoder()
        packets.sync()
        packets.info()
        machine.on ^= {"key0"} if flips and chunk == 2 else set()
        for _ in range(ROUNDS):
            machine.run(packets, machine.addresses[random.choice(entries)])
        r.trace(7, bytes(packets.data), pd.UNFRAMED)
    return r


def main(seed, *options):
    random.seed(int(seed))
    kernel = Program("kernel", [])
    module = Program("module", kernel.functions)
    on = {slot.switch for slot in kernel.slots + module.slots if slot.switch}
    on = {switch for switch in sorted(on) if random.random() < 0.5}
    link_kernel(kernel, "vmlinux")
    link_kernel(kernel, "running", on)
    subprocess.run(["aarch64-linux-gnu-as", "-o", "patched.ko"], input=module.source(), text=True,
                   check=True)
    start = symbols("vmlinux", SLIDE)["_stext"]
    machine = Machine([("vmlinux", kernel, start), ("patched.ko", module, MODULE)], on,
                      "return-stack" in options)
    r = record(machine, (kernel if "kcore" in options else module).functions, "flip" in options)
    machine.write_truth()
    folder = pathlib.Path("perf.data/kcore_dir" if "kcore" in options else "perf.data")
    folder.mkdir(parents=True)
    if "kcore" in options:
        (folder / "kcore").write_bytes(core_file(start, text_of("running")[1]))
    r.write("perf.data/data")


main(*sys.argv[1:])
