"""A binary made from assembly text, and its ELF file."""
import bisect
import hashlib
import struct

import instructions

CODE_OFFSET = 0x1000
HEADER_SIZE, SEGMENT_SIZE, SECTION_SIZE, SYMBOL_SIZE = 64, 56, 64, 24
SECTION_NAMES = b"\0.note.gnu.build-id\0.text\0.symtab\0.strtab\0"


class Image:
    """Labels that do not start with a dot are functions."""

    def __init__(self, name, address, lines):
        self.name, self.path, self.address = name, f"/bin/{name}", address
        self.instructions, self.labels = instructions.lay_out(lines, address)
        self.addresses = [instruction.address for instruction in self.instructions]
        self.size = sum(instruction.size for instruction in self.instructions)
        self.build_id = hashlib.sha1(repr((name, lines)).encode()).hexdigest()[:-1] + "1"
        self.functions = sorted((at, label) for label, at in self.labels.items() if label[0] != ".")

    def offset_of(self, address):
        return address - self.address + CODE_OFFSET

    def address_of(self, offset):
        return offset - CODE_OFFSET + self.address

    def count_instructions(self, first_offset, last_offset):
        first, last = self.address_of(first_offset), self.address_of(last_offset)
        return bisect.bisect_right(self.addresses, last) - bisect.bisect_left(self.addresses, first)

    def function_at(self, offset):
        return max(entry for entry in self.functions if entry[0] <= self.address_of(offset))[1]

    def describe(self, offset):
        address = self.address_of(offset)
        before = [(at, label) for label, at in self.labels.items() if at <= address]
        at, label = max(before, default=(0, self.name))
        return f"{label}+{address - at}" if address != at else label

    def symbol_tables(self):
        symbols, names = bytes(SYMBOL_SIZE), SECTION_NAMES
        ends = [at for at, _ in self.functions[1:]] + [self.address + self.size]
        for (at, label), end in zip(self.functions, ends):
            symbols += struct.pack("<IBBHQQ", len(names), 0x12, 0, 2, at, end - at)
            names += label.encode() + b"\0"
        return symbols, names

    def elf(self, evaluate):
        code = b"".join(instruction.encode(evaluate) for instruction in self.instructions)
        note = struct.pack("<III4s", 4, 20, 3, b"GNU") + bytes.fromhex(self.build_id)
        symbols, names = self.symbol_tables()
        note_at = HEADER_SIZE + 2 * SEGMENT_SIZE
        sections_at = CODE_OFFSET + len(code) + -len(code) % 8
        symbols_at = sections_at + 5 * SECTION_SIZE

        def section(name, kind, flags, address, at, data, link=0, info=0, entry_size=0):
            return struct.pack("<IIQQQQIIQQ", SECTION_NAMES.index(name), kind, flags, address, at,
                               len(data), link, info, 4, entry_size)

        head = struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 2, 183, 1, self.address, HEADER_SIZE,
                           sections_at, 0, HEADER_SIZE, SEGMENT_SIZE, 2, SECTION_SIZE, 5, 4)
        head += struct.pack("<II6Q", 1, 5, CODE_OFFSET, *[self.address] * 2, *[len(code)] * 2, 4)
        head += struct.pack("<II6Q", 4, 4, note_at, 0, 0, len(note), len(note), 4)
        return b"".join([
            ((head + note).ljust(CODE_OFFSET, b"\0") + code).ljust(sections_at, b"\0"),
            bytes(SECTION_SIZE),
            section(b".note", 7, 2, 0, note_at, note),
            section(b".text", 1, 6, self.address, CODE_OFFSET, code),
            section(b".symtab", 2, 0, 0, symbols_at, symbols, 4, 1, SYMBOL_SIZE),
            section(b".strtab", 3, 0, 0, symbols_at + len(symbols), names),
            symbols, names])
