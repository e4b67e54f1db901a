#!/usr/bin/env python3
"""usage: trace_counts.py CORPUS PREFIX [CASE STREAM TRACE_ID COLUMN OURS GAP]...

Compares etm-decode with the trace rows of CORPUS/counts.tsv whose case begins with PREFIX: packets,
and with each engine instructions and exceptions. Where a later OpenCSD measured a buffer too, its
totals are the ones that count. Six more words excuse one figure: we must give OURS instead, and a
gap for the reason GAP. Either may be "-", for no demand."""
import collections
import csv
import json
import subprocess
import sys

TOTALS = ("instructions", "exceptions")


def run(command, text=None):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, check=True).stdout


def strands(path):
    """For each unit in each chunk: its trace id, and a stream that has no other trace."""
    lines = run(["etm-frames", "--quiet"], run(["perf-split", "--quiet", path])).splitlines(True)
    records = [json.loads(line) for line in lines]
    ids = {each["id"]: each.get("trace_id") for each in records if each["type"] == "unit"}
    keys = [(each["chunk"], each["unit"]) if each["type"] == "trace" else None for each in records]
    kept = [(line, key) for line, key, each in zip(lines, keys, records)
            if each["type"] not in ("gap", "symbol", "end")]
    return [(ids[wanted[1]],
             b"".join(line for line, key in kept if key in (None, wanted)) + b'{"type":"end"}\n')
            for wanted in dict.fromkeys(filter(None, keys))]


def decode(corpus, streams, *options):
    """The output for each stream, and its end record."""
    output = run(["etm-decode", "--quiet", "--symfs", f"{corpus}/simpleperf/etm", *options],
                 b"".join(streams))
    parts = output.split(b'{"type":"begin"')[1:]
    return [(part, json.loads(part.rsplit(b"\n", 2)[1])) for part in parts]


def count_packets(listing):
    fillers = listing.count(b'"kind":"unsynced"') + listing.count(b'"kind":"padding"')
    return listing.count(b'"type":"packet"') - fillers


def measure(corpus, case, engine):
    ids, streams = zip(*strands(f"{corpus}/{case}"))
    ends = [end for _, end in decode(corpus, streams, "--engine", engine)]
    if engine == "auto":
        for end, (listing, _) in zip(ends, decode(corpus, streams, "--emit", "packets")):
            end["packets"] = count_packets(listing)
    return [dict(end, trace_id=trace_id) for trace_id, end in zip(ids, ends)]


def strands_of(row, unused):
    """Rows are in the order of the buffers, and tell their sizes."""
    if row["stream"] == "all buffers":
        return unused
    for index, end in enumerate(unused):
        if end.get("trace_bytes") == int(row["bytes"]) and \
                row["trace_id"] in ("raw", f"0x{end['trace_id'] or 0:02x}"):
            return [unused.pop(index)]
    sys.exit(f"{row['case']}: no trace has the size of {row['stream']} {row['trace_id']}")


def differences(rows, ends, excuses, columns):
    newer = {row["stream"] for row in rows if "2026" in row["measured_by"]}
    unused = collections.defaultdict(lambda: list(ends))
    for row in rows:
        ours = strands_of(row, unused[row["measured_by"]])
        outdated = "2026" not in row["measured_by"] and {row["stream"], "all buffers"} & newer
        for column in (name for name in columns if not (outdated and name in TOTALS)):
            name = (row["case"], row["stream"], row["trace_id"], column)
            wanted, gap = excuses.get(name, (row[column], "-"))
            got = sum(end.get(column, 0) for end in ours)
            if wanted not in ("-", str(got)):
                yield f"{' '.join(name)}: {got}, should be {wanted}"
            if gap != "-" and not any(gap in end.get("gap_reasons", {}) for end in ours):
                yield f"{' '.join(name)}: no gap for the reason {gap}"


def main(corpus, prefix, *words):
    excuses = {words[i:i + 4]: words[i + 4:i + 6] for i in range(0, len(words), 6)}
    cases, found = collections.defaultdict(list), []
    with open(f"{corpus}/counts.tsv") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            if row["stream"] != "records" and row["case"].startswith(prefix):
                cases[row["case"]].append(row)
    for case, rows in cases.items():
        for engine, columns in ("auto", ("packets", *TOTALS)), ("opencsd", TOTALS):
            ends = measure(corpus, case, engine)
            found += [f"{engine}: {line}" for line in differences(rows, ends, excuses, columns)]
    print(*found, f"{sum(map(len, cases.values()))} rows, {len(found)} differences", sep="\n")
    return bool(found) or not cases


sys.exit(main(*sys.argv[1:]) if len(sys.argv) % 6 == 3 else __doc__)
