"""The function at a file offset, by readelf's symbols. Code outside them is named by its file."""
import bisect
import functools
import subprocess


@functools.cache
def functions(root, path):
    """(start, end, name) in file offsets, with one name for a function that has aliases."""
    listing = subprocess.run(["readelf", "-lsW", root + path], capture_output=True,
                             text=True, check=True).stdout
    rows = [line.split() for line in listing.splitlines()]
    code = next(row for row in rows if row[:1] == ["LOAD"] and "E" in row)
    bias = int(code[2], 16) - int(code[1], 16)
    found = {int(row[1], 16) - bias: (int(row[2], 0), row[7]) for row in rows
             if row[3:4] in (["FUNC"], ["IFUNC"]) and row[2] != "0" and row[6] != "UND"}
    return sorted((start, start + size, name) for start, (size, name) in found.items())


@functools.cache
def function_at(root, path, offset):
    index = bisect.bisect(functions(root, path), (offset + 1,))
    start, end, name = functions(root, path)[index - 1] if index else (0, 0, "")
    return f"{name}@{start:x}" if offset < end else path
