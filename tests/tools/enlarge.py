#!/usr/bin/env python3
"""Makes big recordings whose totals are known.

usage: enlarge.py repeat IN OUT TIMES     all the chunks of IN, TIMES over
       enlarge.py buffer IN OUT TIMES     the same as one chunk; IN must be one CPU's or raw
       enlarge.py processes DIR COUNT MAPS
       enlarge.py reuse DIR COUNT PIDS

The first two read IN.data and IN.truth, and write OUT.data and OUT.truth. The third writes
DIR/perf.data and DIR/bin: COUNT processes that each map ten libraries MAPS times in all, and run
code in every map. It prints the number of instructions. So does the last, whose COUNT processes
share PIDS pids and one chunk.
"""
import pathlib
import re
import struct
import sys

import perfdata

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "assembler"))

from case import read_cases  # noqa: E402
from image import CODE_OFFSET  # noqa: E402
from packets import Encoder  # noqa: E402

LIBRARY_COUNT, LOOP_LENGTH, TURNS, MAPS_PER_CHUNK, CPU_COUNT = 10, 4, "EEEN", 1000, 4


def take_apart(stem):
    """The recording with only its maps and names, and its chunks as (AUX record, flags, bytes)."""
    recording = perfdata.read(f"{stem}.data")
    announced = [record for record in recording.records if record.kind == perfdata.AUX]
    payloads = [record.payload for record in recording.records if record.kind == perfdata.AUXTRACE]
    dropped = perfdata.AUX, perfdata.AUXTRACE, perfdata.FINISHED_ROUND, perfdata.EXIT
    recording.records = [record for record in recording.records if record.kind not in dropped]
    return recording, [(aux, struct.unpack("<3Q", aux.body)[2], payload)
                       for aux, payload in zip(announced, payloads)]


def write_multiple(recording, source, out, times):
    recording.write(f"{out}.data")
    truth = pathlib.Path(f"{source}.truth").read_text()
    scaled = re.sub(r"(?m):(\d+)$", lambda count: f":{int(count[1]) * times}", truth)
    pathlib.Path(f"{out}.truth").write_text(scaled)


def repeat(source, out, times):
    recording, chunks = take_apart(source)
    for aux, flags, payload in chunks * int(times):
        recording.trace(aux.pid, payload, flags, aux.cpu)
    write_multiple(recording, source, out, int(times))


def buffer(source, out, times):
    recording, chunks = take_apart(source)
    aux, flags, _ = chunks[0]
    whole = perfdata.Repeat(b"".join(payload for _, _, payload in chunks), int(times))
    recording.trace(aux.pid, whole, flags, aux.cpu)
    write_multiple(recording, source, out, int(times))


def write_libraries(directory):
    text = "".join(f"image lib{i}\nloop{i}: nop {LOOP_LENGTH - 1}\n b.ne loop{i}\n"
                   for i in range(LIBRARY_COUNT))
    case, = read_cases(f"case libraries\n{text}")
    case.write_binaries(pathlib.Path(directory))
    return list(case.images.values())


def run_in_new_maps(recording, pid, numbers, libraries):
    """Each process has the libraries at addresses of its own."""
    encoder, cpu = Encoder(), pid % CPU_COUNT
    encoder.sync()
    encoder.info()
    for number in numbers:
        address = 0x7000000000 + 0x2000 * (pid + number)
        path = libraries[number % LIBRARY_COUNT].path
        recording.mmap(pid, address, 0x1000, CODE_OFFSET, path, cpu=cpu)
        encoder.resume(address, id=pid)
        encoder.atoms(TURNS)
    recording.itrace_start(pid, cpu=cpu)
    recording.trace(pid, bytes(encoder.data), perfdata.UNFRAMED, cpu)


def processes(directory, count, maps):
    count, maps, libraries = int(count), int(maps), write_libraries(directory)
    recording = perfdata.Recording()
    recording.trace_units([perfdata.ete(cpu) for cpu in range(CPU_COUNT)])
    for pid in range(1000, 1000 + count):
        recording.fork(pid, 1)
        recording.comm(pid, "worker", exec=True)
        for first in range(0, maps, MAPS_PER_CHUNK):
            run_in_new_maps(recording, pid, range(maps)[first:first + MAPS_PER_CHUNK], libraries)
        recording.exit(pid)
    for library in libraries:
        recording.build_id(library.path, bytes.fromhex(library.build_id))
    recording.write(f"{directory}/perf.data")
    print(count * maps * len(TURNS) * LOOP_LENGTH)


def reuse(directory, count, pids):
    count, libraries = int(count), write_libraries(directory)
    recording, encoder = perfdata.Recording(), Encoder()
    recording.trace_units([perfdata.ete(0)])
    recording.mmap(1, 0x400000, 0x1000, 0, "/bin/init")
    for life in range(count):
        pid, address = 1000 + life % int(pids), 0x7000000000 + 0x2000 * (life * 7919 % count)
        recording.fork(pid, 1)
        recording.comm(pid, "worker", exec=True)
        recording.mmap(pid, address, 0x1000, CODE_OFFSET, libraries[life % LIBRARY_COUNT].path)
        recording.exit(pid)
        encoder.start(address, id=pid)
        encoder.atoms(TURNS)
    recording.trace(1, bytes(encoder.data), perfdata.UNFRAMED)
    recording.write(f"{directory}/perf.data")
    print(count * len(TURNS) * LOOP_LENGTH)


if __name__ == "__main__":
    actions = {action.__name__: action for action in (repeat, buffer, processes, reuse)}
    if len(sys.argv) != 5 or sys.argv[1] not in actions:
        sys.exit(__doc__)
    actions[sys.argv[1]](*sys.argv[2:])
