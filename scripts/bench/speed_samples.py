"""Sampled recordings beside perf. They are made on the first run, and kept with the workloads."""
import argparse
import re
import subprocess
from pathlib import Path

from common import (MEMORY_LIMIT_MB, ROOT, Command, Contender, Failure, paired_ratio, print_table,
                    print_target, take_turns)

RECORDS, STACKS, TARGET = 5_000_000, 178_000, 2
WORKLOAD = "sqlite"
STACKS_PER_SECOND = 20_000
MOST_RUNS = 3

Race = tuple[str, Contender, Contender]


def made_once(path: Path, *commands: Command) -> Path:
    """The last command writes the file that is appended to it."""
    if not path.exists():
        partial = path.with_suffix(".partial")
        for command in [*commands[:-1], [*commands[-1], partial]]:
            subprocess.run(command, check=True)
        partial.rename(path)
    return path


def race(args: argparse.Namespace, name: str, ours: Command, perfs: Command, scratch: Path) -> Race:
    contenders = (Contender([ours], scratch / "ours"),
                  Contender([perfs], scratch / "perf", ours=False))
    take_turns(min(args.runs, MOST_RUNS), contenders)
    return name, *contenders


def check_top(ours: str, perfs: str) -> None:
    """The function that perf puts first must have the same count with us."""
    first = re.search(r"^ *[\d.]+% +(\d+) +\[\.\] (?!0x)([^\s(<]+)", perfs, re.MULTILINE)
    if not first or not any(first[1] in line.replace(",", "").split() and first[2] in line
                            for line in ours.splitlines()):
        raise Failure(f"top does not agree with perf report's first line: {first and first[0]}")


def time_top(args: argparse.Namespace, kind: str, scratch: Path) -> Race:
    recording = made_once(args.workloads / f"{WORKLOAD}.{kind}.data",
                          [ROOT / "tests/tools/draw_samples.py", kind, str(RECORDS),
                           args.workloads / f"{WORKLOAD}.truth"])
    symfs = ["--symfs", args.workloads / "root"]
    result = race(args, f"{RECORDS} {kind.upper()} samples to top",
                  ["etm-profile", *symfs, "--format", "top", "--weight", "count", recording],
                  ["perf", "report", "--stdio", "-n", "--sort", "symbol", *symfs, "-i", recording,
                   *["--itrace=i1i"] * (kind == "spe")], scratch)
    check_top((scratch / "ours").read_text(), (scratch / "perf").read_text())
    return result


def record_cxx(workloads: Path) -> Path:
    """A real recording of this machine."""
    program = workloads / "containers"
    record = (f"perf record -q -N -g -e cpu-clock:u -c {10**9 // STACKS_PER_SECOND} -m 16M "
              f'-o "$2" "$1" {STACKS / STACKS_PER_SECOND}')
    return made_once(workloads / "containers.data",
                     ["c++", "-O2", "-g", "-fno-omit-frame-pointer", "-o", program,
                      ROOT / "scripts/bench/inputs/containers.cc"],
                     ["sh", "-c", record, "sh", program])


def time_folded(args: argparse.Namespace, scratch: Path) -> Race:
    """We also name the inlined functions, which perf is spared."""
    recording = record_cxx(args.workloads)
    _, ours, perfs = race(args, "",
                          ["etm-profile", "--format", "folded", "--weight", "count", recording],
                          ["perf", "script", "--no-inline", "-i", recording], scratch)
    folded = sum(int(line.split()[-1]) for line in ours.output.read_bytes().splitlines())
    listed = perfs.output.read_bytes().count(b" cpu-clock:u:")
    if folded != listed:
        raise Failure(f"folded has {folded} samples, and perf script {listed}")
    return f"{folded} C++ stacks to folded", ours, perfs


def run(args: argparse.Namespace, scratch: Path) -> None:
    races = [time_top(args, kind, scratch) for kind in ("pc", "spe")]
    try:
        races.append(time_folded(args, scratch))
    except subprocess.CalledProcessError:
        print("\nThe C++ stacks are skipped: perf cannot record on this machine")
    print_table("Samples, beside perf report and perf script --no-inline", [
        ["", "wall s", "CPU s", "peak MB", "perf wall s", "perf CPU s", "perf MB"],
        *([name, *(text for each in (ours.median, perfs.median) for text in (
            f"{each.wall:.2f}", f"{each.cpu[0]:.2f}", f"{each.peak[0]:.0f}"))]
          for name, ours, perfs in races)])
    for name, ours, perfs in races:
        ratio = paired_ratio(perfs, ours)
        print_target(f"{name}: {ratio:.1f} times perf (target {TARGET})",
                     ratio >= TARGET and ours.median.peak[0] <= MEMORY_LIMIT_MB)
