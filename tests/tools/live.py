#!/usr/bin/env python3
"""usage: live.py IN DIR BYTES PROCESSES

Writes to stdout, in perf's pipe format, a machine on which IN's program runs again and again until
it has made BYTES of trace. Meanwhile PROCESSES others come and go; each maps a file of its own, and
runs a loop in one of the libraries that are written to DIR/bin. DIR/total gets the number of
instructions in the loops, and how often IN ran.

All is prepared first, and the trace is not copied, so that this takes little CPU from its reader.
"""
import io
import math
import os
import pathlib
import sys
import tempfile

import enlarge
import perfdata

ROUND_NANOSECONDS = 10**7
FIRST_PID, PID_LIMIT = 2000, 32768


def come_and_go(recording, number, libraries):
    pid = FIRST_PID + number % (PID_LIMIT - FIRST_PID)
    library, address = libraries[number % len(libraries)], 0x7000000000 + 0x2000 * number
    recording.fork(pid, 1)
    recording.comm(pid, f"job{number}", exec=True)
    recording.mmap(pid, 0x400000, 0x1000, 0, f"/tmp/job{number}/a.out")
    recording.mmap(pid, address, 0x1000, enlarge.CODE_OFFSET, library.path,
                   build_id=bytes.fromhex(library.build_id))
    encoder = enlarge.Encoder()
    encoder.start(address, id=pid)
    encoder.atoms(enlarge.TURNS)
    return pid, bytes(encoder.data)


def take_bytes(recording):
    out = io.BytesIO()
    recording.write_records(out)
    recording.records.clear()
    return out.getvalue()


def add_round(recording, chunk, numbers, libraries):
    """Returns the round's records, but for the chunk's bytes and the end of the round."""
    aux, flags, payload = chunk
    recording.time += ROUND_NANOSECONDS
    recording.itrace_start(1, cpu=aux.cpu)
    jobs = [come_and_go(recording, number, libraries) for number in numbers]
    if jobs:
        recording.trace(1, b"".join(data for _, data in jobs), perfdata.UNFRAMED, aux.cpu)
        recording.records.pop()
    for pid, _ in jobs:
        recording.exit(pid)
    recording.itrace_start(aux.pid, cpu=aux.cpu)
    recording.trace(aux.pid, payload, flags, aux.cpu)
    recording.records.pop()
    recording.records[-1].payload = b""
    return take_bytes(recording)


def send(source, start, size):
    while size:
        sent = os.sendfile(sys.stdout.fileno(), source.fileno(), start, size)
        start, size = start + sent, size - sent


def main(source, directory, size, processes):
    recording, chunks = enlarge.take_apart(source)
    libraries, processes = enlarge.write_libraries(directory), int(processes)
    times = math.ceil(int(size) / sum(len(payload) for _, _, payload in chunks))
    count = times * len(chunks)
    loops = processes * len(enlarge.TURNS) * enlarge.LOOP_LENGTH
    pathlib.Path(directory, "total").write_text(f"{loops} {times}\n")
    with tempfile.NamedTemporaryFile(dir=directory) as store:
        recording.write_pipe(store.name)
        recording.records.clear()
        pieces, places = [(0, store.seek(0, os.SEEK_END))], []
        for _, _, payload in chunks:
            end = perfdata.Record(perfdata.FINISHED_ROUND, b"").pack([])
            places.append((store.tell(), store.write(payload + end)))
        for number in range(count):
            jobs = range(number * processes // count, (number + 1) * processes // count)
            records = add_round(recording, chunks[number % len(chunks)], jobs, libraries)
            pieces += [(store.tell(), store.write(records)), places[number % len(chunks)]]
        store.flush()
        for piece in pieces:
            send(store, *piece)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 5 else __doc__)
