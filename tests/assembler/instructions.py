"""Assembles the instructions that matter to trace. Registers do not, so none is written."""
import dataclasses
import struct

A64_FIXED = {
    "nop": 0xd503201f, "svc": 0xd4000001, "dsb": 0xd5033f9f, "dmb": 0xd5033fbf,
    "isb": 0xd5033fdf, "wfi": 0xd503207f, "wfe": 0xd503205f, "wfit": 0xd5031020,
    "wfet": 0xd5031000, "tstart": 0xd5233060, "tcommit": 0xd503307f, "paciasp": 0xd503233f,
    "br": 0xd61f0200, "braa": 0xd71f0a11, "brabz": 0xd61f0e1f,
    "blr": 0xd63f0200, "blrab": 0xd73f0e11, "blraaz": 0xd63f0a1f,
    "ret": 0xd65f03c0, "retaa": 0xd65f0bff, "retab": 0xd65f0fff,
    "retaasppc": 0x5500001f, "retabsppc": 0x5520001f, "retaasppcr": 0xd65f0be1,
    "eret": 0xd69f03e0, "eretaa": 0xd69f0bff,
}

# mnemonic: (opcode, lowest bit of the displacement, its width)
A64_DIRECT = {
    "b": (0x14000000, 0, 26), "bl": (0x94000000, 0, 26),
    "b.eq": (0x54000000, 5, 19), "b.ne": (0x54000001, 5, 19), "bc.eq": (0x54000010, 5, 19),
    "cbz": (0xb4000000, 5, 19), "cbnz": (0x35000000, 5, 19),
    "tbz": (0x36180000, 5, 14), "tbnz": (0xb7f80000, 5, 14),
    "cbgt": (0x74010000, 5, 9), "cbeq": (0xf5c28000, 5, 9),
}


@dataclasses.dataclass(frozen=True)
class InstructionSet:
    fixed: dict
    direct: dict
    size: int  # in bytes, of all but T32's wide instructions
    pc_ahead: int  # displacements count from this far past the instruction


INSTRUCTION_SETS = {
    ".a64": InstructionSet(A64_FIXED, A64_DIRECT, 4, 0),
    ".a32": InstructionSet(
        {"nop": 0xe320f000, "svc": 0xef000000, "ret": 0xe12fff1e, "br": 0xe12fff13},
        {"b": (0xea000000, 0, 24), "bl": (0xeb000000, 0, 24), "b.eq": (0x0a000000, 0, 24)}, 4, 8),
    ".t32": InstructionSet(
        {"nop": 0xbf00, "nop.w": 0x8000f3af, "svc": 0xdf00, "ret": 0x4770, "br": 0x4718},
        {"b": (0xe000, 0, 11), "b.eq": (0xd000, 0, 8)}, 2, 4),
}


@dataclasses.dataclass
class Instruction:
    address: int
    isa: InstructionSet
    mnemonic: str
    target: str = ""

    @property
    def size(self):
        return 4 if self.mnemonic.endswith(".w") else self.isa.size

    def encode(self, evaluate):
        if self.mnemonic in self.isa.fixed:
            opcode = self.isa.fixed[self.mnemonic]
        else:
            opcode, shift, width = self.isa.direct[self.mnemonic]
            distance = (evaluate(self.target) - self.address - self.isa.pc_ahead) // self.isa.size
            if not -1 << width - 1 <= distance < 1 << width - 1:
                raise ValueError(f"{self.mnemonic} cannot reach {self.target}")
            opcode |= distance % (1 << width) << shift
        return struct.pack("<I", opcode)[:self.size]


def lay_out(lines, address):
    """Returns the instructions and the address of each label. `nop 3` is three of them."""
    isa, instructions, labels = INSTRUCTION_SETS[".a64"], [], {}
    for words in lines:
        if words[0].endswith(":"):
            labels[words[0][:-1]], words = address, words[1:]
        if not words:
            continue
        mnemonic, operand = words[0], "".join(words[1:])
        if mnemonic in INSTRUCTION_SETS:
            isa = INSTRUCTION_SETS[mnemonic]
            continue
        for _ in range(int(operand or "1", 0) if mnemonic in isa.fixed else 1):
            instructions.append(Instruction(address, isa, mnemonic, operand))
            address += instructions[-1].size
    return instructions, labels
