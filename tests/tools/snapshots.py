#!/usr/bin/env python3
"""Writes a small Arm snapshot, and its trace in the other layouts that a buffer can have.

usage: snapshots.py DIRECTORY

Three sources run one loop. Two share frames.bin, and run 22 and 202 instructions; the third has
raw.bin, and runs 2002. port.bin and dstream.bin are frames.bin as a probe captures it;
uncounted.bin is dstream.bin with nothing in its trailers.
"""
import itertools
import pathlib
import sys

import perfdata

sys.path.append(str(pathlib.Path(__file__).parents[1] / "assembler"))
from image import CODE_OFFSET, Image  # noqa: E402
from packets import Encoder  # noqa: E402

APP = Image("app", 0x400000, [["main:", "nop", "2"], [".loop:", "nop"], ["b.ne", ".loop"], ["ret"]])
FRAME_SYNC, HALF_SYNC = b"\xff\xff\xff\x7f", b"\xff\x7f"

INDEX = """\
[snapshot]
version=1.0

[device_list]
device0=cpu0.ini
device1=cpu1.ini
device2=etm0.ini
device3=etm1.ini
device4=etm2.ini

[trace]
metadata=trace.ini
"""
METADATA = """\
[trace_buffers]
buffers=buffer0,buffer1

[buffer0]
name=ETR
file=frames.bin
format=coresight

[buffer1]
name=TRBE
file=raw.bin
format=source_data

[source_buffers]
ETM_0=ETR
ETM_1=ETR
ETM_2=TRBE

[core_trace_sources]
cpu_0=ETM_0
cpu_1=ETM_1
cpu_1=ETM_2
"""
CORE = """\
[device]
name=cpu_{}
class=core
type=Cortex-A53

[regs]
PC(size:64)=0x0

[dump]
file=code.bin
address=0x400000
length=0x14
"""
SOURCE = """\
[device]
name=ETM_{}
class=trace_source
type=ETM4

[regs]
TRCCONFIGR(id:0x4)=0x00000040
TRCTRACEIDR(id:0x10)=0x{:08x}
TRCIDR0(id:0x78)=0x28000ea1
TRCIDR1(id:0x79)=0x4100f403
TRCIDR2(id:0x7a)=0x20001088
TRCIDR8(id:0x60)=0x00000000
"""


def loop(passes):
    encoder = Encoder()
    encoder.start(APP.address)
    encoder.atoms("E" * (passes - 1) + "N")
    return bytes(encoder.data)


def cut(data, size):
    return [data[at:at + size] for at in range(0, len(data), size)]


def through_port(frames):
    """The capture starts in mid-frame, and the port idles between frames and inside them."""
    spaced = (FRAME_SYNC * 100 + frame[:6] + HALF_SYNC + frame[6:8] + HALF_SYNC + frame[8:]
              for frame in frames)
    return b"junk" + b"".join(spaced)


def in_dstream_blocks(port, counted=True):
    port += FRAME_SYNC * (-len(port) % 504 // 4)
    return b"".join(block + bytes([0, 0, 0, 0, 0, 0, 255 - number if counted else 0, 0])
                    for number, block in enumerate(cut(port, 504)))


def files():
    sources = cut(perfdata.frames(0x10, loop(10)), 16), cut(perfdata.frames(0x12, loop(100)), 16)
    frames = [frame for pair in itertools.zip_longest(*sources) for frame in pair if frame]
    elf = APP.elf(APP.labels.get)
    texts = {"snapshot.ini": INDEX, "trace.ini": METADATA}
    texts |= {f"cpu{n}.ini": CORE.format(n) for n in range(2)}
    texts |= {f"etm{n}.ini": SOURCE.format(n, 0x10 + 2 * n) for n in range(3)}
    return {name: text.encode() for name, text in texts.items()} | {
        "app": elf, "code.bin": elf[CODE_OFFSET:][:APP.size],
        "frames.bin": b"".join(frames), "raw.bin": loop(1000),
        "port.bin": through_port(frames), "dstream.bin": in_dstream_blocks(through_port(frames)),
        "uncounted.bin": in_dstream_blocks(through_port(frames), counted=False)}


if __name__ == "__main__":
    directory = pathlib.Path(sys.argv[1])
    directory.mkdir(exist_ok=True)
    for name, data in files().items():
        (directory / name).write_bytes(data)
