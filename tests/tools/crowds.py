#!/usr/bin/env python3
"""Makes inputs with very many files, threads, binaries or functions, and prints their total.

usage: crowds.py files DIR COUNT                    small ELF files, none of which is ever wanted
       crowds.py threads DIR COUNT                  DIR/perf.data: threads that all run one library
       crowds.py binaries DIR COUNT                 DIR/perf.data: one thread, libraries with DWARF
       crowds.py kernel_counts DIR COUNT VMLINUX    DIR/records: ranges in COUNT functions
       crowds.py kernel_samples DIR COUNT VMLINUX   DIR/records: samples all over its code

The total is of instructions for the recordings, and COUNT for the others. LOOPS in the environment
says how many loops a library has.
"""
import json
import os
import pathlib
import random
import re
import subprocess
import sys

import perfdata

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "assembler"))

from packets import Encoder  # noqa: E402

LOOPS = int(os.environ.get("LOOPS", 20))
BASE, CODE_OFFSET, BUILD_ID = 0x7000000000, 0x1000, bytes(range(1, 21))


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def library(directory):
    """The bytes of a library whose one function is LOOPS loops of two instructions."""
    source, linked = directory / "loops.S", directory / "loops.so"
    source.write_text(".globl loops\n.type loops, %function\nloops:\n" +
                      "1: nop\nb.ne 1b\n" * LOOPS + "b loops\n.size loops, . - loops\n")
    output_of("aarch64-linux-gnu-gcc", "-g", "-shared", "-nostdlib", "-o", linked, source,
              "-Wl,-Bsymbolic,-z,max-page-size=4096,-z,separate-code",
              f"-Wl,--build-id=0x{BUILD_ID.hex()}")
    return linked.read_bytes()


def write_copy(content, path, number):
    build_id = number.to_bytes(4, "big") + BUILD_ID[4:]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.replace(BUILD_ID, build_id))
    return build_id


def files(directory, count):
    content = library(directory)[:1024]  # the program headers and the note
    for number in range(count):
        write_copy(content, directory / str(number // 500) / f"lib{number}.so", number)
    return count


def start_recording():
    recording = perfdata.Recording()
    recording.trace_units([perfdata.ete(0)])
    recording.comm(1, "crowd", exec=True)
    return recording


def map_copy(recording, directory, content, number):
    address, path = BASE + 0x2000 * number, f"lib/lib{number}.so"
    build_id = write_copy(content, directory / path, number)
    recording.mmap(1, address, 0x1000, CODE_OFFSET, f"/{path}", build_id=build_id)
    return address


def finish_recording(recording, directory, visits):
    """In each visit, a thread and an address, every loop turns twice."""
    encoder = Encoder()
    encoder.sync()
    encoder.info()
    for tid, address in visits:
        encoder.resume(address, id=tid)
        encoder.atoms("EN" * LOOPS)
    recording.trace(1, bytes(encoder.data), perfdata.UNFRAMED)
    recording.write(directory / "perf.data")
    return len(visits) * LOOPS * 4


def threads(directory, count):
    recording = start_recording()
    address = map_copy(recording, directory, library(directory), 0)
    for tid in range(2, 2 + count):
        recording.fork(1, 1, tid=tid)
    return finish_recording(recording, directory, [(tid, address) for tid in range(2, 2 + count)])


def binaries(directory, count):
    recording, content = start_recording(), library(directory)
    return finish_recording(recording, directory, [
        (1, map_copy(recording, directory, content, number)) for number in range(count)])


def kernel_functions(vmlinux):
    """The file offset and size of each function in .text."""
    address, offset, size = (int(word, 16) for word in re.search(
        r" \.text +PROGBITS +(\w+) (\w+) (\w+)", output_of("readelf", "-SW", vmlinux)).groups())
    found = re.findall(r"(?m): (\w+) +(\d+) FUNC", output_of("readelf", "-sW", vmlinux))
    return sorted({(int(start, 16) - address + offset, int(length)) for start, length in found
                   if 0 <= int(start, 16) - address < size and int(length)})


def write_records(directory, records):
    with open(directory / "records", "w") as out:
        for record in ({"type": "begin", "version": 1}, *records, {"type": "end"}):
            print(json.dumps(record), file=out)


def kernel_counts(directory, count, vmlinux):
    chosen = sorted(random.Random(1).sample(kernel_functions(vmlinux), count))
    write_records(directory, [
        {"type": "image", "id": 0, "path": "/vmlinux", "file": vmlinux},
        *({"type": "range", "image": 0, "start": hex(start), "last": hex(start + size - 4),
           "insns": size // 4, "count": 100} for start, size in chosen)])
    return count


def kernel_samples(directory, count, vmlinux):
    draw, functions = random.Random(1), kernel_functions(vmlinux)
    write_records(directory, [
        {"type": "mmap", "pid": 1, "addr": hex(BASE), "size": 1 << 30, "offset": "0x0",
         "path": "/vmlinux", "file": vmlinux},
        *({"type": "sample", "pid": 1, "tid": 1, "count": 1,
           "stack": [hex(BASE + start + draw.randrange(0, size, 4))]}
          for start, size in draw.choices(functions, k=count))])
    return count


if __name__ == "__main__":
    actions = {action.__name__: action
               for action in (files, threads, binaries, kernel_counts, kernel_samples)}
    if len(sys.argv) < 4 or sys.argv[1] not in actions:
        sys.exit(__doc__)
    place = pathlib.Path(sys.argv[2])
    place.mkdir(exist_ok=True)
    print(actions[sys.argv[1]](place, int(sys.argv[3]), *sys.argv[4:]))
