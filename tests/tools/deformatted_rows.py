#!/usr/bin/env python3
"""Compares `perf-split | etm-frames` with the bytes and sha256_16 columns of counts.tsv.

usage: deformatted_rows.py CORPUS
"""
import base64
import collections
import csv
import hashlib
import itertools
import json
import pathlib
import subprocess
import sys

Stream = collections.namedtuple("Stream", "trace_id size digest")


def streams(recording):
    """One for each chunk and trace unit, in order."""
    text = subprocess.check_output(
        ["bash", "-o", "pipefail", "-c", 'perf-split --quiet "$0" | etm-frames', recording])
    units, data = {}, collections.defaultdict(bytes)
    for record in map(json.loads, text.splitlines()):
        if record["type"] == "unit":
            units[record["id"]] = record
        # The rows leave out software trace, such as an STM's.
        if record["type"] == "trace" and units[record["unit"]]["protocol"] not in ("stm", "itm"):
            data[record["chunk"], record["unit"]] += base64.b64decode(record["data"])
    return [Stream(units[unit].get("trace_id"), len(raw), hashlib.sha256(raw).hexdigest()[:16])
            for (_, unit), raw in sorted(data.items())]


def agrees(row, stream):
    if row["trace_id"] == "raw":
        return stream.size == int(row["bytes"])
    return stream == (int(row["trace_id"], 16), int(row["bytes"]), row["sha256_16"])


def check(recording, rows):
    """Each stream must have a row of its own. The newer OpenCSD's rows repeat some, or sum them."""
    found = streams(recording)
    unmatched = list(found)
    for row in rows:
        if row["stream"] == "all buffers":
            matches = sum(stream.size for stream in found) == int(row["bytes"])
        else:
            candidates = unmatched + found * row["measured_by"].endswith("2026")
            matches = next((stream for stream in candidates if agrees(row, stream)), None)
            if matches in unmatched:
                unmatched.remove(matches)
        if not matches:
            yield f"{recording}: {row['stream']} {row['trace_id']} is not among {found}"
    if unmatched:
        yield f"{recording}: no row has {unmatched}"


def main(corpus):
    with open(corpus / "counts.tsv") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["stream"] != "records"]
    faults = [fault for case, its_rows in itertools.groupby(rows, lambda row: row["case"])
              for fault in check(corpus / case, its_rows)]
    print("\n".join(faults) or f"{len(rows)} rows agree")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(pathlib.Path(sys.argv[1])))
