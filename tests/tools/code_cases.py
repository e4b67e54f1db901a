"""Writes recordings of the programs in tests/programs/code, which are built in this directory.

usage: code_cases.py NAME...
"""
import os
import pathlib
import struct
import subprocess
import sys
import zipfile

import perfdata as pd

sys.path.append(str(pathlib.Path(__file__).parents[1] / "assembler"))
from packets import Encoder  # noqa: E402

LIBRARY_ID = bytes.fromhex("0123456789abcdef0123456789abcdef")
BASE, PAGE = 0x7f00000000, 0x1000
SLIDE, MODULE = 0x2a00000, 0xffff800012000000


def symbols(path, shift=0):
    listing = subprocess.check_output(["aarch64-linux-gnu-nm", path], text=True)
    return {words[2]: int(words[0], 16) + shift
            for words in map(str.split, listing.splitlines()) if len(words) == 3}


def recording():
    r = pd.Recording()
    r.trace_units([pd.ete(0)])
    r.comm(7, "app", exec=True)
    r.itrace_start(7)
    return r


def trace(r, start, atoms, **context):
    packets = Encoder()
    packets.start(start, **context)
    packets.atoms(atoms)
    r.trace(7, bytes(packets.data), pd.UNFRAMED)
    return r


def library():
    """The library is linked at 0x10000, from offset 0."""
    r = recording()
    r.mmap(7, BASE, PAGE, 0, "/opt/lib/libwork.so")
    r.build_id("/opt/lib/libwork.so", LIBRARY_ID)
    trace(r, symbols("libwork.so", BASE - 0x10000)["work"], "EE").write("library.data")


def apk():
    """The stored library starts at offset 0x2000, after a decoy, as zipalign would leave it."""
    code = pathlib.Path("libwork.so").read_bytes()
    with zipfile.ZipFile("base.apk", "w") as archive:
        archive.writestr("classes.dex", b"dex\n035")
        entry = zipfile.ZipInfo("lib/arm64-v8a/libwork.so")
        padding = 2 * PAGE - archive.fp.tell() - zipfile.sizeFileHeader - len(entry.filename) - 4
        entry.extra = struct.pack("<HH", 0xd935, padding) + bytes(padding)
        archive.writestr(entry, code)
        archive.writestr("lib/arm64-v8a/libpacked.so", code, zipfile.ZIP_DEFLATED)


def kernel_recording(anchor="_text"):
    names, r = symbols("vmlinux", SLIDE), recording()
    r.kernel_mmap(names[anchor], 0x10000, names[anchor], f"[kernel.kallsyms]{anchor}")
    return names, r


def kaslr():
    for anchor in "_text", "_stext":
        names, r = kernel_recording(anchor)
        trace(r, names["schedule"], "E", el=1).write(f"kaslr{anchor}.data")


