"""Reads files of cases, and makes each case's binaries and record stream. See README.md."""
import base64
import dataclasses
import json
import re
import shlex

from image import CODE_OFFSET, Image
from packets import Encoder

DEFAULT_ADDRESS, DEFAULT_PID = 0x400000, 7
HEX_FIELDS = {"addr", "offset", "time_zero", "time_cycles", "time_mask", "anchor_addr",
              "etmcr", "etmccer", "etmidr"}
TIME_FIELDS = {"time", "start_time", "from", "until"}
LIST_FIELDS = {"pids", "tids", "cpus", "exclude_pids"}
REGISTERS = {
    "etmv4": dict(configr=0x840, idr0=0x28000ea1, idr1=0x4100f462, idr2=0x20001088, idr8=0),
    "ete": dict(configr=0x840, idr0=0x28800ea1, idr1=0x4100fff0, idr2=0x40001088, idr8=0,
                devarch=0x47735a13),
}
# feature: (register, the bits that it flips)
FEATURES = {
    "branch_broadcast": ("configr", 1 << 3), "cycle_counts": ("configr", 1 << 4),
    "no_context_id": ("configr", 1 << 6), "vmid": ("configr", 1 << 7 | 1 << 15),
    "return_stack": ("configr", 1 << 12), "q": ("idr0", 3 << 15),
    "commit_in_cycle_counts": ("idr0", 1 << 29), "wfx": ("idr2", 1 << 31),
}
EXPRESSION = re.compile(r"(.+?)([+-]\d\w*)?")


@dataclasses.dataclass
class Section:
    """A line at the margin, and the indented lines under it, split into words."""
    keyword: str
    words: list
    lines: list


def split_words(line):
    return shlex.split(line, comments=True) if '"' in line else line.partition("#")[0].split()


def read_cases(text):
    """Sections before the first `case` belong to every case."""
    sections = []
    for line in text.splitlines():
        words = split_words(line)
        if words and (line[0].isspace() or words[0].endswith(":")):
            sections[-1].lines.append(words)
        elif words:
            sections.append(Section(words[0], words[1:], []))
    starts = [i for i, section in enumerate(sections) if section.keyword == "case"]
    for start, end in zip(starts, starts[1:] + [len(sections)]):
        yield Case(" ".join(sections[start].words), sections[:starts[0]] + sections[start + 1:end])


class Case:
    def __init__(self, name, sections):
        self.name, self.sections = name, sections
        self.images, self.labels = {}, {}
        for section in self.all("image"):
            (image_name,), fields = self.arguments(section.words)
            image = Image(image_name, fields.get("at", DEFAULT_ADDRESS), section.lines)
            self.images[image.path] = image
            self.labels.update({label: (image, at) for label, at in image.labels.items()})
        self.engines = next((s.words for s in self.all("engines")[::-1]), ["fast", "opencsd"])
        self.records = list(self.make_records())

    def all(self, keyword):
        return [section for section in self.sections if section.keyword == keyword]

    def evaluate(self, word):
        """A number, the address of LABEL[+N], true, or else the word itself."""
        label, distance = EXPRESSION.fullmatch(word).groups("0")
        if label in self.labels:
            return self.labels[label][1] + int(distance, 0)
        return int(word, 0) if re.fullmatch(r"-?\d+|0x[\da-f]+", word) else word == "true" or word

    def place(self, word):
        """The path and the file offset of LABEL[+N]."""
        image = self.labels[EXPRESSION.fullmatch(word)[1]][0]
        return image.path, image.offset_of(self.evaluate(word))

    def arguments(self, words):
        pairs = (word.split("=", 1) for word in words if "=" in word)
        return ([self.evaluate(word) for word in words if "=" not in word],
                {key: text if key in LIST_FIELDS else self.evaluate(text) for key, text in pairs})

    def make_records(self):
        keywords = {section.keyword for section in self.sections}
        if "unit" not in keywords:
            yield self.unit(["etmv4"])
        if "task" not in keywords:
            yield record("task", event="exec", pid=DEFAULT_PID, tid=DEFAULT_PID, comm="app")
        for section in self.sections:
            if section.keyword in ("unit", "map"):
                yield getattr(self, section.keyword)(section.words)
            elif section.keyword not in ("image", "trace", "engines", "expect"):
                yield record(section.keyword, **self.arguments(section.words)[1])
        if "map" not in keywords:
            yield from (self.map([image.name]) for image in self.images.values())
        yield from (self.trace(section, chunk) for chunk, section in enumerate(self.all("trace")))

    def unit(self, words):
        (protocol, *features), fields = self.arguments(words)
        registers = dict(REGISTERS.get(protocol, {}))
        for register, bits in map(FEATURES.__getitem__, features):
            registers[register] ^= bits
        if "speculation" in fields:
            registers["idr8"] = fields.pop("speculation")
        number = fields.get("id", 0)
        defaults = dict(id=number, protocol=protocol, cpu=number, trace_id=0x10 + number)
        return record("unit", **defaults | {k: hex(v) for k, v in registers.items()} | fields)

    def map(self, words):
        image, fields = self.images[f"/bin/{words[0]}"], self.arguments(words[1:])[1]
        defaults = dict(pid=-1 if image.address >> 63 else DEFAULT_PID, addr=image.address,
                        size=image.size, offset=CODE_OFFSET, path=image.path,
                        build_id=image.build_id)
        return record("mmap", **defaults | fields)

    def trace(self, section, chunk):
        encoder = Encoder()
        for packet, *words in section.lines:
            positional, fields = self.arguments(words)
            getattr(encoder, packet)(*positional, **fields)
        fields = dict(chunk=chunk, unit=0) | self.arguments(section.words)[1]
        return record("trace", **dict(cpu=fields["unit"]) | fields, data=bytes(encoder.data))

    def write_binaries(self, root):
        (root / "bin").mkdir(parents=True, exist_ok=True)
        for image in self.images.values():
            (root / image.path[1:]).write_bytes(image.elf(self.evaluate))

    def stream(self, piece_size=lambda: 1 << 16):
        """The records as text, with each trace's bytes cut in pieces of the sizes given."""
        records, positions = [record("begin", version=1)], {}
        for whole in self.records:
            records += cut(whole, piece_size, positions) if whole["type"] == "trace" else [whole]
        records.append(record("end"))
        return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records)


def record(kind, /, **fields):
    for key, value in fields.items():
        if key in HEX_FIELDS:
            fields[key] = hex(value)
        elif key in TIME_FIELDS:
            fields[key] = str(value)
        elif key in LIST_FIELDS:
            fields[key] = [int(number) for number in value.split(",")]
    return {"type": kind, **fields}


def cut(trace, piece_size, positions):
    fields, strand = dict(trace), (trace["chunk"], trace["unit"])
    data, goes_on = fields.pop("data"), fields.pop("more", False)
    while data:
        size, position = piece_size(), positions.get(strand, 0)
        piece, data = data[:size], data[size:]
        more = {"more": True} if data or goes_on else {}
        yield {**fields, "position": position, **more, "data": base64.b64encode(piece).decode()}
        positions[strand] = position + len(piece)
        fields.pop("barrier", None)
