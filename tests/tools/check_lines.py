#!/usr/bin/env python3
"""usage: check_lines.py BINARY <RECORDS

Compares the `function` records on standard input with what llvm-symbolizer says of every
instruction of every function symbol in BINARY, and prints how many had source."""
import json
import os
import subprocess
import sys

CALL = "parent", "call_file", "call_line", "call_discriminator"


def output(*command, text=""):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def our_frames(function):
    """Yields (file offset, frames), innermost first."""
    scopes = {0: function, **{scope["id"]: scope for scope in function.get("inlined", [])}}
    files = [""] + function["files"]
    for at, size, number, file, line, discriminator, _ in function["rows"]:
        frames = []
        while True:
            scope = scopes[number]
            declaration = scope.get("name"), scope.get("line", 0)
            frames.append((*declaration, files[file], line, discriminator))
            if not number:
                break
            number, file, line, discriminator = (scope.get(key, 0) for key in CALL)
        for offset in range(at, at + size, 4):
            yield int(function["start"], 16) + offset, frames


def their_frames(answer):
    return [(frame["FunctionName"], frame["StartLine"], os.path.normpath(frame["FileName"]),
             frame["Line"], frame["Discriminator"]) for frame in answer["Symbol"]]


def main(binary):
    records = [json.loads(line) for line in sys.stdin]
    image = next(record for record in records if record["type"] == "image")
    code = next(segment for segment in image["segments"] if segment.get("exec"))
    shift = int(code["vaddr"], 16) - int(code["offset"], 16)
    ours = {}
    for record in records:
        for offset, frames in our_frames(record) if record["type"] == "function" else ():
            assert offset + shift not in ours, f"two rows hold {offset:#x}"
            ours[offset + shift] = frames
    symbols = (line.split() for line in output("llvm-nm-19", "-S", binary).splitlines())
    addresses = sorted({address for symbol in symbols if len(symbol) == 4 and symbol[2] in "tTW"
                        for start in [int(symbol[0], 16)]
                        for address in range(start, start + int(symbol[1], 16), 4)})
    answers = output("llvm-symbolizer-19", "--output-style=JSON", "--no-demangle", "--obj", binary,
                     text="".join(f"{address:#x}\n" for address in addresses))
    known = 0
    for address, answer in zip(addresses, answers.splitlines(), strict=True):
        theirs = their_frames(json.loads(answer))
        if not theirs[-1][1] and address not in ours:
            continue
        found = ours.get(address, [])
        # It has no declaration line for GCC's lambdas, which we take from the line table.
        if len(found) == len(theirs):
            theirs = [(name, declared or own[1], *rest)
                      for (name, declared, *rest), own in zip(theirs, found)]
        # For the outermost function llvm-symbolizer prefers the ELF symbol to DWARF's name.
        if found[:-1] != theirs[:-1] or not found or found[-1][1:] != theirs[-1][1:]:
            sys.exit(f"{address:#x}: we have {found}, llvm-symbolizer {theirs}")
        known += 1
    print(known)


main(*sys.argv[1:])
