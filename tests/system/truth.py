"""Turns the plugin's counts into counts by file offset. It owes nothing to perf's records."""
import bisect
import lzma
import pathlib
import struct
import subprocess
import sys
import zlib

sys.path.append(str(pathlib.Path(__file__).parents[1] / "truth"))
from counts import Counts  # noqa: E402

PAGE, PLT_LIMIT, UNKNOWN_KERNEL = 4096, 4096, "unknown-kernel"


def code_sections(elf):
    """{name: (address, offset, size)}"""
    if elf[:5] != b"\x7fELF\2":
        return {}
    at, count, names = struct.unpack_from("<Q12xHH", elf, 40)
    sections = list(struct.iter_unpack("<IIQQQQ24x", elf[at:at + 64 * count]))
    text = elf[sections[names][4]:][:sections[names][5]]
    return {text[s[0]:text.index(0, s[0])].decode(): s[3:] for s in sections if s[2] & 4}


def read_counts(raw):
    with open(raw / "counts") as counts:
        return [(kind, *(int(field, 16) for field in fields))
                for kind, *fields in map(str.split, counts)]


class Places:
    def __init__(self, args, raw):
        self.pages, self.extent, self.spans = {}, {}, []
        files = [path for path in (args.out / "root").rglob("*")
                 if path.is_file() and not path.is_symlink()]
        for path in files:
            if ".ko" not in path.suffixes:
                self.add_program(path)
        self.add_modules(raw, {path.name.split(".")[0].replace("-", "_"): path
                               for path in files if ".ko" in path.suffixes})
        self.add_kernel(raw, args.guest / "vmlinux")

    def add_program(self, path):
        data = path.read_bytes()
        if sections := code_sections(data).values():
            first, end = min(s[1] for s in sections), max(s[1] + s[2] for s in sections)
            self.extent[path.name] = range(first, end)
            for at in range(first & -PAGE, end, PAGE):
                self.pages[zlib.crc32(data[at:at + PAGE].ljust(PAGE, b"\0"))] = path.name, at

    def add_modules(self, raw, modules):
        texts = {}
        for line in open(raw / "sections"):
            file, address = line.split(":")
            (*_, module, _, section), address = file.split("/"), int(address, 16)
            path = modules[module]
            data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            _, offset, size = code_sections(data)[section]
            texts.setdefault(module, address)
            if section == ".plt":  # the loader writes it, so it is counted past the file's end
                offset, size = len(data) + address - texts[module], PLT_LIMIT
            if not section.startswith(".init"):  # freed, and perhaps another module's by now
                self.spans.append((address, size, path.name.removesuffix(".xz"), offset))

    def add_kernel(self, raw, vmlinux):
        linked = code_sections(vmlinux.read_bytes())
        stext = next(int(line.split()[0], 16) for line in open(raw / "kallsyms")
                     if line.endswith(" _stext\n"))
        self.spans += [(at + stext - linked[".text"][0], size, "vmlinux", offset)
                       for at, offset, size in linked.values()]
        self.spans.sort()
        for kind, source, distance, _ in read_counts(raw):
            leaves = kind == "B" and source >> 63 and (source + distance) % 2**64 >> 63 == 0
            if leaves and self.locate(source)[0] == UNKNOWN_KERNEL:
                self.add_trampoline(vmlinux, linked[".rodata.text"], source)

    def add_trampoline(self, vmlinux, section, eret):
        """KPTI's, at an alias. The way out to user space is on the page that has its exit."""
        listing = subprocess.check_output(["aarch64-linux-gnu-nm", vmlinux], text=True)
        symbols = {words[2]: int(words[0], 16)
                   for words in map(str.split, listing.splitlines()) if len(words) == 3}
        start, end = symbols["__entry_tramp_text_start"], symbols["__entry_tramp_text_end"]
        way_out = symbols.get("tramp_exit") or symbols["tramp_exit_native"]
        alias = (eret & -PAGE) - (way_out - start & -PAGE)
        bisect.insort(self.spans, (alias, end - start, "vmlinux", start - section[0] + section[1]))

    def locate(self, place):
        if place >> 63 == 0:
            name, at = self.pages.get(place // PAGE, ("unknown-user", place & -PAGE))
            return name, at + place % PAGE
        start, size, name, offset = self.spans[bisect.bisect(self.spans, (place + 1,)) - 1]
        if 0 <= place - start < size:
            return name, place - start + offset
        return UNKNOWN_KERNEL, place

    def target(self, place, distance):
        (name, offset), distance = self.locate(place), distance - (distance >> 63 << 64)
        if place >> 63:
            other, to = self.locate((place + distance) % 2**64)
            return to if other == name else 0
        return offset + distance if offset + distance in self.extent.get(name, ()) else 0


def write(args, raw):
    places, counts = Places(args, raw), Counts(args.out / "root")
    with open(args.out / "threads", "w") as threads:
        for kind, first, second, count in read_counts(raw):
            if kind == "T":
                print(first, second, count, file=threads)
                continue
            name, offset = places.locate(first)
            other = offset + second - first if kind == "R" else places.target(first, second)
            counts.binaries[f"/{name}"][kind][offset, other] += count
    counts.write_truth(args.out / "truth")