def branch(source, target):
    return struct.pack("<I", 0x14000000 | (target - source) // 4 % 2**26)


def poke():
    """The key is off, then on for two passes, then off again."""
    names, r = kernel_recording()
    key = names["schedule"] + 4
    off, on = struct.pack("<I", 0xd503201f), branch(key, names["slow"])
    for old, new, passes, atoms in (None, off, 1, "E"), (off, on, 2, "EE"), (on, off, 1, "E"):
        if old:
            r.poke(key, old, new)
        r.itrace_start(7)
        for _ in range(passes):
            trace(r, names["schedule"], atoms, el=1)
        r.switch(7, out=True)
    r.write("poke.data")


def core_file(address, code):
    header = struct.pack("<4s5B7xHHI3QI6H", b"\x7fELF", 2, 1, 1, 0, 0, 4, 183, 1, 0, 64, 0, 0,
                         64, 56, 1, 0, 0, 0)
    return header + struct.pack("<II6Q", 1, 7, 120, address, 0, len(code), len(code), 1) + code


def kcore():
    """As `perf record --kcore` leaves it, with the key on."""
    names, r = kernel_recording()
    subprocess.check_call(["aarch64-linux-gnu-objcopy", "-Obinary", "-j.head.text", "-j.text",
                           "vmlinux", "Image"])
    code, key = bytearray(pathlib.Path("Image").read_bytes()), names["schedule"] + 4
    code[key - names["_text"]:key - names["_text"] + 4] = branch(key, names["slow"])
    os.makedirs("kcore.data/kcore_dir")
    pathlib.Path("kcore.data/kcore_dir/kcore").write_bytes(core_file(names["_text"], code))
    pathlib.Path("kcore.data/kcore_dir/kallsyms").write_text(
        "".join(f"{names[name]:x} T {name}\n"
                for name in ("_text", "_stext", "schedule", "slow", "printk")))
    trace(r, names["schedule"], "EE", el=1).write("kcore.data/data")


def module():
    _, r = kernel_recording()
    r.kernel_mmap(MODULE, 0x4000, 0, "/lib/modules/6.1/my-driver.ko")
    trace(r, MODULE, "EEEE", el=1).write("module.data")


def kpti():
    """Into the kernel through the second table of vectors, and out again."""
    names, r, packets, alias = symbols("kpti", SLIDE), recording(), Encoder(), 0xffffffffff5f4000
    r.kernel_mmap(names["_stext"], 0x1000, names["_stext"], "[kernel.kallsyms]_stext")
    packets.start(alias + 0xc00, el=1)
    packets.atoms("E")
    for target in names["ret_to_user"], alias + 0x1000:
        packets.atoms("E")
        packets.address(target)
    packets.atoms("E")
    r.trace(7, bytes(packets.data), pd.UNFRAMED)
    r.write("kpti.data")


def far():
    """Each call takes three atoms: its own, its PLT entry's and the return's."""
    (names, r), packets, start = kernel_recording(), Encoder(), MODULE + (1 << 30)
    r.kernel_mmap(start, 0x4000, 0, "/lib/modules/6.1/far.ko")
    packets.start(start, el=1)
    for i, callee in enumerate(("schedule", "printk", "schedule")):
        for atoms, target in ("EE", names[callee]), ("E", start + 4 * i + 4):
            packets.atoms(atoms)
            packets.address(target)
    r.trace(7, bytes(packets.data), pd.UNFRAMED)
    r.write("far.data")


def behind_plt():
    """The kernel made the PLT, which comes first, 192 bytes long."""
    names, r = kernel_recording()
    r.kernel_mmap(MODULE, 0x4000, 0, "/lib/modules/6.1/behind.ko")
    pathlib.Path("kallsyms").write_text(f"{names['_text']:x} T _text\n"
                                        f"{MODULE + 192:x} t probe\t[behind]\n")
    trace(r, MODULE + 192, "EEEE", el=1).write("behind_plt.data")


def shared_id():
    _, r = kernel_recording()
    for start, name in (MODULE, "my-driver"), (MODULE + 0x4000, "other"):
        r.kernel_mmap(start, 0x4000, 0, f"/lib/modules/6.1/{name}.ko")
        r.build_id(f"/lib/modules/6.1/{name}.ko", LIBRARY_ID)
    trace(r, MODULE, "EEEE", el=1).write("shared_id.data")


def idle():
    for name, first_id in ("idle", 7), ("no_ids", 0):
        (names, r), packets = kernel_recording(), Encoder()
        r.mmap(7, BASE, PAGE, 0, "/bin/app")
        for function, context_id in ("schedule", first_id), ("printk", 0):
            packets.start(names[function], id=context_id, el=1)
            packets.atoms("E")
        r.trace(7, bytes(packets.data), pd.UNFRAMED)
        r.write(f"{name}.data")


def module32():
    """.text has 6 bytes, so .text.other starts at 8, and thumb_entry at 16."""
    r, packets, start = recording(), Encoder(), 0xbf000000
    r.kernel_mmap(start, 0x4000, 0, "/lib/modules/6.1/old.ko")
    packets.start(start, el=1, aarch32=True)
    packets.atoms("EE")
    packets.address(start + 16, thumb=True)
    packets.atoms("EE")
    r.trace(7, bytes(packets.data), pd.UNFRAMED)
    r.write("module32.data")


CASES = {case.__name__: case for case in (library, apk, kaslr, poke, kcore, module, kpti, far,
                                          behind_plt, shared_id, idle, module32)}
if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        CASES[wanted]()
