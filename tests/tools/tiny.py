"""Small recordings of programs that are a line of assembly, for `python3 -c` in a test."""
import os

from image import Image
from packets import Encoder
from perfdata import *  # noqa: F401, F403
from perfdata import TIMESTAMPS, Recording, ete

TEXT = 0x400000
VMID_IS_TID = 1 << 7 | 1 << 15


def binary(name, text, file=None):
    """Writes root/bin/NAME, whose code is at offset 0x1000. Instructions end in semicolons."""
    image = Image(name, TEXT, [line.split() for line in text.split(";")])
    os.makedirs("root/bin", exist_ok=True)
    with open(f"root/{file or 'bin/' + name}", "wb") as out:
        out.write(image.elf(lambda label: image.labels[label]))
    return image


def machine(cpus=1, configr=VMID_IS_TID | TIMESTAMPS):
    """Its timestamps are nanoseconds on the recording's clock."""
    recording = Recording()
    recording.trace_units([ete(cpu, configr, extra=[1]) for cpu in range(cpus)], version=2)
    recording.time_conv()
    return recording


def spawn(recording, pid, image, parent=1, at=TEXT):
    recording.fork(pid, parent)
    recording.comm(pid, image.name, exec=True)
    recording.mmap(pid, at, 0x1000, 0x1000, image.path, build_id=bytes.fromhex(image.build_id))


def loop(turns, at=TEXT, **context):
    """The trace of a program that starts with a branch to itself."""
    encoder = Encoder()
    encoder.start(at, **{"id": None, **context})
    encoder.atoms("E" * (turns - 1) + "N")
    return bytes(encoder.data)
