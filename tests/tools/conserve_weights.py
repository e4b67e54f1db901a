#!/usr/bin/env python3
"""Draws streams of every kind, merges them in random trees, and asks for every format. What is in
the output and what is reported as left out must add up to what went in, and --strict must refuse
exactly when something is left out, other than the ends of a branch list.

usage: conserve_weights.py SEED TRIALS      in a directory with the demo's perf.data and root/
"""
import collections
import gzip
import json
import pathlib
import random
import re
import subprocess
import sys

DECODINGS = {"counts": "", "stacks": "--stacks", "contexts": "--stacks --stack-ranges",
             "calls": "--emit calls", "atoms": "--emit atoms", "listing": "--emit history"}
EVENTS_KEPT = 200
UNITS = {"instructions", "samples", "call records", "branch list entries", "listed records"}

# The demo was not built for these.
REFUSED = {"llvm-probe", "llvm-probe-cs", "propeller", "propeller-order"}


def run(*command, stdin=None):
    return subprocess.run(command, input=stdin, capture_output=True, timeout=60)


def decoded(options):
    stages = f"perf-split perf.data | etm-frames | etm-decode --symfs root {options}"
    lines = run("sh", "-c", f"{stages} | va-resolve --all-lines --disassemble").stdout.splitlines()
    events = [line for line in lines if re.match(rb'{"type":"(call|element)"', line)]
    surplus = set(events[EVENTS_KEPT:])
    return [json.loads(line) for line in lines if line not in surplus]


def weigh(records):
    """By etm-records(5). A range that names a stack repeats instructions of that stack."""
    weights = collections.Counter()
    for record in records:
        kind = record["type"]
        if kind == "range" and "stack" not in record:
            weights[kind] += record["count"] * record["insns"]
        elif kind in ("stack", "sample", "atoms"):
            weights[record.get("event", kind)] += record["count"]
        elif kind in ("call", "element"):
            weights[kind] += 1
    return weights


def draw_stream(draw, kind, models):
    if kind == "samples":
        frame = {"path": "/bin/demo", "offset": "0x200", "symbol": "sampled"}
        return [{"type": "begin", "version": 1}, *(
            {"type": "sample", "pid": 1, "tid": 1, "time": str(time), "stack": ["0x200"],
             "frames": [frame], "count": draw.randint(1, 9), "event": draw.choice("ab")}
            for time in range(1, draw.randint(2, 20))), {"type": "end"}]
    factor, records = draw.randint(1, 1000), [dict(record) for record in models[kind]]
    for record in records:
        if record["type"] in ("range", "branch", "stack", "atoms"):
            record["count"] *= factor if kind == "contexts" else draw.randint(1, 1000)
    return records


def merge_at_random(draw, names):
    """Returns the inputs that are left, each with the streams that are in it."""
    inputs = [(name, [name]) for name in names]
    for number in range(draw.randint(0, len(names))):
        draw.shuffle(inputs)
        cut = draw.randint(1, len(inputs))
        merged, inputs = inputs[:cut], inputs[cut:]
        result = run("fdo-aggregate", "--format", "ndjson", "--allow-empty", "-o", f"part{number}",
                     *(name for name, _ in merged))
        assert result.returncode == 0, result.stderr
        inputs.append((f"part{number}", sum((held for _, held in merged), [])))
    return inputs


def in_ranges(pattern):
    return lambda output: sum((int(last, 16) - int(start, 16) + 4) // 4 * int(count)
                              for start, last, count in re.findall(pattern, output.decode()))


def sum_of(pattern):
    return lambda output: sum(int(number.replace(",", ""))
                              for number in re.findall(pattern, output.decode()))


def fields(message):
    """The (number, value) pairs of a protocol buffer that has only varints and bytes."""
    data = iter(message)

    def varint(first):
        return first if first < 0x80 else first & 0x7f | varint(next(data)) << 7

    for byte in data:
        tag, value = varint(byte), varint(next(data))
        yield tag >> 3, bytes(next(data) for _ in range(value)) if tag & 7 else value


def in_pprof(output):
    """The first value of each sample is its count."""
    firsts = (next(value for number, value in fields(sample) if number == 2)
              for number, sample in fields(gzip.decompress(output)) if number == 2)
    return sum(next(fields(b"\x08" + first))[1] if isinstance(first, bytes) else first
               for first in firsts)


