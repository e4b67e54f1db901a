"""What filters and --compat cost, beside the same pipeline without them."""
import argparse
import json
import subprocess
from pathlib import Path

from common import (Contender, Failure, cat_floor, check_profile, check_total, instructions_in,
                    measure, paired_ratio, pipeline, print_table, print_target, take_turns)

FILTER_LIMIT, COMPAT_LIMIT = 1.3, 2
PIDS = range(1000, 1004)  # of the mixed workloads


def middle_time(recording: Path) -> int:
    """In nanoseconds, inside the middle chunk."""
    text = subprocess.run(["perf-split", recording], check=True, capture_output=True).stdout
    chunks = [json.loads(line) for line in text.splitlines() if line.startswith(b'{"type":"aux"')]
    middle = chunks[len(chunks) // 2]
    return (int(middle["start_time"]) + int(middle["time"])) // 2


def in_seconds(nanoseconds: int) -> str:
    return f"{nanoseconds // 10**9}.{nanoseconds % 10**9:09}"


def check_parts(args: argparse.Namespace, name: str, parts: list[list[str]], scratch: Path) -> None:
    """The parts, decoded one by one and merged, must be the truth."""
    files = [scratch / f"part{index}" for index in range(len(parts))]
    for options, file in zip(parts, files):
        measure(pipeline(args.workloads / f"{name}.data", args.workloads / "root", "ndjson",
                         options), file)
    if len(files) > 1 and not all(map(instructions_in, files)):
        raise Failure(f"{name}: one of {parts} selects nothing")
    measure([["fdo-aggregate", *files]], scratch / "merged")
    check_profile(args.workloads / f"{name}.truth", scratch / "merged")


def check_compat(args: argparse.Namespace, name: str, plain: Path, scratch: Path) -> None:
    """Its branches differ from the truth by design, but its instructions do not."""
    measure(pipeline(args.workloads / f"{name}.data", args.workloads / "root", "ndjson",
                     ["--compat", "simpleperf"]), scratch / "compat")
    check_total(f"{name} with --compat", instructions_in(scratch / "compat"),
                check_profile(args.workloads / f"{name}.truth", plain))


def filters_for(args: argparse.Namespace, name: str) -> list[list[list[str]]]:
    """Each is a list of options that together select everything. The first is timed."""
    if name.startswith("mixed"):
        return [[["--pid", str(pid)] for pid in PIDS], [["--tid", str(pid)] for pid in PIDS],
                [["--exclude-perf"]]]
    middle = middle_time(args.workloads / f"{name}.data")
    return [[["--time", f"{in_seconds(middle + 1)},"], ["--time", f",{in_seconds(middle)}"]]]


def run(args: argparse.Namespace, scratch: Path) -> None:
    rows, ratios = [["", "wall s", "without s", "cat s", "ratio"]], []
    for name in ("mixed", "mixed-dense", "lua-dense"):
        recording, symfs = args.workloads / f"{name}.data", args.workloads / "root"
        filters = filters_for(args, name)
        uses = [parts[0] for parts in filters] + [["--compat", "simpleperf"]]
        plain, *others = (Contender(pipeline(recording, symfs, "autofdo", use), scratch / str(i))
                          for i, use in enumerate([list[str](), *uses]))
        floor = cat_floor(recording, scratch)
        take_turns(args.runs, [floor, plain, *others])
        for parts in filters:
            check_parts(args, name, parts, scratch)
        check_compat(args, name, plain.output, scratch)
        for use, other in zip(uses, others):
            ratios.append((use[0], paired_ratio(other, plain)))
            rows.append([f"{name} {use[0]}",
                         *(f"{each.median.wall:.3f}" for each in (other, plain, floor)),
                         f"{ratios[-1][1]:.2f}"])
    print_table("Options of etm-decode; the parts that a filter selects add up to the truth", rows)
    for title, limit in ("filters", FILTER_LIMIT), ("--compat", COMPAT_LIMIT):
        is_compat = title == "--compat"
        worst = max(ratio for option, ratio in ratios if (option == "--compat") == is_compat)
        print_target(f"{title}: at most {worst:.2f} times as long (limit {limit})", worst <= limit)
