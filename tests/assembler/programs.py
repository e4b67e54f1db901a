"""Random programs, as the text of `image` sections and as blocks to walk."""
import dataclasses

CONDITIONAL = ["b.eq", "b.ne", "cbz", "cbnz", "tbz", "tbnz"]
KINDS = {**dict.fromkeys(CONDITIONAL + ["bc.eq"], "conditional"), "b": "jump", "bl": "call",
         "br": "indirect_jump", "braa": "indirect_jump", "blr": "indirect_call",
         "blrab": "indirect_call", "ret": "return", "retaa": "return", "retaasppc": "return",
         "eret": "exception_return"}
DIRECT_KINDS, CALL_KINDS = ("conditional", "jump", "call"), ("call", "indirect_call")
ENDINGS = CONDITIONAL * 3 + ["b", "bl", "bl", "bl", "br", "braa", "blr", "blrab", "ret", "ret",
                             "ret", "retaa", "isb", "bc.eq", "retaasppc"]


@dataclasses.dataclass(eq=False)
class Block:
    """`length` instructions, of which only the last may branch."""
    label: str
    address: int
    length: int
    ending: str
    next: "Block" = None
    target: "Block" = None

    @property
    def kind(self):
        return KINDS.get(self.ending)

    def at(self, index):
        return f"{self.label}+{4 * index}" if index else self.label


def make_image(random, name, address, endings):
    """Returns its lines and its blocks. The last block cannot fall off the end."""
    lines, blocks = [f"image {name} at={address:#x}"], []
    count = random.choice([2, 10, 60])
    for index in range(count):
        length = random.choice([1, 1, 2, 3, 5, 9] * 4 + [100])
        ending = random.choice(endings) if index < count - 1 else "ret"
        blocks.append(Block(f".{name}{index}", address, length, ending))
        address += 4 * length
    for block, following in zip(blocks, blocks[1:] + [None]):
        block.next = following
        if block.kind in DIRECT_KINDS:
            block.target = random.choice([block, *blocks])
        lines += [f"{block.label}: nop {block.length - 1}",
                  f"\t{block.ending} {block.target.label if block.target else ''}"]
    return lines, blocks