def in_records(output):
    return weigh(map(json.loads, output.splitlines())).total()


SUMMED = {
    **dict.fromkeys(["autofdo", "autofdo-0.19", "profgen"], in_ranges(r"(?m)^(\w+)-(\w+):(\d+)$")),
    "bolt": in_ranges(r"(?m)^F (\w+) (\w+) (\d+)$"),
    "top": sum_of(r"(?m)^ *[\d.]+% +(?:[\d.]+% +)?([\d,]+) .*/bin/demo$"),
    "folded": sum_of(r"(?m) (\d+)$"),
    "flamegraph": sum_of(r"<title>all&#10;([\d,]+)"),
    "callgrind": sum_of(r"(?m)^totals: (\d+)"),
    "pprof": in_pprof,
    "ndjson": in_records,
    "branch-list": lambda output: in_records(run("perf-split", stdin=output).stdout),
}

# Formats that go by source line or symbol are no sums. They must be those of the ranges alone.
OF_RANGES = {"llvm", "llvm-cs", "gcc", "lcov", "symbol-order", "call-graph", "annotate"}

# Formats that follow their input in order show all of one of these selections.
IN_ORDER = {**dict.fromkeys(["timeline", "perfetto"], [["call"], ["a"], ["b"]]),
            "latency": [["call"]], "history": [["call", "element"]]}


def left_out(errors):
    amounts = re.findall(r"left out (\d+) ([a-z ]+):", errors.decode())
    assert {unit for _, unit in amounts} <= UNITS, amounts
    return sum(int(amount) for amount, _ in amounts)


def arriving(inputs, streams, kinds):
    """A partial profile holds neither calls nor listings."""
    return sum(streams[each][kind] for name, held in inputs for each in held for kind in kinds
               if each == name or kind not in ("call", "element"))


def check_format(name, inputs, streams):
    names = [name for name, _ in inputs]
    result = run("fdo-aggregate", "--format", name, *names)
    if result.returncode:
        assert result.returncode == 1 and result.stderr and not looks_whole(result.stdout), result
        return False
    total = sum(weights.total() for weights in streams.values())
    written = total - left_out(result.stderr)
    if name in SUMMED:
        assert written == SUMMED[name](result.stdout), result.stderr.decode()
    elif name in OF_RANGES:
        taken = [each for each in streams if each.startswith(("counts", "contexts"))]
        assert written == sum(streams[each].total() for each in taken), result.stderr.decode()
        assert run("fdo-aggregate", "--format", name, *taken).stdout == result.stdout
    else:
        assert written in [arriving(inputs, streams, kinds) for kinds in IN_ORDER[name]], \
            result.stderr.decode()
    strict = run("fdo-aggregate", "--strict", "--format", name, *names)
    unlisted = sum(weights["unlisted"] for weights in streams.values())
    assert strict.returncode == (written + unlisted < total), strict.stderr.decode()
    return True


def looks_whole(output):
    """A refusal may leave the start of a timeline behind, but never its end."""
    return output.rstrip().endswith(b"]}")


def main(seed, trials):
    models = {kind: decoded(options) for kind, options in DECODINGS.items()}
    options = run("fdo-aggregate", "--list-options").stdout.decode()
    formats = re.search(r"--format\t-\t(\S+)", options)[1].split("|")
    unwritten = set(formats) - REFUSED
    for trial in range(seed, seed + trials):
        draw, streams = random.Random(trial), {}
        kinds = [*DECODINGS, "samples"]
        for number, kind in enumerate(draw.sample(kinds, draw.randint(2, len(kinds))) +
                                      draw.choices(kinds, k=2)):
            records = draw_stream(draw, kind, models)
            streams[f"{kind}{number}"] = weigh(records) + collections.Counter(
                unlisted=records[-1].get("unlisted_instructions", 0))
            pathlib.Path(f"{kind}{number}").write_text("\n".join(map(json.dumps, records)) + "\n")
        inputs = merge_at_random(draw, list(streams))
        for name in formats:
            try:
                unwritten -= {name} if check_format(name, inputs, streams) else set()
            except AssertionError as failure:
                sys.exit(f"seed {trial}, --format {name} of {inputs}: {failure}")
    if unwritten:
        sys.exit(f"no trial gave a profile for {unwritten}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
