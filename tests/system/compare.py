#!/usr/bin/env python3
"""usage: etm-decode ... | compare.py TRUTH [-v] [REGEX]

Compares, for each binary that REGEX matches, how often each instruction ran and each branch was
taken. "lost" is what the truth has and the profile lacks; "invented" is the reverse. Exit status 1
unless exact."""
import collections
import json
import os
import re
import sys

ENTRY = re.compile(r"([0-9a-f]+)(-|->)([0-9a-f]+):(\d+)$")
NAMES = {"[vdso]": "vdso.so"}
Difference = collections.namedtuple("Difference", "true lost invented")


def new_profile():
    return collections.defaultdict(lambda: (collections.Counter(), collections.Counter()))


def add_range(profile, name, first, last, count):
    for offset in range(first, last + 1, 4):
        profile[name][0][offset] += count


def read_truth(path):
    profile, pending = new_profile(), []
    for line in open(path):
        if entry := ENTRY.match(line):
            pending.append((entry[2], int(entry[1], 16), int(entry[3], 16), int(entry[4])))
        elif line.startswith("// /"):
            for arrow, a, b, count in pending:
                if arrow == "-":
                    add_range(profile, line[4:-1], a, b, count)
                else:
                    profile[line[4:-1]][1][a, b] += count
            pending = []
    return profile


def read_records(lines):
    profile, names = new_profile(), {}
    for r in map(json.loads, lines):
        if r["type"] == "image":
            base = re.sub(r"\.ko\..z$", ".ko", os.path.basename(r["path"]))
            names[r["id"]] = "vmlinux" if r.get("kind") == "kernel" else NAMES.get(base, base)
        elif r["type"] == "range":
            first, last = int(r["start"], 16), int(r["last"], 16)
            add_range(profile, names[r["image"]], first, last, r["count"])
        elif r["type"] == "branch":
            to = int(r["to"], 16) if r.get("to_image") == r["image"] else 0
            profile[names[r["image"]]][1][int(r["from"], 16), to] += r["count"]
    return profile


def differences(want, got, pattern=""):
    """{binary: [Difference of the instructions, and of the branches]}"""
    return {name: [Difference(w, w - g, g - w) for w, g in zip(want[name], got[name])]
            for name in sorted(want.keys() | got.keys()) if re.search(pattern, name)}


def spell(place):
    return "%x->%x" % place if isinstance(place, tuple) else f"{place:x}"


def main(truth, pattern="", verbose=False):
    found, exact = differences(read_truth(truth), read_records(sys.stdin), pattern), True
    print(f"{'':22}" + "".join(f"{what:>13}{'lost':>10}{'invented':>10}"
                               for what in ("instructions", "branches")))
    for name, rows in found.items():
        print(f"{name:22}" + "".join("%13d%10d%10d" % tuple(t.total() for t in r) for r in rows))
        for row in rows:
            for label, table in ("lost", row.lost), ("invented", row.invented):
                exact = exact and not table
                if verbose and table:
                    print(f"    {label}:", *(f"{spell(k)}:{n}" for k, n in table.most_common(6)))
    return not exact


if __name__ == "__main__":
    words = [w for w in sys.argv[1:] if w != "-v"]
    sys.exit(main(*words, verbose="-v" in sys.argv) if 1 <= len(words) <= 2 else __doc__)
